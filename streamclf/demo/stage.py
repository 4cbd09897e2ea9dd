"""The demo's broker and services, started together and stopped without losing what was taught."""

import os
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Self, TypeVar

from streamclf.demo.material import Material
from streamclf.demo.saver import Saver
from streamclf.demo.store import Store
from streamclf.errors import StreamclfError
from streamclf.kafka.embedded import EmbeddedBroker
from streamclf.topology.client import Client
from streamclf.topology.runtime.supervisor import Supervisor
from streamclf.topology.settings import DEFAULT_FILE, Settings
from streamclf.topology.status import Heartbeat, read_heartbeats

HOST = "127.0.0.1"
CONSOLE_PORT = 8080
_TICK_SECONDS = 0.05
_PATIENCE_SECONDS = 600
_DRAIN_SECONDS = 30

_Found = TypeVar("_Found")


class Stopped(Exception):
    """The user ended the demo."""


def ignore_settings() -> list[str]:
    """Keep this process and its children from the user's real cluster. Returns what was ignored."""
    ignored = sorted(name for name in os.environ if name.startswith("STREAMCLF_"))
    for name in ignored:
        del os.environ[name]
    os.environ["STREAMCLF_CONFIG"] = os.devnull
    return ignored + [str(DEFAULT_FILE)] * DEFAULT_FILE.is_file()


class Stage:
    def __init__(self, material: Material, store: Store, console: bool) -> None:
        self.material = material
        self._store = store
        self._console = console
        self._stopping = False
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        # A flag and no exception, so that a signal can never cut a save short.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: setattr(self, "_stopping", True))
        with ExitStack() as stack:
            self.settings = Settings(
                brokers=stack.enter_context(EmbeddedBroker()).address,
                # gzip, which every client can read, about doubles what the broker holds.
                kafka={"compression.type": "gzip", "compression.level": "1"},
                label_topics=True,
                retrain_interval=1,
                feedback_wait=3,
                sample_rate=0.1,
                console_port=_claim_port(stack) if self._console else 0,
            )
            self.client = stack.enter_context(Client(self.settings))
            self.client.topology.connect()
            self.saver = Saver(self.client.topology, self._store, self.material.examples)
            log = stack.enter_context(
                tempfile.NamedTemporaryFile(prefix="streamclf-demo-", suffix=".log", delete=False)
            )
            self.log = Path(log.name)
            roles = ["trainer", "worker", *["console"] * self._console]
            self._supervisor = stack.enter_context(Supervisor(self.settings, roles, log))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._stack:
            self.saver.keep()
        if kind is None:
            self.log.unlink(missing_ok=True)

    def tick(self) -> None:
        if self._stopping:
            raise Stopped
        try:
            self._supervisor.start_missing()
        except StreamclfError as error:
            raise self.failure(str(error)) from None
        time.sleep(_TICK_SECONDS)

    def until(self, found: Callable[[], _Found | None], what: str) -> _Found:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (result := found()):
            if time.monotonic() > deadline:
                raise self.failure(f"gave up waiting for {what}")
            self.tick()
        return result

    def failure(self, cause: str) -> StreamclfError:
        return StreamclfError(f"{cause} (the services' log is {self.log})")

    def heartbeats(self) -> list[Heartbeat]:
        return read_heartbeats(self.client.topology)

    def console_url(self) -> str:
        """Waits until it answers."""
        port = self.settings.console_port

        def listens() -> bool:
            with suppress(OSError), socket.create_connection((HOST, port), 1):
                return True
            return False

        self.until(listens, "the console")
        return f"http://{HOST}:{port}"

    def drain(self) -> int:
        """Let the trainer take in the feedback sent so far. Returns how many messages it did not get to."""
        cluster, settings = self.client.topology.cluster, self.settings
        sent = cluster.spans(settings.feedback_topic)
        deadline = time.monotonic() + _DRAIN_SECONDS

        def left() -> int:
            backlog = cluster.backlog(settings.feedback_topic, settings.trainers_group)
            unread = sum(max(0, span.end - backlog[number].start) for number, span in sent.items())
            return unread or self._waiting()

        def wait_while(busy: Callable[[], object]) -> None:
            while busy() and time.monotonic() < deadline:
                with suppress(StreamclfError):
                    self._supervisor.start_missing()
                    self.saver.keep()
                time.sleep(_TICK_SECONDS)

        wait_while(left)
        if any(span.start for span in sent.values()):
            # Whether it had read what the broker dropped, only its next heartbeat tells.
            now = datetime.now(UTC)
            wait_while(lambda: not any(b.role == "trainer" and b.time > now for b in self.heartbeats()))
        remaining = left()
        self.saver.keep()
        return remaining

    def losses(self) -> Iterator[str]:
        """What the broker has dropped so far, in words that stay the same while it drops more."""
        cluster, settings = self.client.topology.cluster, self.settings

        def dropped(topic: str) -> bool:
            return any(span.start for span in cluster.spans(topic).values())

        overrun = {beat.role for beat in self.heartbeats() if beat.deleted_unread}
        if "trainer" in overrun or self.saver.missed:
            yield "dropped some feedback before it was learned. Give a big corpus to `demo --corpus`."
        if "worker" in overrun:
            yield "dropped some documents before they were classified. Send fewer at a time."
        if dropped(settings.documents_topic) or dropped(settings.results_topic):
            yield "has dropped its oldest documents or results, which can now be labelled only by their text."
        if dropped(settings.chunks_topic):
            yield "has dropped its oldest models, so there is no rolling back to them."
        if dropped(settings.examples_topic):
            yield "has dropped its oldest examples, so `export` and `labels` see only a part of them."
        if any((beat.detail or "").startswith("cannot load") for beat in self.heartbeats()):
            yield "no longer holds all of the live model, so the worker answers with another."

    def _waiting(self) -> int:
        """Feedback that names a document which has no result yet."""
        topology, topic = self.client.topology, self.settings.state_topic
        latest = {m.key(): m.value() for m in topology.reader.read(topic, topology.cluster.spans(topic))}
        return sum(1 for key, value in latest.items() if value and (key or b"").startswith(b"waiting/"))


def _claim_port(stack: ExitStack) -> int:
    """The console takes a second to start. Holding the same UDP port keeps another demo off till then."""
    claim = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    wanted = CONSOLE_PORT
    while True:
        try:
            with socket.create_server((HOST, wanted)) as probe:
                port: int = probe.getsockname()[1]
                claim.bind((HOST, port))
                return port
        except OSError:
            if not wanted:
                raise
            wanted = 0
