"""Text in an encoding other than UTF-8, and the line between text and binary noise."""

import re
from functools import cache

from streamclf.documents.kinds import recognise, unsupported
from streamclf.documents.parsing import Parsing
from streamclf.errors import ExtractionError

# Every further encoding makes short Chinese texts go wrong more often.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "iso2022_jp_2", "cp949", "cp1251", "cp1252"),
)
UNDECODED = "binary data, or text that is damaged or in an encoding that was not recognised"
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_EVERYDAY = re.compile(
    r"[\s -~\u0370-\u0fff\u2010-\u2027\u20ac\u3000-\u30ff\uff01-\uff5e]+|(?<![^ -~])[¡-ÿ]{1,2}"
)
_RUN = re.compile(r"[A-Z]?[a-z]+ ?|[A-Z]+ ?|[\u0370-\u0fff]+|[\d.\u3000-\ud7a3\uff01-\uff5e]+ ?|(\S)\1*")


def encoding_of(data: bytes, self_declared: bool = False) -> str:
    import chardet

    # It judges by the start, where ASCII lines would crowd out the ones that tell.
    if len(data) > 1024 and not (self_declared or 0 in data or data.startswith(_UTF16_MARKS)):
        data = b"".join(line for line in data.splitlines(keepends=True) if not line.isascii()) or data
    # chardet finds no match for Tibetan in GB18030, and takes UTF-16 with little ASCII in it for binary data.
    allowed = None if self_declared else _ENCODINGS
    found = chardet.detect(data, include_encodings=allowed, no_match_encoding="gb18030", compat_names=False)
    if found["encoding"] == "cp1251" and found["confidence"] < 0.02:  # any bytes are valid in it, Tibetan too
        return "gb18030"
    return found["encoding"] or "utf-16-le"


def decode(data: bytes, self_declared: bool = False) -> str:
    encoding = encoding_of(data, self_declared)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if error.end == len(data) and len(data) > 8 and not is_noise(data[: error.start].decode(encoding)):
            raise ExtractionError("corrupt", "the text is cut off inside a character") from None
        raise unsupported(UNDECODED) from None
    if "\0" in text:
        raise unsupported("binary data, or text with NUL bytes in it")
    return text


def is_noise(text: str) -> bool:
    """Most bytes decode as something. Writing keeps to everyday characters, in runs of one kind."""
    sample = text[:500]
    rare = sum(not _is_in_daily_use(character) for character in _EVERYDAY.sub("", sample))
    runs = len(_RUN.findall(sample))
    return rare * 8 > len(sample) or runs > 1.5 + 0.45 * len(sample)


@cache
def _is_in_daily_use(character: str) -> bool:
    """The national character sets hold what is in daily use; most put it first."""
    return character > "ÿ" and (
        len(character.encode("gb2312", "ignore")) == 2
        or b"\xb0" < character.encode("cp949", "ignore") < b"\xc9"
        or b"\x88" < character.encode("cp932", "ignore") < b"\x99"
        or b"\xa1" < character.encode("big5", "ignore") < b"\xc7"
    )


def read(data: bytes, parsing: Parsing) -> str:
    text = decode(data)
    # Word saves HTML and XML as UTF-16 too.
    utf8 = b"\xef\xbb\xbf" + text.encode()
    kind = recognise(utf8)
    if kind not in ("utf8", "txt"):
        return parsing.read(kind, utf8)
    if kind == "txt" or (not data.startswith(_UTF16_MARKS) and is_noise(text)):
        raise unsupported(UNDECODED)
    return text
