"""The results that follow people's labels, and those that follow when such a label no longer holds."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

from confluent_kafka import Message

from streamclf.corpus.rules import Rule
from streamclf.errors import ExtractionError
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.kafka.table import WritableTable
from streamclf.model import Model
from streamclf.model.classifier import Classifier
from streamclf.model.results import Result, human_result, model_results
from streamclf.topology.codec.decoder import DecodedDocument, Decoder
from streamclf.topology.codec.encoder import encode_revision, keys_and_headers
from streamclf.topology.examples import Example, key_of
from streamclf.topology.messages import CORRECTION_HEADER
from streamclf.topology.topics import Topology, label_topic
from streamclf.topology.trainer.state import (
    ANSWERED,
    RESTATE,
    REVISION,
    LastRevision,
    Restatement,
    StateRecord,
    record,
    under,
)

_AT_ONCE, _SLICE_SECONDS = 2000, 2.0


class OlderSources:
    """The documents that were given an example's label, and that its record no longer has room to list."""

    def __init__(self, topology: Topology, state: WritableTable[StateRecord]) -> None:
        self._topology, self._state = topology, state
        self._sources: dict[str, set[str]] = {}
        for name in under(state, ANSWERED):
            key, _, source = name.partition("/")
            self._sources.setdefault(key, set()).add(source)

    def of(self, key: str) -> Collection[str]:
        return self._sources.get(key, ())

    def follow(self, key: str, before: Example | None, after: Example | None) -> None:
        """To be told of each change to an example."""
        if after is None:
            self._remove(key, list(self.of(key)))
        elif before and before.sources != after.sources:
            for source in set(before.sources).difference(after.sources):
                self._state.put(f"{ANSWERED}{key}/{source}", StateRecord())
                self._sources.setdefault(key, set()).add(source)

    def prune(self) -> None:
        """A document that Kafka has deleted can get no new result."""
        if not self._sources:
            return
        spans = self._topology.cluster.spans(self._topology.settings.documents_topic)

        def is_held(source: Source | None) -> bool:
            return bool(source and (span := spans.get(source.partition)) and source.offset in range(*span))

        for key, sources in list(self._sources.items()):
            self._remove(key, [source for source in sources if not is_held(Source.parse(source))])

    def _remove(self, key: str, sources: list[str]) -> None:
        for source in sources:
            self._state.put(f"{ANSWERED}{key}/{source}", None)
            self._sources[key].remove(source)
        if not self.of(key):
            self._sources.pop(key, None)


class Announcer:
    def __init__(
        self, topology: Topology, publisher: Publisher, decoder: Decoder, state: WritableTable[StateRecord]
    ) -> None:
        self._topology, self._publisher, self._decoder, self._state = topology, publisher, decoder, state

    def announce(self, original: Message, document: DecodedDocument, result: Result) -> None:
        if result.revision > record(self._state, REVISION, LastRevision).revision:
            self._state.put(REVISION, LastRevision(result.revision))
        settings = self._topology.settings
        routes = result.routes() if settings.label_topics else []
        refused = self._topology.ensure_label_topics(routes) if routes else {}
        topics = [
            settings.results_topic,
            *(label_topic(settings.prefix, r) for r in routes if r not in refused),
        ]
        [key], own = keys_and_headers([original], [document.id], [document.record])
        headers = [*((own and own[0]) or ()), (CORRECTION_HEADER, b"true")]
        value = encode_revision(settings, document, result)
        for topic in topics:
            if not self._publisher.fits(topic, key, value, headers):
                raise ExtractionError(
                    "too_large",
                    f"it was learned, but its result is too big for {topic}",
                    code="result_too_large",
                )
            self._publisher.send(topic, key, value, headers)

    def owe(self, source: str, debt: Restatement | None) -> None:
        if debt or RESTATE + source in self._state.rows:
            self._state.put(RESTATE + source, debt)

    def restate(
        self,
        examples: Mapping[str, Example],
        model: Model | None,
        rules: Callable[[], Sequence[Rule]],
        retrained: bool,
    ) -> None:
        """A text with no label left gets a rule's answer or the model's, once the model has unlearned it."""
        due: dict[Source, tuple[Restatement, str | None]] = {}
        for name in under(self._state, RESTATE):
            debt, source = self._state.rows[RESTATE + name], Source.parse(name)
            if source and isinstance(debt, Restatement) and len(due) < _AT_ONCE:
                label = examples[debt.key].label if debt.key in examples else None
                if label or (model and retrained):
                    due[source] = debt, label
        if not due:
            return
        classifier = (
            Classifier(model, rules()) if model and not all(label for _, label in due.values()) else None
        )
        deadline, done = time.monotonic() + _SLICE_SECONDS, []
        for message, document in self._decoder.fetch(self._topology.reader, due):
            done.append(source := Source.of(message))
            debt, label = due[source]
            if isinstance(document, DecodedDocument) and key_of(document.text) == debt.key:
                if label:
                    result = human_result(document.id, label, model, str(source), 0)
                else:
                    assert classifier
                    answer = classifier.classify([document.text], memory=False)
                    [result] = model_results(classifier, answer, [(document.id, str(source), None)])
                result.revision = debt.revision
                with suppress(ExtractionError):  # then no result of it fitted before either
                    self.announce(message, document, result)
            if time.monotonic() > deadline:
                break
        else:
            done = list(due)
        self._publisher.flush()
        for source in done:
            self.owe(str(source), None)
