"""Mail as mail programs write it. The samples are model-written."""

import base64

import pytest

from streamclf import ExtractionError, extract
from streamclf.documents import Extractor, Limits
from tests.support import samples

HEAD = b"Received: from a.example\r\n\tby b.example\r\nFrom: a@example.com\r\n"


def part(kind, content, more=b""):
    fields = b"Content-Type: %b\r\nContent-Transfer-Encoding: base64\r\n%b" % (kind, more)
    return fields + b"\r\n" + base64.encodebytes(content)


def multipart(kind, *parts):
    body = b"".join(b"--%b\r\n%b\r\n" % (kind, each) for each in parts)
    return b'Content-Type: multipart/%b;\r\n\tboundary="%b"\r\n\r\n%b--%b--\r\n' % (kind, kind, body, kind)


def test_one_form_of_the_body_then_the_attachments():
    forms = multipart(
        b"alternative",
        part(b"text/plain", b"This mail is in HTML."),
        part(b'text/html; charset="gb2312"', samples.html("朱镕基的讲话", "gbk")),
        part(b"text/calendar", b"BEGIN:VCALENDAR"),
    )
    logo = part(b"image/png", b"a logo", b"Content-ID: <logo>\r\n")
    attached = part(b"application/octet-stream", samples.docx("附件"), b"Content-Disposition: attachment\r\n")
    forwarded = b"Content-Type: message/rfc822\r\n\r\n" + samples.mail("原文", subject="旧信")
    mail = multipart(b"mixed", multipart(b"related", forms, logo), attached, forwarded)
    assert extract(HEAD + b"Subject: Hi\r\n" + mail) == "Hi\n朱镕基的讲话\n附件\n旧信\n原文"


@pytest.mark.parametrize(
    "subject",
    [
        b"=?GB2312?B?zajWqg==?=",
        b"=?gbk?Q?=CD=A8=D6?=\r\n =?gbk?Q?=AA?=",
        "通知".encode("gbk"),
        "通知".encode(),
    ],
)
def test_subjects(subject):
    body = part(b"text/plain; charset=gb2312", "正文".encode("gbk"))
    assert extract(HEAD + b"Subject: %b\r\n%b" % (subject, body)) == "通知\n正文"


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        ("주가가 크게 올랐다", "cp949", b"ks_c_5601-1987"),
        ("会議のお知らせ", "iso2022_jp", b"ISO-2022-JP"),
        ("全市各级部门认真落实防汛责任", "utf-8", b"gb2312"),
        ("全市各级部门认真落实防汛责任", "gbk", b"x-unknown"),
    ],
)
def test_a_bodys_encoding(text, encoding, declared):
    assert extract(HEAD + part(b"text/plain; charset=" + declared, text.encode(encoding))) == text


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r", b" \n"])
def test_line_ends(line_end):
    mail = samples.mail("正文", subject="通知").replace(b"\n", line_end).replace(b"\n \n", b"\n\n")
    assert extract(mail) == "通知\n正文"


def test_an_unreadable_attachment_does_not_cost_the_mail():
    bad = [samples.docx("坏")[:99], samples.doc("密", encrypted=True), bytes(range(256)), b""]
    assert extract(samples.mail("正文", *bad, samples.ofd("好"))) == "正文\n好"
    with Extractor(Limits(seconds=3)) as extractor:
        assert extractor.extract(samples.mail("正文", samples.docx("好"), samples.slow_pdf())) == "正文\n好"


def test_a_mail_that_is_only_a_locked_file_says_so():
    with pytest.raises(ExtractionError, match="password"):
        extract(samples.mail("", samples.doc("密", encrypted=True)))


def test_depth_is_limited():
    mail = samples.mail("第四")
    for text in ("第三", "第二", "第一"):
        mail = samples.mail(text, mail)
    with Extractor(Limits(depth=2)) as extractor:
        assert extractor.extract(mail).split() == ["第一", "第二", "第三"]
