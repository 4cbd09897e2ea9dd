"""`POST /classify`: who may call it, its limits, and its statuses."""

import asyncio
import logging
import time

import msgspec
from aiohttp import web
from confluent_kafka import Message

from streamclf.errors import ExtractionError, StreamclfError
from streamclf.serve.answerer import Answer
from streamclf.serve.bodies import COMPRESSIONS, DAMAGED, array_messages, as_message, is_array, unpacked
from streamclf.serve.dispatcher import Dispatcher
from streamclf.serve.metrics import ServerMetrics
from streamclf.topology.codec.json_records import as_utf8
from streamclf.topology.messages import MAX_ID_CHARS
from streamclf.topology.runtime.access import Access, is_cross_site, read_body, refusal
from streamclf.topology.settings import Settings
from streamclf.topology.topics import message_bytes

log = logging.getLogger(__name__)

SHORT_BYTES = 128 * 1024  # a body of this size is answered on the event loop, in a millisecond or so
MOST_HELD_BYTES = 256 * 2**20  # of all longer bodies together
MOST_WAITING_FILES = 100
UPLOAD_SECONDS = 120
NO_MODEL = "there is no model to answer with yet; the server's log says why"
_JSON = {"Content-Type": "application/json"}


class Endpoint:
    def __init__(
        self, settings: Settings, access: Access, dispatcher: Dispatcher, metrics: ServerMetrics
    ) -> None:
        self._access, self._dispatcher, self._metrics = access, dispatcher, metrics
        self._most_bytes, self._text_field = message_bytes(settings), settings.text_fields[0]
        self._held: dict[int, int] = {}
        """The bytes of each long request."""
        self.waiting_files = 0

    async def classify(self, request: web.Request) -> web.Response:
        started = time.perf_counter()
        try:
            response = self._refuse(request)
            if response is None:
                response = await self._respond(request)
        except ExtractionError as error:
            response = refusal(413 if error.reason == "too_large" else 422, error.reason, str(error))
        except StreamclfError as error:
            response = refusal(503, "unavailable", str(error))
            response.headers["Retry-After"] = "1"
        except TimeoutError:
            response = refusal(408, "timeout", f"the body did not arrive within {UPLOAD_SECONDS} seconds")
        except (web.RequestPayloadError, ConnectionError, *DAMAGED):
            response = refusal(400, "invalid", "the body is cut off, or does not fit its Content-Encoding")
        except Exception as error:
            log.exception("unexpected error on a request")
            response = refusal(500, "internal", f"it caused an unexpected {type(error).__name__}")
        finally:
            self._held.pop(id(request), None)
        self._metrics.answered(response.status, time.perf_counter() - started)
        return response

    def _refuse(self, request: web.Request) -> web.Response | None:
        # A page that points a name of its own at this machine has no token, so with one any name will do.
        if not (self._access.token or self._access.knows(request.headers.get("Host", ""))):
            return refusal(403, "host", "without a serve_token, call this server as localhost or 127.0.0.1")
        if is_cross_site(request):
            return refusal(403, "cross_site", "this server answers programs, not other sites' pages")
        return self._access.refuse_token(request)

    async def _respond(self, request: web.Request) -> web.Response:
        if not self._dispatcher.classifier:
            raise StreamclfError(NO_MODEL)
        content, kind = request.content, request.headers.get("Content-Type", "")
        if content.is_eof() and content.total_bytes <= SHORT_BYTES:
            body = content.read_nowait()
        else:
            async with asyncio.timeout(UPLOAD_SECONDS):
                body = await read_body(request, self._most_bytes, lambda size: self._hold(request, size))
        if (compression := request.headers.get("Content-Encoding", "").lower()) in COMPRESSIONS:
            body = await asyncio.to_thread(unpacked, body, compression, self._most_bytes)
            self._hold(request, len(body))
        elif compression not in ("", "identity", "utf-8", "utf8"):  # the last two are a common mistake
            return refusal(
                415, "invalid", "send the body as it is, or with the Content-Encoding gzip or deflate"
            )
        body = as_utf8(body)
        # curl calls every body a form, unless it is told otherwise.
        if "form" in kind and (kind.startswith("multipart/") or body.startswith(b"text=")):
            return refusal(415, "invalid", "send the document as the body, not in a form: curl --data-binary")
        if is_array(body, kind):
            return web.Response(body=await self._array(request, body), headers=_JSON)
        message = as_message(body, _key(request), kind, self._text_field)
        # What starts with a zero may need the Schema Registry, for which the loop must not wait.
        short = len(body) <= SHORT_BYTES and not body.startswith(b"\0")
        [answer] = await (self._dispatcher.short([message]) if short else self._dispatcher.long([message]))
        if isinstance(answer := answer or await self._file(message), ExtractionError):
            raise answer
        return web.Response(body=answer, headers=_JSON)

    async def _array(self, request: web.Request, body: bytes) -> bytes:
        if len(body) <= SHORT_BYTES:
            answers = await self._dispatcher.short(messages := array_messages(body, self._text_field))
        else:
            messages = await asyncio.to_thread(array_messages, body, self._text_field)
            answers = await self._dispatcher.long(messages)
        if set(map(type, answers)) != {bytes}:
            # One at a time, so that other requests' files come between, and none is read for nobody.
            for place, answer in enumerate(answers):
                if request.transport is None:
                    raise ConnectionError
                if isinstance(answer := answer or await self._file(messages[place]), ExtractionError):
                    answer = msgspec.json.encode({"code": answer.reason, "message": str(answer)})
                answers[place] = answer
        return b"[%b]" % b",".join(answers)  # type: ignore[arg-type]

    async def _file(self, message: Message) -> Answer:
        if self.waiting_files >= MOST_WAITING_FILES:
            raise StreamclfError(
                f"{MOST_WAITING_FILES} files wait to be read; try again, or run more servers"
            )
        self.waiting_files += 1
        try:
            return await self._dispatcher.file(message)
        finally:
            self.waiting_files -= 1

    def _hold(self, request: web.Request, size: int) -> None:
        if size > SHORT_BYTES:
            self._held[id(request)] = size
            if sum(self._held.values()) > MOST_HELD_BYTES:
                raise StreamclfError("too many long documents are being read; try again, or run more servers")


def _key(request: web.Request) -> bytes | None:
    """`?id=` stands for a message's key."""
    if not request.query_string:
        return None
    if len(key := request.query.get("id", "").encode()) > MAX_ID_CHARS // 2:
        raise ExtractionError("invalid_message", f"the id is over {MAX_ID_CHARS // 2:,} bytes long")
    return key
