"""What the worker and the trainer share: the heartbeat, the probes and the clean stop."""

import asyncio
import ctypes
import gc
import logging
import os
import signal
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, NoReturn, TypeVar

import uvloop
from aiohttp import web
from confluent_kafka import Message

from streamclf.errors import BrokerError, ExtractionError, StreamclfError
from streamclf.kafka.batches import Batch, BatchConsumer
from streamclf.kafka.cluster import MissingTopic
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.topology.codec.decoder import Decoder
from streamclf.topology.runtime.batch_loop import BatchLoop, isolated
from streamclf.topology.runtime.dead_letters import DeadLetterWriter, Refused
from streamclf.topology.runtime.faust_app import faust_app
from streamclf.topology.runtime.health import health_routes, listen
from streamclf.topology.runtime.metrics import Metrics, totals
from streamclf.topology.runtime.retries import RETRY_SECONDS, Retries
from streamclf.topology.runtime.start import workers_start
from streamclf.topology.settings import Settings
from streamclf.topology.status import FORMAT_SETTINGS, Heartbeat, State
from streamclf.topology.topics import Topology

log = logging.getLogger(__name__)

STALLED_SECONDS = 300.0
_HEARTBEAT_SECONDS = 1.0
_LAG_SECONDS = 5.0
_FAILING_SECONDS = 8.0
_COLLECT_SECONDS = 10.0
_YOUNG_OBJECTS = 20_000
_C_LIBRARY = ctypes.CDLL(None)

Result = TypeVar("Result")
Task = tuple[float, Callable[[], Awaitable[Any]]]
"""Seconds to rest between runs, and what to run."""


class Service(ABC):
    """A Faust agent over one topic. `__init__` must not need the broker; `run` waits for it."""

    role: ClassVar[Literal["worker", "trainer"]]
    exclusive: ClassVar[bool] = False
    """Whether one member of the group reads the whole topic while the others stand by."""

    def __init__(self, settings: Settings, topic: str, group: str) -> None:
        self.settings = settings
        self.topology = Topology(settings)
        self.metrics = Metrics(self.role)
        self.decoder = Decoder(settings)
        self.batch_loop = BatchLoop(self)
        self._topic, self._group = topic, group
        self._instance = f"{self.role}-{socket.gethostname()}-{os.getpid()}"
        self._url = ""
        self._heartbeats: Publisher | None = None
        self._unreachable: str | None = "connecting to Kafka"
        self._failure: tuple[float, str] | None = None
        self._recheck = False
        self._model_thread = ThreadPoolExecutor(1, "models")
        self.retries = Retries()

    @abstractmethod
    def connected(self) -> None:
        """Called once, when the topics exist and `publisher` and `consumer` are set."""

    @abstractmethod
    def source(self) -> BatchConsumer | None:
        """The consumer, or None while batches cannot be taken."""

    @abstractmethod
    def process(self, batch: Batch) -> int: ...

    @abstractmethod
    def tasks(self) -> list[Task]: ...

    @abstractmethod
    def condition(self) -> tuple[State, str | None]: ...

    @abstractmethod
    def details(self) -> dict[str, Any]:
        """The heartbeat's fields that only this role has."""

    def rehearse(self) -> None:  # noqa: B027
        """Handle a known-good message, and send nothing. If this raises, no message is to blame."""

    def prepare(self) -> BatchConsumer | None:
        if self._recheck:
            # The failure may have come from a topic whose size limit was lowered, or that was deleted.
            self.topology.recheck()
            self._check_self()
            self._recheck = False
        return self.source()

    def handle(self, batch: Batch) -> int:
        with self.metrics.batch_seconds.time():
            return self.isolating(batch, self.process)

    def failed(self, cause: str) -> None:
        self.metrics.failures.inc()
        self._failure, self._recheck = (time.monotonic(), cause), True

    async def off_loop(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """For work on models. It has one thread, since the allocator keeps each thread's peak of memory."""
        return await asyncio.get_running_loop().run_in_executor(self._model_thread, work, *arguments)

    def run(self) -> NoReturn:
        # Not `uvloop.run`, nor a plain exit: both would wait for a training run or a dead broker.
        uvloop.new_event_loop().run_until_complete(self._serve())
        logging.shutdown()
        os._exit(0)

    def isolating(self, batch: Batch, process: Callable[[Batch], int]) -> int:
        return isolated(batch, process, self._blame)

    def _blame(self, message: Message, error: Exception) -> None:
        self._check_self()
        log.exception("unexpected error on a message")
        why = ExtractionError("corrupt", f"it caused an unexpected {type(error).__name__} in the {self.role}")
        self._dead_letters.send([Refused(message, why, Source.of(message))])

    def _check_self(self) -> None:
        try:
            self.rehearse()
        except Exception as error:
            self.retries.say("rehearsal", "a known-good message fails", logging.ERROR, trace=True)
            raise StreamclfError(
                f"the {self.role} fails on a known-good message ({type(error).__name__}), so it takes none; "
                "its log has the traceback. Roll the model back, or mend the installation"
            ) from None

    async def _serve(self) -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        pages = web.Application()
        pages.add_routes(health_routes(self._stalled, self._unready, self.metrics.registry))
        _, self._url = await listen(pages, self.settings.http_host, self.settings.http_port)
        self.metrics.ready.set_function(lambda: self._unready() is None)
        log.info("starting on %s; probes and metrics at %s", self.settings.brokers, self._url)
        stopping, connecting = asyncio.ensure_future(stop.wait()), asyncio.ensure_future(self._connect())
        await asyncio.wait([stopping, connecting], return_when=asyncio.FIRST_COMPLETED)
        if stop.is_set():
            return
        connecting.result()
        app = faust_app(self.role, self.batch_loop, self._tasks())
        await app.start()
        # What exists now lasts as long as the process, and a batch's objects die by their reference counts.
        gc.freeze()
        gc.set_threshold(_YOUNG_OBJECTS)
        await stopping
        log.info("stopping")
        await app.stop()
        await self.batch_loop.close()
        self.decoder.close()
        with suppress(StreamclfError):
            await asyncio.to_thread(self._beat, True)

    async def _connect(self) -> None:
        start, awaited = None, False
        while True:
            try:
                await asyncio.to_thread(self.topology.connect)
                # Now, and not on joining the group: documents that come before the first model are new.
                if self._group == self.settings.workers_group:
                    start = await asyncio.to_thread(workers_start, self.topology, awaited)
                warnings = await asyncio.to_thread(self.topology.warnings)
                break
            except BrokerError as error:
                awaited |= isinstance(error, MissingTopic) and self.settings.documents_attached
                self._unreachable, self.batch_loop.turned_at = str(error), time.monotonic()
                log.error("%s; trying again", error)
                await asyncio.sleep(2)
        for warning in warnings:
            log.warning("%s", warning)
        self.publisher = self.topology.publisher()
        self._dead_letters = DeadLetterWriter(self.settings.dead_letters_topic, self.publisher, self.metrics)
        self.consumer = BatchConsumer(
            self.topology.reader,
            self._topic,
            self._group,
            self.publisher,
            self._lost,
            self._unreadable,
            self.exclusive,
            start,
        )
        self.connected()
        # Commands learn from heartbeats that a service runs, so it does nothing before its first is stored.
        while True:
            with self.retries.attempt("first heartbeat"):
                return await asyncio.to_thread(self._beat)
            self.batch_loop.turned_at = time.monotonic()
            await asyncio.sleep(RETRY_SECONDS)

    def _tasks(self) -> list[Callable[[], Awaitable[None]]]:
        own: list[Task] = [
            (_HEARTBEAT_SECONDS, lambda: asyncio.to_thread(self._beat)),
            (_LAG_SECONDS, lambda: asyncio.to_thread(self._measure_lag)),
            (_COLLECT_SECONDS, lambda: asyncio.to_thread(_return_memory)),
        ]
        return [self._repeated(f"task {number}", task) for number, task in enumerate([*own, *self.tasks()])]

    def _repeated(self, name: str, task: Task) -> Callable[[], Awaitable[None]]:
        rest, work = task

        async def repeat() -> None:
            while True:
                with self.retries.attempt(name):
                    await work()
                await asyncio.sleep(RETRY_SECONDS if name in self.retries.problems else rest)

        return repeat

    def _beat(self, stopped: bool = False) -> None:
        state, detail = self._condition()
        metrics = self.metrics
        beat = Heartbeat(
            role=self.role,
            instance=self._instance,
            time=datetime.now(UTC),
            state="stopped" if stopped else state,
            detail=detail,
            http=self._url,
            topics=self.settings.topics,
            formats=self.settings.model_dump(mode="json", include=FORMAT_SETTINGS),
            dead_letters=totals(metrics.dead_letters),
            tombstones=sum(totals(metrics.tombstones).values()),
            deleted_unread=sum(totals(metrics.deleted).values()),
            **self.details(),
        )
        # The last beat has its own publisher, since another beat may still be under way.
        self._heartbeats = publisher = (None if stopped else self._heartbeats) or self.topology.publisher(3.0)
        try:
            publisher.send(self.settings.status_topic, self._instance, beat.model_dump_json().encode())
            publisher.flush()
            self._unreachable = None
            return
        except StreamclfError as error:
            self._unreachable, failure = str(error), error.detached()
        # This names the cause better. It is not asked in the handler: on Python 3.11, a call of
        # confluent-kafka that fails there keeps the error being handled, and its frames, for ever.
        if not stopped:
            self.topology.cluster.metadata(self.settings.status_topic)
        raise failure

    def _measure_lag(self) -> None:
        self.metrics.lag.set(self.topology.cluster.lag(self._topic, self._group))

    def _lost(self, messages: int) -> None:
        self.metrics.offset_resets.inc()
        self.metrics.deleted.inc(messages)

    def _unreadable(self, source: Source, why: str) -> None:
        self._dead_letters.send([Refused(None, ExtractionError("corrupt", why), source)])

    def _condition(self) -> tuple[State, str | None]:
        if self._failure and time.monotonic() - self._failure[0] < _FAILING_SECONDS:
            return "failing", self._failure[1]
        return self.condition()

    def _stalled(self) -> str | None:
        idle = time.monotonic() - self.batch_loop.turned_at
        return f"the main loop has not advanced for {idle:.0f} seconds" if idle > STALLED_SECONDS else None

    def _unready(self) -> str | None:
        if self._unreachable:
            return self._unreachable
        state, detail = self._condition()
        return None if state in ("running", "standby") else detail or state


def _return_memory() -> None:
    # The collector goes by the number of objects, and a few in a cycle can hold a whole model.
    gc.collect()
    # glibc keeps what a training run or a large file once needed, unless it is asked.
    if trim := getattr(_C_LIBRARY, "malloc_trim", None):
        trim(0)
