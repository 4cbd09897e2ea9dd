"""Bytes to text. Formats are recognised by content, and parsed in a child process under limits."""

from streamclf.documents.extractor import Extractor
from streamclf.documents.limits import Limits

__all__ = ["Extractor", "Limits", "extract"]

_shared = Extractor()


def extract(data: bytes) -> str:
    """Return a document's text under the default limits, or raise ExtractionError with the reason."""
    return _shared.extract(data)
