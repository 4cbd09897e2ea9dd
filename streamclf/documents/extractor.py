"""Plain text is answered here; everything else goes to a parser process."""

import os
import re
import threading
import weakref
from typing import TYPE_CHECKING

from streamclf.documents.kinds import CONTROLS, recognise, require_text
from streamclf.documents.limits import Limits, too_large

if TYPE_CHECKING:
    from streamclf.documents.process import ParserProcess

# How a file of some format can start and still be valid UTF-8.
_may_be_a_file = re.compile(
    rb"[\0- <%{\[]|\xef\xbb\xbf|[A-Za-z][\w.-]*+:|From |\d++ *+\r?\n|GIF8|JVBERi0|UEsDB|0M8R4KGx|\Z"
).match


class Extractor:
    """Safe to share between threads and across fork. Each busy thread has a process, up to one a core."""

    def __init__(self, limits: Limits | None = None) -> None:
        self.limits = limits or Limits()
        self._reset()
        _extractors.add(self)

    def _reset(self) -> None:
        self._idle: list[ParserProcess] = []
        self._turns = threading.Semaphore(os.cpu_count() or 1)

    def extract(self, data: bytes) -> str:
        """Raise ExtractionError where the document is at fault, and StreamclfError where the machine is."""
        return self.plain(data) or self._parse(data, may_scan=True) or ""

    def without_ocr(self, data: bytes) -> str | None:
        """As `extract`, but None, and quickly, for a document on which OCR would run."""
        return self.plain(data) or self._parse(data, may_scan=False)

    def plain(self, data: bytes) -> str | None:
        """As `extract`, but None for a document that needs the parser process."""
        if len(data) > self.limits.max_bytes:
            raise too_large(f"the document ({len(data):,} bytes)", self.limits.max_bytes)
        if type(data) is not bytes:
            data = bytes(memoryview(data))
        # Binary formats show control bytes early, so the start is enough to look at.
        start = data[:256]
        if (
            not _may_be_a_file(start)
            and start.translate(None, CONTROLS) == start
            and 0 not in data
            and 27 not in data
        ):
            try:
                return require_text(data.decode())
            except UnicodeDecodeError:
                pass
        return require_text(data.decode("utf-8-sig")) if recognise(data) == "utf8" else None

    def _parse(self, data: bytes, may_scan: bool) -> str | None:
        data = bytes(data)
        with self._turns:
            return self._in_a_process(recognise(data), data, may_scan)

    def _in_a_process(self, kind: str, data: bytes, may_scan: bool) -> str | None:
        from streamclf.documents.process import NotListening, ParserProcess

        while True:
            try:
                process, reused = self._idle.pop(), True
            except IndexError:
                process, reused = ParserProcess(self.limits), False
            try:
                return process.parse(kind, data, may_scan)
            except NotListening:
                if not reused:
                    raise
            finally:
                if process.alive:
                    self._idle.append(process)

    def close(self) -> None:
        """End the idle processes. A later `extract` starts a new one."""
        idle, self._idle = self._idle, []
        for process in idle:
            process.stop()

    def __enter__(self) -> "Extractor":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


_extractors: weakref.WeakSet[Extractor] = weakref.WeakSet()


def _after_fork() -> None:
    for extractor in _extractors:
        extractor._reset()


os.register_at_fork(after_in_child=_after_fork)
