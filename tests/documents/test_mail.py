"""Mail as mail programs write it. The samples are model-written."""

import base64
import io
import zipfile

import pytest

from streamclf import ExtractionError, extract
from streamclf.documents import Extractor, Limits
from tests.support import samples

HEAD = b"Received: from a.example\r\n\tby b.example; 1 Jan 2027 09:00:00 +0800\r\nFrom: a@example.com\r\n"
LETTER = (
    "我上个月在贵店订购的洗衣机至今没有送到，客服三次答应回电都没有下文。"
    "请在本周内安排送货，否则请取消订单，把全部货款退回原来的银行账户，并书面说明延误的原因。"
)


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
    assert extract(samples.mail(LETTER, *bad, samples.ofd("好"))) == f"{LETTER}\n好"
    assert extract(samples.mail("见附件", *bad, samples.ofd("好"), samples.docx(LETTER))).endswith(LETTER)
    assert extract(samples.mail(LETTER, samples.mail("见附件", *bad))) == f"{LETTER}\n见附件"
    with Extractor(Limits(seconds=3)) as extractor:
        slow = samples.mail("正文", samples.docx(LETTER), samples.slow_pdf())
        assert extractor.extract(slow) == f"正文\n{LETTER}"


def test_a_cover_note_does_not_stand_for_a_document_that_cannot_be_read():
    locked = samples.doc("密", encrypted=True)
    with Extractor(Limits(text_bytes=2 * len(LETTER))) as extractor:
        for attached, reason in [
            (locked, "encrypted"),
            (samples.mail("请查收", locked), "encrypted"),
            (samples.pdf(LETTER)[:300], "corrupt"),
            (samples.docx(LETTER), "too_large"),
        ]:
            with pytest.raises(ExtractionError, match="its attachment “file” cannot be read") as caught:
                extractor.extract(samples.mail("见附件", attached, subject="合同"))
            assert caught.value.reason == reason
    with Extractor(Limits(seconds=0.5)) as extractor, pytest.raises(ExtractionError, match="took more than"):
        extractor.extract(samples.mail("见附件", samples.slow_pdf()))


@pytest.mark.parametrize("remains", [b"", bytes(3000), bytes(range(256))])
def test_a_cover_note_does_not_stand_for_a_document_that_only_its_name_shows(remains):
    with pytest.raises(ExtractionError, match=r"its attachment “合同\.PDF” cannot be read") as caught:
        extract(samples.mail("见附件", remains, name="合同.PDF"))
    assert "Schema Registry" not in str(caught.value)


def test_a_cover_note_does_not_stand_for_a_scan():
    with Extractor(Limits(ocr=False)) as extractor, pytest.raises(ExtractionError, match="OCR") as caught:
        extractor.extract(samples.mail("见附件", samples.scanned_pdf(["合同"])))
    assert caught.value.reason == "no_text"


def test_what_is_no_document_does_not_cost_even_a_short_mail():
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        files.writestr("log.txt", "started")
    others = [
        b"\x89PNG\r\n\x1a\n a damaged logo",
        archive.getvalue(),
        bytes(range(256)),
        samples.docx(""),
        b"",
    ]
    assert extract(samples.mail("请退款", *others)) == "请退款"


def test_a_mail_that_is_only_a_locked_file_says_so():
    with pytest.raises(ExtractionError, match="password"):
        extract(samples.mail("", samples.doc("密", encrypted=True)))


def test_depth_is_limited():
    mail = samples.mail("第四")
    for text in ("第三", "第二", LETTER):
        mail = samples.mail(text, mail)
    with Extractor(Limits(depth=2)) as extractor:
        assert extractor.extract(mail).split() == [LETTER, "第二", "第三"]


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
