"""From messages on the feedback topic to examples, and to results that say `"by": "human"`."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from confluent_kafka import Message
from pydantic import ValidationError

from streamclf.errors import ExtractionError
from streamclf.kafka.cluster import Span
from streamclf.kafka.headers import Headers, headers_of
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.topology import examples
from streamclf.topology.intake import Intake, Received, parse_json, trace_of
from streamclf.topology.layout import Topology, label_topic
from streamclf.topology.lookup import find_documents, find_results
from streamclf.topology.messages import COMMAND_HEADER, CORRECTION_HEADER, Command, Feedback, Result, describe
from streamclf.topology.metrics import Metrics
from streamclf.topology.refusals import Refusals, Refused
from streamclf.topology.sampling import is_sampled
from streamclf.topology.training_set import TrainingSet
from streamclf.topology.waiting import Letter, WaitingRoom

# Fetching files can be slow, so documents are found this many at a time, and a batch may stop early.
_GROUP = 200
_SLICE_SECONDS = 5.0
_CLOCK_SKEW_SECONDS = 3600


@dataclass
class _Case:
    letter: Letter
    content: Feedback | Command | ExtractionError
    source: Source | None = None
    result: Result | None = None
    document: Received | ExtractionError | None = None
    trace: Headers = ()


class Corrections:
    """Lasts for one term of the active trainer."""

    def __init__(self, topology: Topology, publisher: Publisher, intake: Intake, metrics: Metrics) -> None:
        self._topology = topology
        self._settings = topology.settings
        self._publisher = publisher
        self._intake = intake
        self._metrics = metrics
        self._refusals = Refusals(self._settings.dead_letters_topic, publisher, metrics)
        # In this order, feedback that a predecessor moves from the one to the other is not missed.
        self.waiting = WaitingRoom(topology, publisher)
        self.training_set = TrainingSet(topology, publisher)
        # No result before these offsets belongs to feedback that is waiting.
        self._searched: dict[int, int] = {}
        self._last_stamp = self._ties = 0
        self.live_version: str | None = None

    def take(self, messages: list[Message]) -> int:
        """Returns how many of the messages were dealt with."""
        letters = [Letter(message, Source.of(message), self._sent(message)) for message in messages]
        done = 0
        for case in self._resolved(letters, {}):
            done += 1
            if case.letter.message.value() is None:
                self._metrics.tombstones.inc()
                continue
            try:
                if not self._apply(case, late=False):
                    self.waiting.add(case.letter)
            except ExtractionError as error:
                self._bury(case.letter, error)
        self._metrics.feedback.inc(done)
        return done

    def retry_waiting(self) -> None:
        if not self.waiting.letters:
            return
        # Taken before the search, which therefore sees the result of every document that is overdue.
        overdue = self.waiting.overdue()
        spans = self._topology.cluster.spans(self._settings.results_topic)
        ends = {number: span.end for number, span in spans.items()}
        if ends == self._searched and not overdue:
            return
        letters, settled, seen = list(self.waiting.letters.values()), [], 0
        for case in self._resolved(letters, self._searched):
            seen += 1
            try:
                if not self._apply(case, late=True):
                    if case.letter.source not in overdue:
                        continue
                    raise ExtractionError("unknown_document", self._not_found(case))
            except ExtractionError as error:
                self._bury(case.letter, error)
            settled.append(case.letter.source)
        self.waiting.remove(settled)
        if seen == len(letters):
            self._searched = ends

    def _sent(self, message: Message) -> float:
        """By the sender's clock, unless that is plainly wrong. Microseconds keep a millisecond's order."""
        stamp, now = message.timestamp()[1], time.time()
        self._ties = self._ties + 1 if stamp == self._last_stamp else 0
        self._last_stamp = stamp
        return stamp / 1000 + self._ties / 1e6 if 0 < stamp / 1000 < now + _CLOCK_SKEW_SECONDS else now

    def _resolved(self, letters: list[Letter], searched: Mapping[int, int]) -> Iterator[_Case]:
        cases = [_Case(letter, _parsed(letter.message)) for letter in letters]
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
            for message, document in find_documents(
                self._topology, self._intake, [case.source for case in cases if case.source]
            )
        }
        unaudited = []
        for case in cases:
            if case.source in found and case.source:
                case.document, case.trace = found[case.source]
                if isinstance(case.document, Received) and not case.result and self._sampled(case.source):
                    unaudited.append((case, case.document.id))
        results = self._results({name for _, name in unaudited}, {})
        for case, name in unaudited:
            case.result = results.get(name)

    def _results(self, ids: set[str], searched: Mapping[int, int]) -> dict[str, Result]:
        if not ids:
            return {}
        spans = self._topology.cluster.spans(self._settings.results_topic)
        unsearched = {n: Span(max(start, searched.get(n, 0)), end) for n, (start, end) in spans.items()}
        return find_results(self._topology, ids, unsearched)

    def _apply(self, case: _Case, late: bool) -> bool:
        """False where the document may yet turn up."""
        feedback, document = case.content, case.document
        if isinstance(feedback, ExtractionError):
            raise feedback
        if isinstance(feedback, Command):
            self.training_set.revise(lambda example: examples.revised(example, feedback.root))
            return True
        streamed = document if isinstance(document, Received) else None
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
            feedback.label, feedback.annotator, case.letter.sent, training_set.next_serial()
        )
        audit = self._audit(case) if streamed else None
        training_set.put(
            key, examples.with_opinion(training_set.examples.get(key), text, opinion, audit, late)
        )
        if streamed:
            self._announce(case, streamed, feedback.label)
        return True

    def _audit(self, case: _Case) -> examples.Audit | None:
        result, source = case.result, case.source
        if (
            result
            and source
            and result.by == "model"
            and result.source == str(source)
            and self._sampled(source)
        ):
            return examples.Audit(result.label, result.review, case.letter.sent)
        return None

    def _announce(self, case: _Case, document: Received, label: str) -> None:
        settings = self._settings
        result = Result(
            id=document.id,
            label=label,
            confidence=1.0,
            review=False,
            scores={label: 1.0},
            by="human",
            model=self.live_version,
            source=str(case.source),
            meta=msgspec.Raw(document.meta),
        )
        fields: dict[str, Any] = dict(result)
        if settings.include_text:
            fields["text"] = document.text
        else:
            del fields["text"]
        topics = [settings.results_topic]
        if settings.label_topics:
            self._topology.ensure_label_topics([label])
            topics.append(label_topic(settings.prefix, label))
        value, headers = msgspec.json.encode(fields), [*case.trace, (CORRECTION_HEADER, b"true")]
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

    def _bury(self, letter: Letter, error: ExtractionError) -> None:
        self._refusals.send([Refused(letter.message, error, letter.source)])


def _parsed(message: Message) -> Feedback | Command | ExtractionError:
    try:
        given = parse_json(message.value() or b"")
        is_command = COMMAND_HEADER in dict(headers_of(message))
        return Command.model_validate(given) if is_command else Feedback.model_validate(given)
    except ValidationError as error:
        return ExtractionError("invalid_message", describe(error))
    except ExtractionError as error:
        return error.detached()
