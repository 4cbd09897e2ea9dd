"""What the console knows of the topology, kept fresh by threads so that no page waits for it."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from streamclf.console.feeder import Feeder
from streamclf.console.labels import Labels
from streamclf.console.traffic import Traffic
from streamclf.errors import BrokerError, ModelError, StreamclfError
from streamclf.topology.client import Client
from streamclf.topology.status import Status

if TYPE_CHECKING:
    from streamclf.model import Model

log = logging.getLogger(__name__)

_STALLED_SECONDS = 300.0
_REMINDER_SECONDS = 30.0
_RETRY_SECONDS = 2.0


class Watch:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.feeder = Feeder(client)
        self.traffic = Traffic(client.topology)
        self.labels = Labels()
        self.status: Status | None = None
        self.model: Model | None = None
        self.away: str | None = None
        """Why Kafka cannot be reached."""
        self.problems: dict[str, str] = {}
        """Whatever else keeps failing, by task."""
        self._looked_for_model = threading.Event()
        self._turned: dict[str, float] = {}

    def start(self) -> None:
        for task in (self._read_status, self._follow_model, self._feed):
            threading.Thread(target=self._repeat, args=(task.__name__, task), daemon=True).start()

    def stalled(self) -> str | None:
        idle = time.monotonic() - min(self._turned.values(), default=time.monotonic())
        return f"a task has not advanced for {idle:.0f} seconds" if idle > _STALLED_SECONDS else None

    def unready(self) -> str | None:
        # The probes need no token, so the cause is left to the log.
        if self.away:
            return "cannot reach Kafka"
        return None if self.status else "connecting to Kafka"

    def _repeat(self, name: str, task: Callable[[], float]) -> None:
        """A task returns the seconds to rest."""
        said, when = None, 0.0
        while True:
            self._turned[name], rest, problem = time.monotonic(), _RETRY_SECONDS, None
            try:
                rest = task()
            except StreamclfError as error:
                problem = str(error)
            except Exception as error:
                log.exception("unexpected error")
                problem = f"an unexpected {type(error).__name__}; the console's log has more"
            if problem and problem != self.away:
                self.problems[name] = problem
            else:
                self.problems.pop(name, None)
            if problem and (problem != said or time.monotonic() - when > _REMINDER_SECONDS):
                log.error("%s; trying again", problem)
                when = time.monotonic()
            said = problem
            time.sleep(rest)

    def _read_status(self) -> float:
        try:
            status = self._client.status()
            self.traffic.refresh()
        except BrokerError as error:
            self.away = str(error)
            raise
        if self.away or not self.status:
            log.info("connected to Kafka at %s", status.brokers)
        self.labels.update(status)
        self.status, self.away = status, None
        return 1.5

    def _follow_model(self) -> float:
        if self.unready():
            return 0.1
        try:
            live = self._client.models.catalogue().live
            if live and not (self.model and self.model.version == live):
                model = self._client.models.load(live)
                # The first use compiles, which no page should wait for.
                model.explain(" ".join(model.labels))
                model.knows([""])
                self.model = model
        except ModelError as error:
            raise ModelError(f"cannot load the live model: {error}") from None
        finally:
            self._looked_for_model.set()
        return 0.5

    def _feed(self) -> float:
        if self.unready() or not self._looked_for_model.is_set():
            return 0.1
        self.feeder.step(self.model)
        return 0.02 if self.feeder.sweeping else 0.5
