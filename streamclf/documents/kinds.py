"""What some bytes are, judged by their content. Runs in the caller's process, so it parses nothing."""

import re

from streamclf.errors import ExtractionError

# Tab, line ends, form feed, DOS's end-of-file mark and a terminal's escape are at home in text.
CONTROLS = bytes([*range(9), *range(14, 26), *range(28, 32)])
ZIP, COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

IMAGE = re.compile(
    rb"(?P<PNG>\x89PNG)|(?P<JPEG>\xff\xd8\xff)|(?P<GIF>GIF8[79]a)|(?P<TIFF>II\*\0|MM\0\*)"
    rb"|(?P<BMP>BM....\0\0\0\0)|(?P<WebP>RIFF....WEBP)",
    re.DOTALL,
)
_FOREIGN = {
    rb"....ftyp(?:hei|avif|mif1)": "a HEIF image",
    rb"\0...ftyp|RIFF....(?:WAVE|AVI )|ID3[\2-\4]|OggS\0|fLaC\0|\x1aE\xdf\xa3": "audio or video",
    rb"\x1f\x8b": "gzip-compressed data",
    rb"\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY&SY|\x04\x22\x4d\x18|\x82SNAPPY|\x78\x9c": "compressed data",
    rb"Rar!\x1a|7z\xbc\xaf|PK\x05\x06|.{257}ustar[\0 ]": "an archive of files",
    rb"Obj\x01": "an Avro container",
    rb"PAR1\x15": "a Parquet table",
    rb"SQLite format 3\0": "an SQLite database",
    rb"\x7fELF|MZ.\0|\xca\xfe\xba\xbe": "a program",
    rb"\xac\xed\0\x05": "a serialised Java object",
    rb"[\x81-\x8f][\xa2-\xbf][a-z_]{2}": "a MessagePack message",
    rb"JVBERi0|UEsDB|0M8R4KGx": 'a file in Base64, which belongs in a JSON message as "content_base64"',
    rb"%!PS-": "PostScript",
    # A zero byte, then a 32-bit schema id from 1 up. Big-endian UTF-16 has no second zero in that place.
    rb"(?!\0{5})\0\0[^\xfe]..": "a message in Schema Registry framing (Avro, Protobuf or JSON Schema)",
}
_foreign = re.compile(b"|".join(b"(%b)" % pattern for pattern in _FOREIGN), re.DOTALL).match

_MARKUP = re.compile(
    rb"""(?:\xef\xbb\xbf)?\s*+(?:
      (?P<rtf>\{\\rtf)
    | (?P<pdf>%PDF-\d\.\d\s*?[\r\n%])
    | (?P<json>(?:\[\s*+)?\{\s*+")
    | (?:<\?.*?\?>\s*+|<!--.*?-->\s*+){0,9}+
      (?P<html><(?:!doctype\s+html|html|head|body|meta|title|link|style|script|div|p|span|table|h[1-6]
                  |ul|ol|article|section|main|header|font|center|br|img)[\s>/])
    | (?P<xml><\?xml\s|<(?:w:wordDocument|pkg:package|office:document|svg)\s)
    )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
# Fields, up to an empty line or to where the data is cut off. A mailbox's first line may stand before them,
# or the length that Apple Mail writes.
_HEADERS = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:From [^\n]*+\n|\d++ *+\r?\n)?"
    rb"((?:[A-Za-z][\w.-]*+:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)++)(?:\r?\n|[^\n]*+\Z)"
)
_WRITTEN_BY_A_PROGRAM = re.compile(
    rb"""^(?:mime-version:\s*+1\.0\s*?(?:\(|$)
    | content-type:\s*+multipart/[\w-]++\s*+;
    | content-transfer-encoding:\s*+(?:base64|quoted-printable|[78]bit)\s*?$
    | received:(?:[^\n]|\n[ \t]){0,1000}?;\s*+(?:\w{3},\s++)?\d\d?\s\w{3}\s\d{4}\s\d\d:\d\d:\d\d\s[-+A-Z]
    | subject:[^\n]{0,100}?=\?[\w-]++\?[bq]\?
    )""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
# A ticket may quote one of these, so they count only beside a sender.
_TRACE = re.compile(rb"^(?:message-id|return-path):\s*+<[^\s@>]++@[^\s>]++>\s*?$", re.I | re.M)
_SENDER = re.compile(rb"^from:", re.I | re.M)


def unsupported(what: str) -> ExtractionError:
    return ExtractionError(
        "unsupported",
        f"this seems to be {what}; send text, or a DOC, DOCX, WPS, PDF, OFD, RTF, ODT, PPTX, XLSX, HTML or "
        "EML file",
    )


def require_text(text: str) -> str:
    if not text or text.isspace():
        raise ExtractionError("no_text", "the document holds no text")
    return text


def signature(data: bytes) -> str | None:
    """The format that the data's start announces: "json", or a module of this package. Refuses the rest."""
    if data.startswith(ZIP):
        return "archive"
    if data.startswith(COMPOUND):
        return "doc"
    if found := _MARKUP.match(data, 0, 1 << 16):
        return found.lastgroup
    if _is_mail(data):
        return "mail"
    if IMAGE.match(data):
        return "image"
    if found := _foreign(data):
        raise unsupported(list(_FOREIGN.values())[(found.lastindex or 0) - 1])
    # PDF readers let a download's debris stand before the header.
    if b"%PDF-" in data[:1024] and b"startxref" in data[-1024:]:
        return "pdf"
    return None


def _is_mail(data: bytes) -> bool:
    """Reading a mail drops its fields, so those that a person might type in a note or a form do not count."""
    found = _HEADERS.match(data if b"\n" in data else data.replace(b"\r", b"\n"), 0, 1 << 18)
    if not found:
        return False
    fields = found[1]
    return bool(_WRITTEN_BY_A_PROGRAM.search(fields) or (_TRACE.search(fields) and _SENDER.search(fields)))


def recognise(data: bytes) -> str:
    """Name the module that reads this, or "utf8" for text that needs none."""
    kind = signature(data)
    if kind == "json":
        raise _json_refusal(data)
    if kind:
        return kind
    start = data[:256]
    controls = len(start) - len(start.translate(None, CONTROLS))
    if controls and _is_protobuf(data):
        raise unsupported("a Protobuf message")
    if is_jis(data):
        return "txt"
    # A stray control character is common in scraped text. Many mean UTF-16, or no text at all.
    return "utf8" if controls <= (len(start) + 42) // 50 and 0 not in data and is_utf8(data) else "txt"


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def is_jis(data: bytes) -> bool:
    """ISO-2022-JP is made of ASCII's bytes, so it is valid UTF-8 too."""
    return b"\x1b$B" in data and data.isascii()


def _json_refusal(data: bytes) -> ExtractionError:
    if data.rstrip().endswith((b"}", b"]")):
        return unsupported("JSON, which holds messages or a table and is not itself a document")
    return ExtractionError("invalid_message", "this seems to be JSON that was cut off")


def _is_protobuf(data: bytes) -> bool:
    """Whether a few numbered fields, in rising order, span the data."""
    at, last_field = 0, 1
    for _ in range(64):
        field, wire_type = divmod(data[at], 8)
        if not last_field <= field < 16 or wire_type not in (0, 1, 2, 5):
            return False
        last_field, at = field, at + 1
        if wire_type in (1, 5):
            at += 8 if wire_type == 1 else 4
        elif varint := re.match(rb"[\x80-\xff]{0,9}[\0-\x7f]", data[at : at + 10]):
            at += varint.end()
            if wire_type == 2:
                at += sum((byte & 127) << 7 * place for place, byte in enumerate(varint[0]))
        else:
            return False
        if at >= len(data):
            return at == len(data) and data[0] < 32
    return False
