"""Text in an encoding other than UTF-8, and the line between text and binary noise."""

import re

from streamclf.documents.child import parse
from streamclf.documents.kinds import recognise, unsupported
from streamclf.documents.limits import Limits
from streamclf.errors import ExtractionError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp1252")


def encoding_of(data: bytes) -> str | None:
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, no_match_encoding=None, compat_names=False)
    return found["encoding"]


def decode(data: bytes) -> str:
    encoding = encoding_of(data)
    if not encoding:
        raise unsupported("binary data")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        raise ExtractionError(
            "corrupt", f"the {encoding} text is damaged or cut off at byte {error.start:,}"
        ) from None


def read(data: bytes, limits: Limits) -> str:
    text = decode(data)
    if re.search("\0", text):
        raise unsupported("binary data")
    # Word saves HTML and XML as UTF-16 too.
    utf8 = b"\xef\xbb\xbf" + text.encode()
    kind = recognise(utf8)
    if kind == "txt":
        raise unsupported("binary data")
    return text if kind == "utf8" else parse(kind, utf8, limits)
