"""The console's process: its routes, its errors, its metrics and its clean stop."""

import asyncio
import logging
import mimetypes
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, get_type_hints

import msgspec
import uvloop
from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from pydantic import ValidationError

from streamclf.console.annotation import Annotation, GoneError
from streamclf.console.calls.dead_letters import DeadLetterCalls
from streamclf.console.calls.labels import LabelCalls
from streamclf.console.calls.models import ModelCalls
from streamclf.console.calls.review import ReviewCalls
from streamclf.console.calls.shapes import Json
from streamclf.console.calls.subjects import SubjectCalls
from streamclf.console.guard import Guard, add_headers
from streamclf.console.monitor import Monitor
from streamclf.errors import BrokerError, ExtractionError, StreamclfError
from streamclf.kafka.publisher import MessageTooLarge
from streamclf.kafka.rights import Forbidden
from streamclf.topology.client import Client
from streamclf.topology.messages import describe
from streamclf.topology.runtime.access import read_body, refusal
from streamclf.topology.runtime.health import health_routes, listen
from streamclf.topology.settings import Settings

log = logging.getLogger(__name__)

_STATIC = Path(__file__).parent / "static"
_THREADS = 32
_SMALL_BYTES = 2**20
# Bodies that may hold a whole document are read this many at a time.
_UPLOADS = 4

_Call = Callable[..., Json | bytes]


class Console:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._guard = Guard(settings)
        client = Client(settings)
        self._monitor = monitor = Monitor(client)
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        ready = Gauge("streamclf_ready", "1 while the broker is reachable.", registry=registry)
        ready.set_function(lambda: monitor.unready() is None)
        queued = Gauge("streamclf_console_queued_documents", "Documents ready for review.", registry=registry)
        queued.set_function(lambda: len(monitor.filler.queue))
        saved = Counter("streamclf_console_feedback", "Labels that Kafka has taken.", registry=registry)
        self._seconds = Histogram(
            "streamclf_console_request_duration_seconds",
            "Time to answer a page's call.",
            ["route"],
            buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10),
            registry=registry,
        )
        self._annotation = Annotation(client, monitor.filler)
        self._review = ReviewCalls(monitor, self._annotation, saved)
        self._uploads = asyncio.Semaphore(_UPLOADS)

    def run(self) -> NoReturn:
        # A plain exit would wait for whichever thread is waiting for a dead broker.
        uvloop.new_event_loop().run_until_complete(self._serve())
        logging.shutdown()
        os._exit(0)

    async def _serve(self) -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        loop.set_default_executor(ThreadPoolExecutor(_THREADS))
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop.set)
        runner, url = await listen(self._pages(), self._settings.console_host, self._settings.console_port)
        log.info("the console is at %s", url)
        self._monitor.start()
        await stop.wait()
        log.info("stopping")
        await runner.cleanup()
        self._review.close()

    def _pages(self) -> web.Application:
        monitor = self._monitor
        pages = web.Application(middlewares=[self._guard.check])
        pages.on_response_prepare.append(add_headers)
        pages.add_routes(health_routes(monitor.stalled, monitor.unready, self._registry))
        pages.add_routes(_file(path) for path in _STATIC.rglob("*.*"))
        pages.add_routes([*self._for_annotators(), *self._for_operators()])
        return pages

    def _for_annotators(self) -> Iterator[web.RouteDef]:
        review, whole = self._review, self._settings.max_document_bytes
        route = partial(self._route, for_annotators=True)
        yield from (route("GET", call) for call in (review.state, review.document, review.own_feedback))
        yield from (
            route("POST", call)
            for call in (review.next, review.label, review.undo, review.skip, review.unskip)
        )
        # JSON spends two bytes on a line break or a quotation mark.
        yield from (route("POST", call, 2 * whole) for call in (review.classify, review.correct))
        yield route("POST", review.extract, whole)

    def _for_operators(self) -> Iterator[web.RouteDef]:
        monitor = self._monitor
        models, labels = ModelCalls(monitor), LabelCalls(monitor, self._annotation)
        subjects, dead = SubjectCalls(monitor), DeadLetterCalls(monitor)
        # What a person types into a search goes by POST, which keeps it out of a proxy's log.
        calls: dict[str, list[_Call]] = {"GET": [], "POST": []}
        calls["GET"] += models.overview, models.models, models.scores, subjects.subjects
        calls["GET"] += labels.labels, labels.example, labels.rules, dead.dead_letter, dead.dead_letter_file
        calls["POST"] += models.move, models.feedback, models.settle, subjects.ignore
        calls["POST"] += labels.describe, labels.rename, labels.merge, labels.drop, labels.examples
        calls["POST"] += labels.doubts, labels.rule_on, labels.reopen, dead.dead_letters, dead.close_letters
        return (self._route(method, call) for method, some in calls.items() for call in some)

    def _route(
        self, method: str, call: _Call, document_bytes: int = 0, for_annotators: bool = False
    ) -> web.RouteDef:
        """A call's first parameter says what its request must hold. It may also take `operator`."""
        name, hints = call.__name__.replace("_", "-"), get_type_hints(call)
        kind = next(iter(hints.values()))

        def work(given: Any, operator: bool) -> web.Response:
            if kind is not bytes:
                given = kind.model_validate(given) if method == "GET" else kind.model_validate_json(given)
            answer = call(given, operator) if "operator" in hints else call(given)
            if isinstance(answer, bytes):
                return web.Response(body=answer, content_type="application/octet-stream")
            return web.Response(body=msgspec.json.encode(answer), content_type="application/json")

        async def respond(request: web.Request) -> web.Response:
            if not ((operator := self._guard.is_operator(request)) or for_annotators):
                return refusal(403, "operators_only", "the annotator_token gives only Review and Try")
            if method == "GET":
                return await asyncio.to_thread(work, dict(request.query), operator)
            if not document_bytes:
                return await asyncio.to_thread(work, await read_body(request, _SMALL_BYTES), operator)
            async with self._uploads:
                return await asyncio.to_thread(work, await read_body(request, document_bytes), operator)

        async def answer(request: web.Request) -> web.Response:
            with self._seconds.labels(name).time():
                try:
                    return await respond(request)
                except ValidationError as error:
                    return refusal(400, "invalid", describe(error))
                except StreamclfError as error:
                    return refusal(_status(error), **error.as_json())

        return web.route(method, f"/api/{name}", answer)


def _status(error: StreamclfError) -> int:
    """503 alone says that the same call may succeed later, so a page repeats a save that gets it."""
    if isinstance(error, ExtractionError):
        return 413 if error.reason == "too_large" else 422
    if isinstance(error, BrokerError) and not isinstance(error, Forbidden | MessageTooLarge):
        return 503
    return 410 if isinstance(error, GoneError) else 409


def _file(path: Path) -> web.RouteDef:
    name = path.relative_to(_STATIC).as_posix()
    # The machine's own table of types may call a module plain text, and no browser would run that.
    headers = {"Content-Type": f"{mimetypes.MimeTypes().guess_type(name)[0]}; charset=utf-8"}

    async def answer(_: web.Request) -> web.FileResponse:
        return web.FileResponse(path, headers=headers)

    return web.get("/" if name == "index.html" else f"/static/{name}", answer)
