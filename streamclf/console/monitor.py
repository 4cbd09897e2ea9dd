"""What the console knows of the topology, kept fresh by threads so that no page waits for it."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from streamclf.console.labels import Labels
from streamclf.console.queue_filler import QueueFiller
from streamclf.console.traffic import Traffic
from streamclf.errors import BrokerError
from streamclf.topology.client import Client
from streamclf.topology.live_model import LiveClassifier
from streamclf.topology.runtime.retries import RETRY_SECONDS, Retries
from streamclf.topology.status import Status

if TYPE_CHECKING:
    from streamclf.model import Model
    from streamclf.model.classifier import Classifier

log = logging.getLogger(__name__)

_STALLED_SECONDS = 300.0


class Monitor:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.filler = QueueFiller(client)
        self.traffic = Traffic(client.topology)
        self.labels = Labels()
        self.status: Status | None = None
        self._live: LiveClassifier | None = None
        self.away: str | None = None
        """Why Kafka cannot be reached."""
        self._retries = Retries()
        self._looked_for_model = threading.Event()
        self._turned: dict[str, float] = {}

    @property
    def model(self) -> "Model | None":
        return classifier.model if (classifier := self.classifier) else None

    @property
    def classifier(self) -> "Classifier | None":
        return self._live.classifier if self._live else None

    def problems(self) -> list[str]:
        """Whatever keeps failing, while Kafka can be reached."""
        found = [*self._retries.problems.copy().values(), self._live.problem if self._live else None]
        return [] if self.away else sorted(set(filter(None, found)))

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
        while True:
            self._turned[name], rest = time.monotonic(), RETRY_SECONDS
            with self._retries.attempt(name):
                rest = task()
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
        self.labels.update(
            status, classifier.labels if (classifier := self.classifier) and classifier.rules else ()
        )
        self.status, self.away = status, None
        return 1.5

    def _follow_model(self) -> float:
        if self.unready():
            return 0.1
        try:
            self._live = self._live or LiveClassifier(self._client.models, _compile)
            self._live.refresh()
            if self._live.problem:
                self._retries.say("model", self._live.problem, logging.ERROR)
        finally:
            self._looked_for_model.set()
        return 0.5

    def _feed(self) -> float:
        if self.unready() or not self._looked_for_model.is_set():
            return 0.1
        self.filler.step(self.model)
        return 0.02 if self.filler.sweeping else 0.5


def _compile(classifier: "Classifier") -> None:
    """The first use compiles, which no page should wait for."""
    model = classifier.model
    classifier.classify([""])
    model.explain(" ".join(model.labels))
    model.knows([""])
