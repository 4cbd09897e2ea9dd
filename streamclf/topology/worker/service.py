"""The worker: classifies the documents topic with whichever model is live."""

import logging
from typing import Any

from streamclf.kafka.batches import Batch, BatchConsumer
from streamclf.model import Model
from streamclf.topology.codec.batch_decoder import BatchDecoder
from streamclf.topology.live_model import LiveModel
from streamclf.topology.registry import Registry
from streamclf.topology.runtime.metrics import totals
from streamclf.topology.runtime.service import Service, Task
from streamclf.topology.settings import Settings
from streamclf.topology.status import State
from streamclf.topology.worker.batch import BatchHandler

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.25
_NO_MODEL = (
    "waiting for a model; run a trainer and `streamclf teach CORPUS`, or `streamclf models publish FILE`"
)


class Worker(Service):
    role = "worker"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.documents_topic, settings.workers_group)
        self._handler: BatchHandler | None = None
        self._batch_decoder = BatchDecoder(settings, self.decoder)

    def connected(self) -> None:
        self._live = LiveModel(Registry(self.topology, self.topology.publisher()), self._adopt)

    def tasks(self) -> list[Task]:
        return [(_WATCH_SECONDS, lambda: self.off_loop(self._watch))]

    def source(self) -> BatchConsumer | None:
        # A worker without a model stays out of the group, and so holds no partition back from the others.
        return self.consumer if self._handler else None

    def process(self, batch: Batch) -> int:
        # One handler serves the whole batch, so a model is swapped between batches only.
        assert self._handler
        return self._handler.handle(batch)

    def condition(self) -> tuple[State, str | None]:
        problem = self._live.problem
        return ("running", problem) if self._handler else ("waiting", problem or _NO_MODEL)

    def details(self) -> dict[str, Any]:
        return {
            "model": self._live.model and self._live.model.version,
            "results": totals(self.metrics.results),
            "uncertain": sum(totals(self.metrics.uncertain).values()),
        }

    def _watch(self) -> None:
        failures = self._live.failures
        self._live.refresh()
        self.metrics.model_failures.inc(self._live.failures - failures)
        if self._live.problem:
            self.retries.say("model", self._live.problem, logging.ERROR)
        elif not self._handler:
            self.retries.say("model", _NO_MODEL)

    def _adopt(self, model: Model) -> None:
        if self.settings.label_topics:
            self.topology.ensure_label_topics(model.labels)
        if not self._handler:
            self._batch_decoder.warm_up()
        self._handler = BatchHandler(model, self.settings, self._batch_decoder, self.publisher, self.metrics)
        self.metrics.model.clear()
        self.metrics.model.labels(model.version).set(1)
        log.info("model %s is live: %s, %d labels", model.version, model.recipe, len(model.labels))
