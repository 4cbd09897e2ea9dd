"""From messages on the feedback topic to examples, and to results that say `"by": "human"`."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from confluent_kafka import Message
from pydantic import ValidationError

from streamclf.errors import ExtractionError
from streamclf.kafka.cluster import OffsetRange
from streamclf.kafka.headers import Headers, headers_of
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.model.results import Result, human_result
from streamclf.topology import examples
from streamclf.topology.codec.decoder import DecodedDocument, Decoder, parse_json, trace_of
from streamclf.topology.codec.encoder import encode_revision
from streamclf.topology.messages import COMMAND_HEADER, CORRECTION_HEADER, Command, Feedback, describe
from streamclf.topology.runtime.dead_letters import DeadLetterWriter, Refused
from streamclf.topology.runtime.metrics import Metrics
from streamclf.topology.sampling import is_sampled
from streamclf.topology.topics import Topology, label_topic
from streamclf.topology.trainer.lookup import find_results
from streamclf.topology.trainer.pending import FeedbackMessage, PendingFeedback
from streamclf.topology.training_set import TrainingSet

# Fetching files can be slow, so documents are found this many at a time, and a batch may stop early.
_GROUP = 200
_SLICE_SECONDS = 5.0
_CLOCK_SKEW_SECONDS = 3600


@dataclass
class _Case:
    received: FeedbackMessage
    content: Feedback | Command | ExtractionError
    source: Source | None = None
    result: Result | None = None
    document: DecodedDocument | ExtractionError | None = None
    trace: Headers = ()


class FeedbackHandler:
    """Lasts for one term of the active trainer."""

    def __init__(self, topology: Topology, publisher: Publisher, decoder: Decoder, metrics: Metrics) -> None:
        self._topology = topology
        self._settings = topology.settings
        self._publisher = publisher
        self._decoder = decoder
        self._metrics = metrics
        self._dead_letters = DeadLetterWriter(self._settings.dead_letters_topic, publisher, metrics)
        # In this order, feedback that a predecessor moves from the one to the other is not missed.
        self.pending = PendingFeedback(topology, publisher)
        self.training_set = TrainingSet(topology, publisher)
        # No result before these offsets belongs to feedback that is waiting.
        self._searched: dict[int, int] = {}
        self._last_stamp = self._ties = 0
        self.live_version: str | None = None

    def take(self, messages: list[Message]) -> int:
        """Returns how many of the messages were dealt with."""
        received = [FeedbackMessage(message, Source.of(message), self._sent(message)) for message in messages]
        done = 0
        for case in self._resolved(received, {}):
            done += 1
            if case.received.message.value() is None:
                self._metrics.tombstones.inc()
                continue
            try:
                if not self._apply(case, late=False):
                    self.pending.add(case.received)
            except ExtractionError as error:
                self._refuse(case.received, error)
        self._metrics.feedback.inc(done)
        return done

    def retry_pending(self) -> None:
        if not self.pending.messages:
            return
        # Taken before the search, which therefore sees the result of every document that is overdue.
        overdue = self.pending.overdue()
        spans = self._topology.cluster.spans(self._settings.results_topic)
        ends = {number: span.end for number, span in spans.items()}
        if ends == self._searched and not overdue:
            return
        messages, settled, seen = list(self.pending.messages.values()), [], 0
        for case in self._resolved(messages, self._searched):
            seen += 1
            try:
                if not self._apply(case, late=True):
                    if case.received.source not in overdue:
                        continue
                    raise ExtractionError("unknown_document", self._not_found(case))
            except ExtractionError as error:
                self._refuse(case.received, error)
            settled.append(case.received.source)
        self.pending.remove(settled)
        if seen == len(messages):
            self._searched = ends

    def _sent(self, message: Message) -> float:
        """By the sender's clock, unless that is plainly wrong. Microseconds keep a millisecond's order."""
        stamp, now = message.timestamp()[1], time.time()
        self._ties = self._ties + 1 if stamp == self._last_stamp else 0
        self._last_stamp = stamp
        return stamp / 1000 + self._ties / 1e6 if 0 < stamp / 1000 < now + _CLOCK_SKEW_SECONDS else now

    def _resolved(self, messages: list[FeedbackMessage], searched: Mapping[int, int]) -> Iterator[_Case]:
        cases = [_Case(received, _parsed(received.message)) for received in messages]
        self._find_sources(cases, searched)
        deadline, group, fetching = time.monotonic() + _SLICE_SECONDS, [], 0
        for number, case in enumerate(cases, 1):
            group.append(case)
            fetching += case.source is not None
            if fetching == _GROUP or number == len(cases):
                self._find_documents(group)
                yield from group
                if time.monotonic() > deadline and any(case.document for case in group):
                    return
                group, fetching = [], 0

    def _find_sources(self, cases: list[_Case], searched: Mapping[int, int]) -> None:
        by_id = []
        for case in cases:
            if isinstance(feedback := case.content, Feedback):
                if feedback.source:
                    case.source = Source.parse(feedback.source)
                elif feedback.id:
                    by_id.append((case, feedback.id))
        results = self._results({name for _, name in by_id}, searched)
        for case, name in by_id:
            if result := results.get(name):
                case.result, case.source = result, Source.parse(result.source)

    def _find_documents(self, cases: list[_Case]) -> None:
        found = {
            Source.of(message): (document, trace_of(message))
            for message, document in self._decoder.fetch(
                self._topology.reader, [case.source for case in cases if case.source]
            )
        }
        unaudited = []
        for case in cases:
            if case.source in found and case.source:
                case.document, case.trace = found[case.source]
                if (
                    isinstance(case.document, DecodedDocument)
                    and not case.result
                    and self._sampled(case.source)
                ):
                    unaudited.append((case, case.document.id))
        results = self._results({name for _, name in unaudited}, {})
        for case, name in unaudited:
            case.result = results.get(name)

    def _results(self, ids: set[str], searched: Mapping[int, int]) -> dict[str, Result]:
        if not ids:
            return {}
        spans = self._topology.cluster.spans(self._settings.results_topic)
        unsearched = {
            n: OffsetRange(max(start, searched.get(n, 0)), end) for n, (start, end) in spans.items()
        }
        return find_results(self._topology, ids, unsearched)

    def _apply(self, case: _Case, late: bool) -> bool:
        """False where the document may yet turn up."""
        feedback, document = case.content, case.document
        if isinstance(feedback, ExtractionError):
            raise feedback
        if isinstance(feedback, Command):
            self.training_set.revise(lambda example: examples.revised(example, feedback.root))
            return True
        streamed = document if isinstance(document, DecodedDocument) else None
        text = feedback.text or (streamed and streamed.text)
        if not text:
            if case.source is None:
                return False
            raise ExtractionError("unknown_document", self._not_found(case))
        if streamed and not feedback.source and streamed.text.strip() != text.strip():
            # The id is the sender's own, and only happens to match a streamed document's.
            streamed = None
        key, training_set = examples.key_of(text), self.training_set
        if feedback.label is None:
            training_set.put(key, None)
            return True
        opinion = examples.Opinion(
            feedback.label, feedback.annotator, case.received.sent, training_set.next_serial()
        )
        audit = self._audit(case) if streamed else None
        training_set.put(
            key, examples.with_opinion(training_set.examples.get(key), text, opinion, audit, late)
        )
        if streamed:
            self._announce(case, streamed, feedback.label)
        return True

    def _audit(self, case: _Case) -> examples.SpotCheck | None:
        result, source = case.result, case.source
        if (
            result
            and source
            and result.by == "model"
            and result.source == str(source)
            and self._sampled(source)
        ):
            return examples.SpotCheck(result.label, result.review, case.received.sent)
        return None

    def _announce(self, case: _Case, document: DecodedDocument, label: str) -> None:
        settings = self._settings
        value = encode_revision(
            settings,
            document,
            human_result(
                document.id, label, self.live_version, str(case.source), None, self.training_set.serial
            ),
        )
        topics = [settings.results_topic]
        if settings.label_topics:
            self._topology.ensure_label_topics([label])
            topics.append(label_topic(settings.prefix, label))
        headers = [*case.trace, (CORRECTION_HEADER, b"true")]
        for topic in topics:
            if not self._publisher.fits(topic, document.id, value, headers):
                raise ExtractionError("too_large", f"it was learned, but its result is too big for {topic}")
            self._publisher.send(topic, document.id, value, headers)

    def _sampled(self, source: Source) -> bool:
        return bool(is_sampled([source.partition], [source.offset], self._settings.sample_rate)[0])

    def _not_found(self, case: _Case) -> str:
        if isinstance(case.document, ExtractionError):
            return f"the message at {case.source} is not a readable document: {case.document}"
        if case.source:
            return (
                f"{self._settings.documents_topic} does not hold {case.source}; send the text with the label"
            )
        return (
            f"none of the last {self._settings.lookup_depth} results has that id; send the source or the text"
        )

    def _refuse(self, received: FeedbackMessage, error: ExtractionError) -> None:
        self._dead_letters.send([Refused(received.message, error, received.source)])


def _parsed(message: Message) -> Feedback | Command | ExtractionError:
    try:
        given = parse_json(message.value() or b"")
        is_command = COMMAND_HEADER in dict(headers_of(message))
        return Command.model_validate(given) if is_command else Feedback.model_validate(given)
    except ValidationError as error:
        return ExtractionError("invalid_message", describe(error))
    except ExtractionError as error:
        return error.detached()
