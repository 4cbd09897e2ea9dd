"""The results that follow people's labels, and those that follow when such a label no longer holds."""

import time
from collections.abc import Mapping
from contextlib import suppress

from streamclf.errors import ExtractionError
from streamclf.kafka.headers import Headers
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.kafka.table import WritableTable
from streamclf.model import Model
from streamclf.model.results import Result, human_result, model_results
from streamclf.topology.codec.decoder import DecodedDocument, Decoder, trace_of
from streamclf.topology.codec.encoder import encode_revision
from streamclf.topology.examples import Example, key_of
from streamclf.topology.messages import CORRECTION_HEADER
from streamclf.topology.topics import Topology, label_topic
from streamclf.topology.trainer.state import RESTATE, Restatement, StateRecord, under

_AT_ONCE, _SLICE_SECONDS = 2000, 2.0


class Announcer:
    def __init__(
        self, topology: Topology, publisher: Publisher, decoder: Decoder, state: WritableTable[StateRecord]
    ) -> None:
        self._topology, self._publisher, self._decoder, self._state = topology, publisher, decoder, state

    def announce(self, document: DecodedDocument, result: Result, trace: Headers) -> None:
        settings, label = self._topology.settings, None if result.review else result.label
        topics = [settings.results_topic]
        if settings.label_topics and label and not self._topology.ensure_label_topics([label]):
            topics.append(label_topic(settings.prefix, label))
        value, headers = encode_revision(settings, document, result), [*trace, (CORRECTION_HEADER, b"true")]
        for topic in topics:
            if not self._publisher.fits(topic, document.id, value, headers):
                raise ExtractionError("too_large", f"it was learned, but its result is too big for {topic}")
            self._publisher.send(topic, document.id, value, headers)

    def owe(self, source: str, debt: Restatement | None) -> None:
        if debt or RESTATE + source in self._state.rows:
            self._state.put(RESTATE + source, debt)

    def restate(self, examples: Mapping[str, Example], model: Model | None, retrained: bool) -> None:
        """A text with no label left gets the model's answer, once the model has unlearned it."""
        due: dict[Source, tuple[Restatement, str | None]] = {}
        for name in under(self._state, RESTATE):
            debt, source = self._state.rows[RESTATE + name], Source.parse(name)
            if source and isinstance(debt, Restatement) and len(due) < _AT_ONCE:
                label = examples[debt.key].label if debt.key in examples else None
                if label or (model and retrained):
                    due[source] = debt, label
        if not due:
            return
        deadline, done = time.monotonic() + _SLICE_SECONDS, []
        for message, document in self._decoder.fetch(self._topology.reader, due):
            done.append(source := Source.of(message))
            debt, label = due[source]
            if isinstance(document, DecodedDocument) and key_of(document.text) == debt.key:
                if label:
                    result = human_result(
                        document.id, label, model.version if model else None, str(source), None, 0
                    )
                else:
                    assert model
                    answer = model.classify([document.text], memory=False)
                    [result] = model_results(model, answer, [(document.id, str(source), None)])
                result.revision = debt.revision
                with suppress(ExtractionError):  # then no result of it fitted before either
                    self.announce(document, result, trace_of(message))
            if time.monotonic() > deadline:
                break
        else:
            done = list(due)
        self._publisher.flush()
        for source in done:
            self.owe(str(source), None)
