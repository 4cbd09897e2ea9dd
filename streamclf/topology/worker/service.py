"""The worker: classifies the documents topic with whichever model is live."""

import asyncio
import logging
import time
from typing import Any

import msgspec
from confluent_kafka import Message

from streamclf.corpus.label_sets import with_parents
from streamclf.kafka.batches import Batch, BatchConsumer
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.model.classifier import Classifier
from streamclf.topology.codec.batch_decoder import BatchDecoder, Columns
from streamclf.topology.live_model import LiveClassifier
from streamclf.topology.registry import Registry
from streamclf.topology.runtime.metrics import Metrics, totals
from streamclf.topology.runtime.service import Service, Task
from streamclf.topology.settings import Settings
from streamclf.topology.status import State
from streamclf.topology.worker.batch import BatchHandler
from streamclf.topology.worker.files import FileReader
from streamclf.topology.worker.paths import PathCheck

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.25
_REGISTRY_SECONDS = 1.0
_LABEL_TOPIC_SECONDS = 5.0
_NO_MODEL = (
    "waiting for a model; run a trainer and `streamclf teach CORPUS`, or `streamclf models publish FILE`"
)


class Worker(Service):
    role = "worker"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.documents_topic, settings.workers_group)
        self._handler: BatchHandler | None = None
        self._batch_decoder = BatchDecoder(settings, self.decoder)
        self._schemas = self.decoder.schemas
        self._paths = PathCheck(settings, self.decoder)
        self._without_topic: dict[str, str] = {}
        """Why Kafka will not make these labels' topics."""
        self._topics_asked_at = 0.0

    def connected(self) -> None:
        self._live = LiveClassifier(Registry(self.topology, self.topology.publisher()), self._adopt)
        self._files = FileReader(self.settings, self.topology.reader, self.consumer)

    def tasks(self) -> list[Task]:
        return [
            (_WATCH_SECONDS, lambda: self.off_loop(self._watch)),
            (_REGISTRY_SECONDS, lambda: asyncio.to_thread(self._await_registry)),
        ]

    def source(self) -> BatchConsumer | None:
        # A worker that cannot answer stays out of the group, and so holds no partition back from the others.
        if not self._handler or self._registry_problem():
            return None
        if files := self._files.take():
            outcomes = {Source.of(message): outcome for message, outcome in files}
            batch = Batch.of([file.message for file in files])

            def answer(part: Batch) -> int:
                read = (outcomes[Source.of(message)] for message in part.messages)
                return self._answer(part, Columns.of(part.messages, read))

            self.isolating(batch, answer)
            self.consumer.release(outcomes)
        self.metrics.waiting_files.set(self.consumer.count_postponed())
        return self.consumer

    def process(self, batch: Batch) -> int:
        documents = self._batch_decoder.read(batch.messages)
        self._paths.look_at(batch.messages)
        done = self._answer(batch, documents)
        self._files.add(documents.files)
        return done

    def rehearse(self) -> None:
        if not self._handler:
            return
        classifier, settings = self._handler.classifier, self.settings
        text = f"{' '.join(classifier.labels)} 今天的新闻 today's news"
        value = msgspec.json.encode(dict.fromkeys(settings.text_fields, text))
        batch = Batch.of([Message(topic=settings.documents_topic, partition=0, offset=0, value=value)])
        handler = BatchHandler(classifier, settings, _Nowhere(self.topology.cluster, {}), Metrics(self.role))
        handler.answer(batch, self._batch_decoder.read(batch.messages))

    def condition(self) -> tuple[State, str | None]:
        if problem := self._registry_problem():
            return "waiting", problem
        problem = self._live.problem or self._label_topic_problem()
        return ("running", problem) if self._handler else ("waiting", problem or _NO_MODEL)

    def details(self) -> dict[str, Any]:
        return {
            "model": self._live.classifier and self._live.classifier.version,
            "rules": self._live.rules_version,
            "results": totals(self.metrics.results),
            "documents": sum(totals(self.metrics.classified).values()),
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
        if self._handler and self._without_topic:
            if time.monotonic() - self._topics_asked_at > _LABEL_TOPIC_SECONDS:
                self._serve_with(self._handler.classifier)
            if problem := self._label_topic_problem():
                self.retries.say("label topics", problem, logging.ERROR)

    def _registry_problem(self) -> str | None:
        return self._schemas.problem if self._schemas else None

    def _await_registry(self) -> None:
        if self._schemas and self._schemas.problem:
            self._schemas.retry()
            if problem := self._schemas.problem:
                self.retries.say("schemas", f"{problem}; waiting", logging.ERROR)

    def _answer(self, batch: Batch, documents: Columns) -> int:
        # One handler serves the whole batch, so a model or a rule is swapped between batches only.
        assert self._handler
        self._handler.answer(batch, documents)
        return len(batch.messages)

    def _label_topic_problem(self) -> str | None:
        if not (refused := self._without_topic):
            return None
        label, why = next(iter(refused.items()))
        others = f" and {len(refused) - 1} more" if len(refused) > 1 else ""
        return f"the label {label}{others} has no topic, so its results go to the results topic alone: {why}"

    def _serve_with(self, classifier: Classifier) -> None:
        refused = (
            self.topology.ensure_label_topics(with_parents(classifier.labels))
            if self.settings.label_topics
            else {}
        )
        self._handler = BatchHandler(classifier, self.settings, self.publisher, self.metrics, refused)
        self._without_topic, self._topics_asked_at = refused, time.monotonic()

    def _adopt(self, classifier: Classifier) -> None:
        if not self._handler:
            self._batch_decoder.warm_up()
        self._serve_with(classifier)
        model, rules = classifier.model, f", {len(classifier.rules)} rules" if classifier.rules else ""
        self.metrics.model.clear()
        self.metrics.model.labels(model.version).set(1)
        log.info("model %s is live: %s, %d labels%s", model.version, model.recipe, len(model.labels), rules)


class _Nowhere(Publisher):
    """Takes a rehearsal's messages."""

    def send(self, *_: Any, **__: Any) -> None:
        pass

    send_all = send
