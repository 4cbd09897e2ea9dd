"""The worker: classifies the documents topic with whichever model is live."""

import logging
from typing import Any

from streamclf.errors import ModelError
from streamclf.kafka.batches import Batch, BatchConsumer
from streamclf.topology.classifier import Classifier
from streamclf.topology.columns import ColumnReader
from streamclf.topology.metrics import totals
from streamclf.topology.registry import Catalogue, Registry
from streamclf.topology.service import Chore, Service
from streamclf.topology.settings import Settings
from streamclf.topology.status import State

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.25
_NO_MODEL = (
    "waiting for a model; run a trainer and `streamclf teach CORPUS`, or `streamclf models publish FILE`"
)


class Worker(Service):
    role = "worker"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.documents_topic, settings.workers_group)
        self._classifier: Classifier | None = None
        self._reader = ColumnReader(settings, self.intake)
        self._seen: Catalogue | None = None
        self._problem: str | None = None

    def connected(self) -> None:
        self._registry = Registry(self.topology, self.topology.publisher())

    def chores(self) -> list[Chore]:
        return [(_WATCH_SECONDS, lambda: self.off_loop(self._watch))]

    def source(self) -> BatchConsumer | None:
        # A worker without a model stays out of the group, and so holds no partition back from the others.
        return self.consumer if self._classifier else None

    def process(self, batch: Batch) -> int:
        # One classifier serves the whole batch, so a model is swapped between batches only.
        assert self._classifier
        return self._classifier.handle(batch)

    def condition(self) -> tuple[State, str | None]:
        return ("running", self._problem) if self._classifier else ("waiting", self._problem or _NO_MODEL)

    def details(self) -> dict[str, Any]:
        return {
            "model": self._classifier and self._classifier.version,
            "results": totals(self.metrics.results),
            "uncertain": sum(totals(self.metrics.uncertain).values()),
        }

    def _watch(self) -> None:
        catalogue = self._registry.catalogue()
        if catalogue is not self._seen:
            self._problem = self._follow(catalogue) or next(iter(self._registry.problems), None)
            self._seen = catalogue
        if self._problem:
            self.say("model", self._problem, logging.ERROR)
        elif not self._classifier:
            self.say("model", _NO_MODEL)

    def _follow(self, catalogue: Catalogue) -> str | None:
        """Swap to the live model, and return what went wrong if that could not be done."""
        problem = None
        for version in filter(None, [catalogue.live, *catalogue.earlier]):
            try:
                if not (self._classifier and (problem or self._classifier.version == version)):
                    self._swap(version)
                break
            except ModelError as error:
                self.metrics.model_failures.inc()
                problem = problem or f"cannot load the live model: {error}"
        return (
            f"{problem}; answering with {self._classifier.version}"
            if problem and self._classifier
            else problem
        )

    def _swap(self, version: str) -> None:
        model = self._registry.load(version)
        if self.settings.label_topics:
            self.topology.ensure_label_topics(model.labels)
        if not self._classifier:
            self._reader.warm_up()
        self._classifier = Classifier(model, self.settings, self._reader, self.publisher, self.metrics)
        self.metrics.model.clear()
        self.metrics.model.labels(model.version).set(1)
        log.info("model %s is live: %s, %d labels", model.version, model.recipe, len(model.labels))
