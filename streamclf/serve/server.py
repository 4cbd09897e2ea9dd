"""The server's process: its routes, following the live model and rules, and its clean stop."""

import asyncio
import gc
import logging
import os
import signal
import threading
import time
from typing import NoReturn

import uvloop
from aiohttp import web

from streamclf.errors import SettingsError
from streamclf.model.classifier import Classifier
from streamclf.serve.answerer import Answerer
from streamclf.serve.bodies import TOPIC, array_messages
from streamclf.serve.dispatcher import Dispatcher
from streamclf.serve.endpoint import NO_MODEL, Endpoint
from streamclf.serve.metrics import ServerMetrics
from streamclf.serve.openapi import openapi
from streamclf.topology.live_model import LiveClassifier
from streamclf.topology.registry import Registry
from streamclf.topology.rules import version_of
from streamclf.topology.runtime.access import Access, refusal
from streamclf.topology.runtime.health import health_routes, listen
from streamclf.topology.runtime.retries import RETRY_SECONDS, Retries
from streamclf.topology.settings import Settings
from streamclf.topology.topics import Topology

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.5
_STALLED_SECONDS = 300.0
_YOUNG_OBJECTS = 20_000


class Server:
    """Answers with `fixed`, and then needs no broker, or else with the live model and rules."""

    def __init__(self, settings: Settings, fixed: Classifier | None) -> None:
        self._settings, self._fixed = settings, fixed
        self._access = Access("serve", settings.serve_host, settings.serve_token)
        if (
            self._access.token
            and self._access.token == Access("console", "localhost", settings.console_token).token
        ):
            raise SettingsError("serve_token is also the console's, which can change labels; give it its own")
        self._codec = settings.model_copy(update={"documents_topic": TOPIC, "enrich": None})
        self._metrics = ServerMetrics()
        self._watched_at: float | None = None

    def run(self) -> NoReturn:
        # A plain exit would wait for whichever thread is waiting for a dead broker.
        uvloop.new_event_loop().run_until_complete(self._serve())
        logging.shutdown()
        os._exit(0)

    async def _serve(self) -> None:
        settings, stop = self._settings, asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        self._dispatcher = Dispatcher(Answerer(self._codec, self._metrics.classified))
        if self._fixed:
            self._adopt(self._fixed)
        runner, url = await listen(
            self._pages(), settings.serve_host, settings.serve_port, settings.extract_seconds
        )
        log.info("POST documents to %s/classify", url)
        if not self._fixed:
            threading.Thread(target=self._follow, daemon=True).start()
        # What exists now lasts as long as the process, and a request's objects die by their reference counts.
        gc.freeze()
        gc.set_threshold(_YOUNG_OBJECTS)
        await stop.wait()
        log.info("stopping")
        await runner.cleanup()

    def _pages(self) -> web.Application:
        endpoint = Endpoint(self._settings, self._access, self._dispatcher, self._metrics)
        self._metrics.ready.set_function(lambda: self._unready() is None)
        self._metrics.waiting_files.set_function(lambda: endpoint.waiting_files)
        description = openapi(self._settings, bool(self._access.token))

        async def describe(_: web.Request) -> web.Response:
            return web.json_response(description)

        async def elsewhere(request: web.Request) -> web.Response:
            status = 405 if request.path == "/classify" else 404
            return refusal(status, "invalid", "POST documents to /classify; /openapi.json describes it")

        # aiohttp would meet a compression that it lacks with a traceback, before any handler is asked.
        pages = web.Application(handler_args={"auto_decompress": False})
        pages.add_routes([web.post("/classify", endpoint.classify), web.get("/openapi.json", describe)])
        pages.add_routes(health_routes(self._stalled, self._unready, self._metrics.registry))
        pages.add_routes([web.route("*", "/{_:.*}", elsewhere)])
        return pages

    def _adopt(self, classifier: Classifier) -> None:
        # The first use compiles, which no request should wait for.
        trial = Answerer(self._codec, lambda _: None)
        for body in (b'["a"]', b'["a", {}]'):
            trial.texts(classifier, array_messages(body, self._settings.text_fields[0]))
        self._dispatcher.classifier = classifier
        self._metrics.model.clear()
        self._metrics.model.labels(
            classifier.version, version_of(classifier.rules) if classifier.rules else ""
        ).set(1)
        log.info("answering with model %s and %d rules", classifier.version, len(classifier.rules))

    def _follow(self) -> None:
        topology, retries, live = Topology(self._settings), Retries(), None
        while True:
            self._watched_at, rest = time.monotonic(), RETRY_SECONDS
            with retries.attempt("model"):
                live = live or LiveClassifier(Registry(topology, topology.publisher()), self._adopt)
                live.refresh()
                if live.problem:
                    retries.say("problem", live.problem, logging.ERROR)
                elif not live.classifier:
                    retries.say("problem", "waiting for a live model; teach a corpus, or name a model file")
                rest = _WATCH_SECONDS
            time.sleep(rest)

    def _stalled(self) -> str | None:
        idle = time.monotonic() - (self._watched_at or time.monotonic())
        return (
            f"it has not looked for a new model for {idle:.0f} seconds" if idle > _STALLED_SECONDS else None
        )

    def _unready(self) -> str | None:
        # Kafka may be away: the model in memory still answers.
        return None if self._dispatcher.classifier else NO_MODEL
