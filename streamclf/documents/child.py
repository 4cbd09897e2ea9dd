"""The parser process. Both ways, a message is a header (a word and a length) and that many bytes."""

import fcntl
import os
import resource
import signal
import struct
from contextlib import suppress
from importlib import import_module
from typing import Any

from streamclf.documents.kinds import require_text
from streamclf.documents.limits import Limits, too_large
from streamclf.errors import ExtractionError

HEADER = struct.Struct("<16sQ")
# The parent's word is the module that reads the document. Ours is one of these, or a refusal's reason.
READY, ACCEPTED, TEXT, UNAVAILABLE = b"ready", b"accepted", b"text", b"unavailable"


def parse(kind: str, data: bytes, limits: Limits) -> str:
    """Parse in this process, with no guard on time or memory."""
    return require_text(import_module(f"streamclf.documents.formats.{kind}").read(data, limits))


def serve(settings: dict[str, Any], lifeline: int) -> None:
    limits = Limits(**settings)
    _confine(limits, lifeline)
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not land among the replies

    def reply(status: bytes, body: bytes = b"") -> None:
        replies.write(HEADER.pack(status, len(body)))
        replies.write(body)
        replies.flush()

    reply(READY)
    while header := requests.read(HEADER.size):
        kind, size = HEADER.unpack(header)
        reply(ACCEPTED)
        # Where the lifeline cannot kill, this ends a hung orphan.
        signal.alarm(int(min(limits.seconds, 1e6)) + 60)
        reply(*_answer(kind.rstrip(b"\0").decode(), requests.read(size), limits))
        signal.alarm(0)


def _answer(kind: str, data: bytes, limits: Limits) -> tuple[bytes, bytes]:
    try:
        text = parse(kind, data, limits).encode(errors="ignore")
        if len(text) <= limits.text_bytes:
            return TEXT, text
        refusal = too_large("the document's text", limits.text_bytes)
    except ExtractionError as error:
        refusal = error
    except ImportError as error:
        return UNAVAILABLE, str(error).encode(errors="replace")
    except MemoryError:
        refusal = too_large("the memory needed to parse the document", limits.memory_bytes)
    except BaseException as error:  # a Rust parser's panic is no Exception
        refusal = ExtractionError("corrupt", f"the file is damaged or cut off: {str(error)[:200]}")
    return refusal.reason.encode(), str(refusal).encode(errors="replace")


def _confine(limits: Limits, lifeline: int) -> None:
    # A service manager signals the whole group. The parent finishes its document, then ends us.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # already lower, or macOS
        resource.setrlimit(resource.RLIMIT_AS, (limits.memory_bytes, limits.memory_bytes))
    # The kernel kills us when the parent's end of this pipe closes, even inside native code.
    # PR_SET_PDEATHSIG would fire when the thread that started us ends.
    if hasattr(fcntl, "F_SETSIG"):
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
