"""The parent's side of a parser process: start it, hand it a document, end it when it hangs."""

import fcntl
import json
import os
import select
import signal
import subprocess
import sys
import time
import weakref
from contextlib import suppress
from dataclasses import asdict
from io import FileIO
from pathlib import Path
from typing import cast

from streamclf.documents.child import (
    ACCEPTED,
    NEEDS_OCR,
    PAGE,
    READY,
    REPLY,
    REQUEST,
    SECURED,
    TEXT,
    UNAVAILABLE,
)
from streamclf.documents.limits import Limits, too_large
from streamclf.documents.pages import is_slight
from streamclf.errors import ExtractionError, Reason, StreamclfError

_START_SECONDS = 60
_WATCH_MILLISECONDS = 20
_DOCUMENTS_BETWEEN_WATCHES = 20  # a parser that leaks is replaced before it reaches the limit
# The child runs this very copy of streamclf, whichever other is on the path.
_PROGRAM = (
    "import json, sys; path, limits, lifeline = json.loads(sys.argv[2]); sys.path[:0] = path;"
    "from importlib import machinery, util;"
    "spec = machinery.PathFinder.find_spec('streamclf', [sys.argv[1]]);"
    "spec.loader.exec_module(sys.modules.setdefault('streamclf', util.module_from_spec(spec)));"
    "from streamclf.documents.child import serve; serve(limits, lifeline)"
)


class NotListening(StreamclfError):
    """The process was gone before it had the document, which is therefore not to blame."""


class ParserProcess:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._peak_memory = self._parsed = 0
        try:
            self._child, lifeline = _spawn(limits)
        except OSError as error:
            raise StreamclfError(f"the document parser cannot start: {error}") from error
        assert self._child.stdin and self._child.stdout
        self._requests, self._replies = self._child.stdin.fileno(), self._child.stdout.fileno()
        os.set_blocking(self._requests, False)
        with suppress(AttributeError, OSError):  # on Linux, a usual file then passes in one write
            fcntl.fcntl(self._requests, fcntl.F_SETPIPE_SZ, 1 << 20)
        self.stop = weakref.finalize(self, _end, self._child, lifeline, os.getpid())
        _running.add(self)
        try:
            self._deadline = time.monotonic() + _START_SECONDS
            if self._receive()[0] != READY:
                raise EOFError
        except (EOFError, TimeoutError):
            self.stop()
            raise StreamclfError(
                f"the document parser cannot start ({sys.executable} {self._ending()}); "
                "check the installation and the machine's free memory"
            ) from None

    @property
    def alive(self) -> bool:
        return self.stop.alive

    def parse(self, kind: str, data: bytes, may_scan: bool) -> str | None:
        """None where OCR is needed and may not run."""
        self._deadline = time.monotonic() + self._limits.seconds
        accepted, scanned, secured = False, False, []
        try:
            self._send(REQUEST.pack(kind.encode(), may_scan, len(data)) + data)
            accepted = self._receive()[0] == ACCEPTED
            status, body = self._receive()
            while status in (SECURED, PAGE):
                if status == PAGE:
                    scanned = True
                    self._deadline = time.monotonic() + self._limits.seconds
                else:
                    secured.append(body)
                status, body = self._receive()
        except BaseException as error:
            # After any interruption, Ctrl-C too, the pipes hold half a conversation.
            self.stop()
            text = b"\n".join(secured).decode()
            if isinstance(error, TimeoutError | EOFError) and not is_slight(text):
                return text
            if isinstance(error, TimeoutError):
                seconds = self._limits.seconds
                raise ExtractionError("timeout", f"parsing took more than {seconds:g} seconds") from None
            if isinstance(error, EOFError | BrokenPipeError):
                raise self._death(accepted) from None
            raise
        self._parsed += 1
        if scanned:
            self._peak_memory = 0  # OCR gives its memory back, and takes seconds to load again
        if scanned or self._parsed % _DOCUMENTS_BETWEEN_WATCHES == 0:
            self._watch_memory()
        if self._swollen() or status in (b"too_large", UNAVAILABLE):
            self.stop()
        if status == TEXT:
            return body.decode()
        if status == NEEDS_OCR:
            return None
        if status == UNAVAILABLE:
            raise StreamclfError(f"the document parser cannot start: {body.decode()}")
        said = json.loads(body)
        raise ExtractionError(cast(Reason, status.decode()), said["message"], said["code"], **said["values"])

    def _death(self, accepted: bool) -> StreamclfError:
        if not accepted:
            return NotListening(f"the document parser {self._ending()} before it was given a document")
        # Native parsers abort when an allocation fails, which only their size tells from a crash.
        if self._swollen():
            return too_large("the memory needed to parse the document", self._limits.memory_bytes)
        return ExtractionError("corrupt", f"the parser {self._ending()} while reading the document")

    def _ending(self) -> str:
        code = self._child.returncode
        return f"died ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"

    def _swollen(self) -> bool:
        return self._peak_memory > self._limits.memory_bytes / 4

    def _watch_memory(self) -> None:
        try:
            with FileIO(f"/proc/{self._child.pid}/statm") as status:
                pages = int(status.read(128).split()[1])
        except (OSError, IndexError):  # not Linux, or it has just died
            return
        self._peak_memory = max(self._peak_memory, pages * os.sysconf("SC_PAGE_SIZE"))

    def _wait(self, pipe: int, event: int) -> None:
        poll = select.poll()
        poll.register(pipe, event)
        while not poll.poll(_WATCH_MILLISECONDS):
            if time.monotonic() > self._deadline:
                raise TimeoutError
            self._watch_memory()

    def _send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            self._wait(self._requests, select.POLLOUT)
            rest = rest[os.write(self._requests, rest) :]

    def _read(self, size: int) -> bytes:
        pieces = []
        while size:
            self._wait(self._replies, select.POLLIN)
            if not (piece := os.read(self._replies, min(size, 1 << 20))):
                raise EOFError
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    def _receive(self) -> tuple[bytes, bytes]:
        status, size = REPLY.unpack(self._read(REPLY.size))
        return status.rstrip(b"\0"), self._read(size)


def _import_path() -> list[str]:
    """Ours, less the current folder: a folder of received files may hold a `zipfile.py`."""
    entries = (Path(entry) for entry in sys.path)
    return [str(path) for path in entries if path.is_absolute() and path.exists() and not path.samefile(".")]


def _spawn(limits: Limits) -> tuple["subprocess.Popen[bytes]", FileIO]:
    path = _import_path()
    theirs, ours = os.pipe()
    lifeline = FileIO(ours, "w")
    setup = json.dumps([path, asdict(limits), theirs])
    try:
        child = subprocess.Popen(
            [sys.executable, "-I", "-c", _PROGRAM, str(Path(__file__).parents[2]), setup],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            pass_fds=[theirs],
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
        )
    except OSError:
        lifeline.close()
        raise
    finally:
        os.close(theirs)
    return child, lifeline


def _end(child: "subprocess.Popen[bytes]", lifeline: FileIO, owner: int) -> None:
    if os.getpid() == owner:
        child.kill()
        child.wait()
    else:
        child.returncode = 0  # a fork only lets go of its copies of the pipes
    for pipe in (child.stdin, child.stdout, lifeline):
        if pipe:
            pipe.close()


_running: weakref.WeakSet[ParserProcess] = weakref.WeakSet()


def _after_fork() -> None:
    for process in _running:
        process.stop()


os.register_at_fork(after_in_child=_after_fork)
