"""The reading of one document, with the documents inside it, in the parser process."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from streamclf.documents.kinds import recognise, require_text
from streamclf.documents.limits import Limits
from streamclf.errors import ExtractionError


@dataclass
class Parsing:
    limits: Limits
    # Hands over text that is to be the answer if the process then hangs or dies, unless it is slight.
    secure: Callable[[str], None]
    # Called before OCR reads a page.
    announce_page: Callable[[], None]
    depth: int = 0
    pages_scanned: int = 0
    # The refusal of the first attached document that could not be read.
    unread: ExtractionError | None = None

    def read(self, kind: str, data: bytes) -> str:
        return require_text(import_module(f"streamclf.documents.formats.{kind}").read(data, self))

    def embedded(self, data: bytes) -> str:
        """The text of a file of any format inside this one."""
        kind = recognise(data)
        if kind == "utf8":
            return require_text(data.decode("utf-8-sig"))
        return self.nested(lambda: self.read(kind, data))

    def nested(self, read: Callable[[], str]) -> str:
        if self.depth >= self.limits.depth:
            raise ExtractionError(
                "too_large", f"documents are nested more than {self.limits.depth} deep", code="too_deep"
            )
        self.depth += 1
        try:
            return read()
        finally:
            self.depth -= 1
