"""MIME: an email with its attachments, and MHTML, a web page saved in the same form."""

import codecs
import email
import re
from collections.abc import Iterator
from contextlib import suppress
from email import errors
from email.header import Header, decode_header
from email.message import Message

from streamclf.documents.formats import html, txt
from streamclf.documents.kinds import IMAGE, is_jis, is_utf8, unsupported
from streamclf.documents.limits import too_large
from streamclf.documents.pages import is_slight
from streamclf.documents.parsing import Parsing
from streamclf.errors import ExtractionError

_CUT_OFF = (
    errors.CloseBoundaryNotFoundDefect,
    errors.StartBoundaryNotFoundDefect,
    errors.NoBoundaryInMultipartDefect,
    errors.InvalidBase64LengthDefect,
)
# Mail programs name the old standard, and write its Windows superset.
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "iso2022_jp": "iso2022_jp_ext",
    "iso8859-1": "cp1252",
    "tis-620": "cp874",
}
_BODIES = ("text/plain", "text/html")
# Signatures, and what a program is meant to read.
_NOT_WRITING = re.compile(
    r"signature|pgp-keys|vcard|calendar|/ics|-status|-notification|rfc822-headers"
).search
_NAMES_A_DOCUMENT = re.compile(r"[./](?:docx?|wps|pdf|ofd|rtf|odt|pptx|xlsx?)$", re.IGNORECASE).search
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_NEXT_IN_MAILBOX = re.compile(rb"\n\r?\nFrom \S+ +\w{3} \w{3} [ \d]\d \d\d:[^\n]*\n[\w-]+:")
_APPLE_LENGTH = re.compile(rb"\d+ *\r?\n")
_FIELD_END = re.compile(r"\r?\n(?=[ \t])")


def read(data: bytes, parsing: Parsing) -> str:
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    if length := _APPLE_LENGTH.match(data):
        end = data.rfind(b"<?xml") if data.rstrip().endswith(b"</plist>") else len(data)
        data = data[length.end() : end]
    if data.startswith(b"From ") and _NEXT_IN_MAILBOX.search(data):
        raise unsupported("a mailbox of several mails, each of which is a document")
    if b"\n\r\n" not in data and b"\n\n" not in data:
        raise ExtractionError("corrupt", "the mail is cut off inside its headers")
    try:
        message = email.message_from_bytes(data)
    except RecursionError:
        raise ExtractionError(
            "too_large", "the mail's parts are nested too deeply", code="too_deep"
        ) from None
    if not message.is_multipart():
        _content(message)  # which finds the defects of Base64
    if any(isinstance(defect, _CUT_OFF) for defect in message.defects):
        raise ExtractionError("corrupt", "the mail or MHTML file is cut off")
    text = _text(message, parsing)
    # "See attached" must not stand for the document. A forwarded mail is judged with the one around it.
    if parsing.unread and not parsing.depth and is_slight(text):
        raise parsing.unread
    return text


def _text(message: Message, parsing: Parsing) -> str:
    if message.get_content_type() in _ENCRYPTED and message.get_param("smime-type") != "signed-data":
        raise ExtractionError("encrypted", "the mail is encrypted; save a decrypted copy")
    parts = list(_shown(message))
    # A page that a wiki exports has a subject such as "Exported", and no sender.
    is_page = message.get_content_type() == "multipart/related" and "From" not in message
    subject = "" if is_page else _field(message.get("Subject", ""), message)
    body = [_body(part) for part in parts if _is_body(part)]
    has_body = any(body)
    files = [part for part in parts if not _is_body(part) and not (has_body and _is_decoration(part))]

    texts: list[str] = []
    room, refusal = parsing.limits.text_bytes, None

    def add(text: str) -> None:
        nonlocal room
        size = len(text.encode(errors="ignore")) + 1
        if text:
            if texts and size > room:
                raise too_large("the mail's text", parsing.limits.text_bytes)
            texts.append(text)
            room -= size
            # An attachment that hangs the parser or kills it must not take the mail along.
            if files and not parsing.depth and room >= 0:
                parsing.secure(text)

    add("\n".join(filter(None, [subject, *body])))
    for part in files:
        try:
            add(_attachment(part, parsing).strip())
        except ExtractionError as error:
            refusal = refusal or error
            name = _field(part.get_filename() or part.get_content_type(), message)
            if not parsing.unread and _is_document(part, name, error):
                said = f"the mail says little, and its attachment “{name[:100]}” cannot be read: {error}"
                parsing.unread = ExtractionError(error.reason, said, error.code, **error.values)
    if refusal and not texts:
        raise refusal
    return "\n".join(texts)


def _shown(part: Message) -> Iterator[Message]:
    """The parts that a mail program shows or lists."""
    kind = part.get_content_type()
    if not (kind.startswith("multipart/") and part.is_multipart()):
        if not _NOT_WRITING(kind):
            yield part
        return
    children: list[Message] = part.get_payload()  # type: ignore[assignment]
    if kind != "multipart/alternative":
        for child in children:
            yield from _shown(child)
        return
    # The last form is the richest. A plain one before it may only say that the mail is in HTML.
    forms = [list(_shown(child)) for child in children]
    written = (form for form in reversed(forms) if any(_is_body(each) and _body(each) for each in form))
    richest = next(written, forms[-1] if forms else [])
    yield from richest
    # Some programs put attachments among the forms.
    yield from (each for form in forms if form is not richest for each in form if _is_attached(each))


def _is_attached(part: Message) -> bool:
    return part.get_content_disposition() == "attachment" or bool(part.get_filename())


def _is_body(part: Message) -> bool:
    return part.get_content_type() in _BODIES and not _is_attached(part)


def _is_decoration(part: Message) -> bool:
    """A logo or a style sheet, which the body's HTML calls for."""
    called_for = "Content-Location" in part or (
        "Content-ID" in part and part.get_content_maintype() == "image"
    )
    return called_for and part.get_content_disposition() != "attachment"


def _is_document(part: Message, name: str, refusal: ExtractionError) -> bool:
    """Whether a refused attachment has writing that is missed. A picture may be a mere logo."""
    content = _content(part)
    if refusal.reason in ("unsupported", "invalid_message") or not content:
        # Damage can leave nothing but the name to know a document by.
        return bool(_NAMES_A_DOCUMENT(name))
    return refusal.code != "no_text" and not IMAGE.match(content)


def _field(written: str | Header, message: Message) -> str:
    if isinstance(written, str):
        written = _FIELD_END.sub("", written)
    try:
        words = decode_header(written)
    except errors.HeaderParseError:
        return ""
    # A field in raw bytes is in the body's encoding.
    usual = next(filter(None, message.get_charsets()), None)
    pieces = (
        word if isinstance(word, str) else _decoded(word, usual if name == "unknown-8bit" else name)
        for word, name in words
    )
    return " ".join("".join(pieces).split())


def _content(part: Message) -> bytes:
    # The standard library takes "base64 " for an unknown encoding.
    if written := part.get("Content-Transfer-Encoding"):
        part.replace_header("Content-Transfer-Encoding", str(written).strip())
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _body(part: Message) -> str:
    text = _decoded(_content(part), part.get_content_charset()).replace("\r\n", "\n")
    if part.get_content_type() == "text/html":
        return html.text_of(text.encode(errors="ignore")) if text.strip() else ""
    if str(part.get_param("delsp")).lower() == "yes":
        text = text.replace(" \n", "")
    return text.strip()


def _decoded(data: bytes, charset: str | None) -> str:
    """By the declared encoding, unless the bytes belie it."""
    with suppress(LookupError, ValueError):
        name = _codec("iso-2022-jp" if is_jis(data) else charset or "ascii")
        # A word or two of GBK, such as 通知, can be valid UTF-8, but then hardly with three-byte characters.
        if data.isascii() or not is_utf8(data) or (name == "gb18030" and max(data) < 0xE0):
            return data.decode(name, "windows-jis" if name == "iso2022_jp_ext" else "strict")
    if is_utf8(data):
        return data.decode("utf-8-sig")
    return data.decode(txt.encoding_of(data), "replace")


def _codec(charset: str) -> str:
    """Python lacks names such as x-gbk, windows-874 and iso-8859-8-i, though it has their encodings."""
    name = re.sub(r"^x-|-[ie]$", "", charset.lower()).replace("windows-31j", "cp932")
    name = codecs.lookup(re.sub(r"^(?:windows|cp)-(?=\d)", "cp", name)).name
    return _SUPERSETS.get(name, name)


def _windows_jis(error: UnicodeError) -> tuple[str, int]:
    """Windows writes characters such as ① in rows that JIS leaves empty. CP932 has them in the same rows."""
    if not isinstance(error, UnicodeDecodeError) or error.object[error.start] > 0x7E:
        raise error
    row, cell = error.object[error.start : error.start + 2].ljust(2)
    lead = (row + 1) // 2 + (0x70 if row < 0x5F else 0xB0)
    trail = cell + (0x1F + (cell >= 0x60) if row % 2 else 0x7E)
    return bytes([lead, trail]).decode("cp932", "replace"), error.end


codecs.register_error("windows-jis", _windows_jis)


def _attachment(part: Message, parsing: Parsing) -> str:
    try:
        if part.is_multipart():
            inner: Message = part.get_payload(0)  # type: ignore[assignment]
            if str(part.get("Content-Transfer-Encoding")).strip().lower() == "base64":
                # The standard forbids this encoding here, yet mail programs use it.
                return parsing.embedded(codecs.decode(str(inner.get_payload()).encode(), "base64"))
            return parsing.nested(lambda: _text(inner, parsing))
        if part.get_content_type() in _BODIES and part.get_content_charset():
            return _body(part)
        return parsing.embedded(_content(part))
    except (ExtractionError, ImportError):
        raise
    except Exception as error:
        raise ExtractionError("corrupt", f"the attachment is damaged: {str(error)[:200]}") from None
