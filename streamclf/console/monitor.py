"""What the console knows of the topology, kept fresh by threads so that no page waits for it."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from streamclf.console.census import Census
from streamclf.console.labels import Labels
from streamclf.console.queue_filler import QueueFiller
from streamclf.console.traffic import Traffic
from streamclf.errors import BrokerError, StreamclfError
from streamclf.topology.client import Client
from streamclf.topology.examples import Example
from streamclf.topology.live_model import LiveClassifier
from streamclf.topology.runtime.retries import RETRY_SECONDS, Retries
from streamclf.topology.status import Status

if TYPE_CHECKING:
    from streamclf.model import Model
    from streamclf.model.classifier import Classifier

log = logging.getLogger(__name__)

_STALLED_SECONDS = 300.0
_COUNTING_SECONDS = 20.0
_REST = 10  # times as long as it counted


class Monitor:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.filler = QueueFiller(client)
        self.traffic = Traffic(client.topology)
        self.labels = Labels()
        self.status: Status | None = None
        self._live: LiveClassifier | None = None
        self.census, self._counted = Census({}), threading.Event()
        self.away: BrokerError | None = None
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

    def problems(self) -> list[StreamclfError]:
        """Whatever keeps failing, while Kafka can be reached."""
        found = list(self._retries.problems.copy().values())
        if self._live and (problem := self._live.problem):
            found.append(StreamclfError(problem, code="not_followed"))
        return [] if self.away else list({str(error): error for error in found}.values())

    def need_kafka(self) -> Status:
        """Fail at once: calls that each wait for a dead broker would use up the threads."""
        if away := self.away:
            raise away.detached()
        if not self.status:
            raise BrokerError("connecting to Kafka", code="connecting")
        return self.status

    def counted(self) -> Census:
        """Waits for the first count."""
        if not self._counted.wait(_COUNTING_SECONDS):
            raise BrokerError("still reading the examples", code="connecting")
        return self.census

    def disputes(self) -> dict[str, Example]:
        """The examples that people disagree on, less those that an operator has ruled on."""
        census, marks = self.census, self.client.marks
        found = ((key, census.examples[key]) for key in census.disputed)
        return {key: example for key, example in found if not marks.is_confirmed(key, example)}

    def start(self) -> None:
        for task in (self._read_status, self._follow_model, self._feed, self._count):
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
            status = self.client.status()
            self.traffic.refresh()
        except BrokerError as error:
            self.away = error.detached()
            raise
        if self.away or not self.status:
            log.info("connected to Kafka at %s", status.brokers)
        self.status, self.away = status, None
        return 1.5

    def _count(self) -> float:
        if self.away or not (status := self.status):
            return 0.1
        training_set, classifier = self.client.training_set, self.classifier
        examples, started = training_set.records(), time.monotonic()
        census = self.census if examples is self.census.examples else Census(examples)
        rest = _REST * (time.monotonic() - started)
        named = [each.label for each in training_set.descriptions()]
        named += classifier.labels if classifier else status.model.labels if status.model else ()
        self.labels.update(census.summary.labels, named, trainer_runs=status.training is not None)
        self.census = census
        self._counted.set()
        return max(rest, 0.5)

    def _follow_model(self) -> float:
        if self.unready():
            return 0.1
        try:
            self._live = self._live or LiveClassifier(self.client.models, _compile)
            self._live.refresh()
            if self._live.problem:
                self._retries.say("model", self._live.problem, logging.ERROR)
        finally:
            self._looked_for_model.set()
        return 0.5

    def _feed(self) -> float:
        if self.unready() or not self._looked_for_model.is_set():
            return 0.1
        self.filler.step(self.model, first_run=bool(self.status and not self.status.model))
        return 0.02 if self.filler.sweeping else 0.5


def _compile(classifier: "Classifier") -> None:
    """The first use compiles, which no page should wait for."""
    model = classifier.model
    classifier.classify([""])
    model.explain(" ".join(model.labels))
    model.knows([""])
