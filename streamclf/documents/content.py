"""A file inside JSON: the field `content_base64`."""

import base64

from streamclf.errors import ExtractionError


def decode_content(content: str) -> bytes:
    """Either alphabet, with or without line breaks."""
    try:
        return base64.b64decode("".join(content.split()), altchars=b"-_", validate=True)
    except (ValueError, AttributeError):
        raise ExtractionError("invalid_message", "content_base64 is not base64", code="not_base64") from None
