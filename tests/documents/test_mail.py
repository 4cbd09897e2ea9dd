"""Mail as mail programs write it. The samples are model-written."""

import base64

import pytest

from streamclf import ExtractionError, extract
from streamclf.documents import Extractor, Limits
from tests.support import samples

HEAD = b"Received: from a.example\r\n\tby b.example; 1 Jan 2027 09:00:00 +0800\r\nFrom: a@example.com\r\n"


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
        ("会議①", "cp932", b"Windows-31J"),
        ("ประชุมพรุ่งนี้", "cp874", b"windows-874"),
        ("פגישה מחר", "iso8859-8", b"iso-8859-8-i"),
        ("Grüße", "cp850", b"cp-850"),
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


@pytest.mark.parametrize(
    "text",
    [
        "From: Li <li@example.com>\nSent: Monday\nTo: Han\nSubject: invoice\nProblem: it is late\n\nThanks",
        "From: bo@example.com\nDate: 2024-05-01\nMessage: I was charged twice\n\n",
        "Received: by courier on 3 May\nItem: a broken screen\n",
        "Complaint: it came damaged\nReceived: from the customer; 3 May 2024\n\nHandled by Anna",
        "Problem: this mail never came\nMessage-ID: <1@example.com>\n\nPlease look",
        "Bug: the upload fails\nContent-Type: multipart/form-data\n\nSince Monday",
    ],
)
def test_fields_that_a_person_types_stay_text(text):
    assert extract(text.encode()) == text


@pytest.mark.parametrize(
    "fields",
    [HEAD, b"MIME-Version: 1.0 (Mac OS X)\r\n", b"From: a@example.com\nMessage-ID: <1@example.com>\n"],
)
def test_fields_that_a_program_writes_make_a_mail(fields):
    assert extract(fields + b"Subject: Hi\r\n\r\nText") == "Hi\nText"


def test_windows_characters_in_jis():
    body = part(b"text/plain; charset=ISO-2022-JP", b"\x1b$B2q5D-!-j|b\x1b(B.")
    assert extract(HEAD + body) == "会議①㈱髙."


def test_an_attachment_among_the_forms_of_the_body():
    attached = part(b"application/msword", samples.docx("附件"), b"Content-Disposition: attachment\r\n")
    forms = part(b"text/plain", b"plain"), part(b"text/html", b"<p>rich"), attached
    assert extract(HEAD + multipart(b"alternative", *forms)) == "rich\n附件"


def test_apple_mail():
    mail = HEAD + b"Subject: Hi\r\n\r\nText\r\n"
    assert (
        extract(b'%-10d\n%b<?xml version="1.0"?>\n<plist><dict/></plist>\n' % (len(mail), mail)) == "Hi\nText"
    )
