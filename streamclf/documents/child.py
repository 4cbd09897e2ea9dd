"""The parser process. Both ways, a message is a header and the bytes that it announces."""

import fcntl
import json
import os
import resource
import signal
import struct
from contextlib import suppress
from functools import partial
from typing import Any

from streamclf.documents.limits import Limits, too_large
from streamclf.documents.parsing import Parsing
from streamclf.errors import ExtractionError

# The module that reads the document, whether OCR may run, and the document's length.
REQUEST = struct.Struct("<15s?Q")
# One of the words below, or a refusal's reason, and the length of what follows.
REPLY = struct.Struct("<16sQ")
READY, ACCEPTED, TEXT, UNAVAILABLE, NEEDS_OCR = b"ready", b"accepted", b"text", b"unavailable", b"needs ocr"
# These two come while a document is being read.
SECURED, PAGE = b"secured", b"page"


class _OcrWanted(BaseException):
    """No Exception, so that it passes the readers that go on after a fault."""


def serve(settings: dict[str, Any], lifeline: int) -> None:
    limits = Limits(**settings)
    _confine(limits, lifeline)
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not land among the replies

    def reply(status: bytes, body: bytes = b"") -> None:
        replies.write(REPLY.pack(status, len(body)))
        replies.write(body)
        replies.flush()

    def start_clock() -> None:
        # Where the lifeline cannot kill, this ends a hung orphan.
        signal.alarm(int(min(limits.seconds, 1e6)) + 60)

    def secure(text: str) -> None:
        reply(SECURED, text.encode(errors="ignore"))

    def announce_page(may_scan: bool) -> None:
        if not may_scan:
            raise _OcrWanted
        reply(PAGE)
        start_clock()

    reply(READY)
    while header := requests.read(REQUEST.size):
        kind, may_scan, size = REQUEST.unpack(header)
        reply(ACCEPTED)
        start_clock()
        parsing = Parsing(limits, secure, partial(announce_page, may_scan))
        reply(*_answer(kind.rstrip(b"\0").decode(), requests.read(size), parsing))
        signal.alarm(0)


def _answer(kind: str, data: bytes, parsing: Parsing) -> tuple[bytes, bytes]:
    limits = parsing.limits
    try:
        text = parsing.read(kind, data).encode(errors="ignore")
        if len(text) <= limits.text_bytes:
            return TEXT, text
        refusal = too_large("the document's text", limits.text_bytes)
    except ExtractionError as error:
        refusal = error
    except _OcrWanted:
        return NEEDS_OCR, b""
    except ImportError as error:
        return UNAVAILABLE, str(error).encode(errors="replace")
    except MemoryError:
        refusal = too_large("the memory needed to parse the document", limits.memory_bytes)
    except BaseException as error:  # a Rust parser's panic is no Exception
        refusal = ExtractionError("corrupt", f"the file is damaged or cut off: {str(error)[:200]}")
    return refusal.reason.encode(), json.dumps(refusal.as_json()).encode()


def _confine(limits: Limits, lifeline: int) -> None:
    # A service manager signals the whole group. The parent finishes its document, then ends us.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # NumPy and OpenCV would start a thread a core, each with address space of its own.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # already lower, or macOS
        resource.setrlimit(resource.RLIMIT_AS, (limits.memory_bytes, limits.memory_bytes))
    # The kernel kills us when the parent's end of this pipe closes, even inside native code.
    # PR_SET_PDEATHSIG would fire when the thread that started us ends.
    if hasattr(fcntl, "F_SETSIG"):
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
