"""The console's process: its routes, its errors, its metrics and its clean stop."""

import asyncio
import logging
import mimetypes
import os
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NoReturn, get_type_hints

import msgspec
import uvloop
from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from pydantic import ValidationError

from streamclf.console.annotation import GoneError
from streamclf.console.api import Api, Json
from streamclf.console.guard import Guard, add_headers
from streamclf.console.monitor import Monitor
from streamclf.errors import BrokerError, ExtractionError, StreamclfError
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
        self._api = Api(client, monitor, saved)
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
        self._api.close()

    def _pages(self) -> web.Application:
        api, monitor = self._api, self._monitor
        pages = web.Application(middlewares=[self._guard.check])
        pages.on_response_prepare.append(add_headers)
        pages.add_routes(health_routes(monitor.stalled, monitor.unready, self._registry))
        pages.add_routes(_file(path) for path in _STATIC.rglob("*.*"))
        reads = api.state, api.overview, api.models, api.scores, api.document, api.dead_letters
        review = api.next, api.label, api.undo, api.skip, api.unskip
        operation = api.move, api.set_aside, api.settle, api.replay
        whole = self._settings.max_document_bytes
        pages.add_routes(self._call("GET", call) for call in reads)
        pages.add_routes(self._call("POST", call) for call in (*review, *operation))
        # JSON spends two bytes on a line break or a quotation mark.
        pages.add_routes(self._call("POST", call, 2 * whole) for call in (api.classify, api.correct))
        pages.add_routes([self._call("POST", api.extract, whole)])
        return pages

    def _call(self, method: str, call: Callable[[Any], Json], document_bytes: int = 0) -> web.RouteDef:
        """A method's one parameter says what its request must hold."""
        name = call.__name__.replace("_", "-")
        kind = next(iter(get_type_hints(call).values()))

        def work(given: Any) -> bytes:
            if kind is not bytes:
                given = kind.model_validate(given) if method == "GET" else kind.model_validate_json(given)
            return msgspec.json.encode(call(given))

        async def respond(request: web.Request) -> bytes:
            if method == "GET":
                return await asyncio.to_thread(work, dict(request.query))
            if not document_bytes:
                return await asyncio.to_thread(work, await read_body(request, _SMALL_BYTES))
            async with self._uploads:
                return await asyncio.to_thread(work, await read_body(request, document_bytes))

        async def answer(request: web.Request) -> web.Response:
            with self._seconds.labels(name).time():
                try:
                    return web.Response(body=await respond(request), content_type="application/json")
                except ValidationError as error:
                    return refusal(400, "invalid", describe(error))
                except StreamclfError as error:
                    return self._explained(error)

        return web.route(method, f"/api/{name}", answer)

    def _explained(self, error: StreamclfError) -> web.Response:
        if isinstance(error, ExtractionError):
            return refusal(413 if error.reason == "too_large" else 422, error.reason, str(error))
        if isinstance(error, BrokerError):
            return refusal(503, "broker", str(error))
        if isinstance(error, GoneError):
            return refusal(410, "gone", str(error))
        return refusal(409, "refused", str(error))


def _file(path: Path) -> web.RouteDef:
    name = path.relative_to(_STATIC).as_posix()
    # The machine's own table of types may call a module plain text, and no browser would run that.
    headers = {"Content-Type": f"{mimetypes.MimeTypes().guess_type(name)[0]}; charset=utf-8"}

    async def answer(_: web.Request) -> web.FileResponse:
        return web.FileResponse(path, headers=headers)

    return web.get("/" if name == "index.html" else f"/static/{name}", answer)
