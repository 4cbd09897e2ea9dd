"""A web page and its pictures in one MIME file: Word's "Single File Web Page"."""

import email
from email.errors import CloseBoundaryNotFoundDefect, StartBoundaryNotFoundDefect

from streamclf.documents.formats import html
from streamclf.documents.limits import Limits
from streamclf.errors import ExtractionError


def read(data: bytes, limits: Limits) -> str:
    message = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip())
    if any(
        isinstance(flaw, CloseBoundaryNotFoundDefect | StartBoundaryNotFoundDefect)
        for flaw in message.defects
    ):
        raise ExtractionError("corrupt", "the MHTML file is cut off")
    texts = []
    for part in message.walk():
        page = part.get_payload(decode=True)
        if part.get_content_type() == "text/html" and isinstance(page, bytes) and page.strip():
            texts.append(html.text_of(page))
    return "\n".join(texts)
