"""From messages on the feedback topic to examples, and to results that say `"by": "human"`."""

import logging
import math
import time
from collections.abc import Callable, Container

import msgspec
from confluent_kafka import Message
from msgspec.structs import replace

from streamclf.corpus.descriptions import LabelDescription
from streamclf.corpus.label_sets import is_set
from streamclf.errors import ExtractionError
from streamclf.kafka.headers import headers_of
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.kafka.table import WritableTable
from streamclf.learning.dataset import MOST_LABELS
from streamclf.model.results import human_result
from streamclf.topology import examples
from streamclf.topology.codec.decoder import DecodedDocument, Decoder
from streamclf.topology.examples import OTHER_KIND, Example, FirstAnswer, Opinion, SpotCheck, key_of
from streamclf.topology.labels import LabelNames, renames_after
from streamclf.topology.live_model import LiveModel
from streamclf.topology.messages import (
    CORPUS_HEADER,
    DESCRIPTIONS_BYTES,
    MORE_ROWS,
    AnyCommand,
    Describe,
    Feedback,
    Forget,
    Relabel,
)
from streamclf.topology.runtime.dead_letters import DeadLetterWriter, Refused
from streamclf.topology.runtime.metrics import Metrics
from streamclf.topology.topics import Topology
from streamclf.topology.trainer import state
from streamclf.topology.trainer.announcer import Announcer, OlderSources
from streamclf.topology.trainer.evidence import first_answers
from streamclf.topology.trainer.pending import FeedbackMessage, PendingFeedback
from streamclf.topology.trainer.place import Bookmark
from streamclf.topology.trainer.resolver import Resolution, Resolver
from streamclf.topology.trainer.withdrawals import Allowance, accepts_withdrawal, held_withdrawal, is_undo
from streamclf.topology.training_set import TrainingSet

log = logging.getLogger(__name__)

# Reading files can be slow, so a batch may stop early, and the trainer answers its group.
_SLICE_SECONDS = 5.0
_CLOCK_SKEW_SECONDS = 3600
# How long more rows are expected: after one that says so, and after a batch too large to have been typed.
_CORPUS_SECONDS, _BULK_SECONDS, _BULK = 30.0, 1.0, 200


class FeedbackHandler:
    """Lasts for one term of the active trainer."""

    def __init__(
        self,
        topology: Topology,
        publisher: Publisher,
        decoder: Decoder,
        metrics: Metrics,
        live: LiveModel,
        earlier: "FeedbackHandler | None" = None,
    ) -> None:
        self._topology, self._metrics, self._live = topology, metrics, live
        self._dead_letters = DeadLetterWriter(topology.settings.dead_letters_topic, publisher, metrics)
        self._resolver = Resolver(topology, decoder)
        # In this order, what a predecessor moves from the state to the examples is not missed.
        self.pending = PendingFeedback(topology, publisher)
        self.state: WritableTable[state.StateRecord] = state.writable_state(
            topology, publisher, earlier.state if earlier else None
        )
        self.training_set: TrainingSet = TrainingSet(
            topology, publisher, earlier.training_set if earlier else None
        )
        self.bookmark = Bookmark(topology, publisher, self.state)
        self._announcer = Announcer(topology, publisher, decoder, self.state)
        self.older_sources = OlderSources(topology, self.state)
        self._allowance = Allowance(self.state)
        self._names: LabelNames | None = None
        self._has_sets: bool | None = None
        self._first_answers: dict[str, FirstAnswer | None] = {}
        # No result before these offsets belongs to feedback that is waiting.
        self._searched: dict[int, int] = {}
        self._last_stamp = self._ties = 0
        self._corpora: dict[str | None, float] = {}
        self._bulk_until = 0.0

    def begin(self) -> None:
        """Examples that Kafka has lost are written back if this process has them, and otherwise noted."""
        self.training_set.repair()
        self.state.repair()
        place, left = self.bookmark.place, len(self.training_set.examples)
        if lost := 2 * left < place.examples:
            log.error("the examples topic has %d of its %d examples left", left, place.examples)
        if lost or (place.orphan and place.orphan == self._version):
            # The place stood for the lost examples. Now a person may reset the group, to rebuild them.
            self.bookmark.follow_group()
        self.bookmark.advance([], examples=left, orphan=self._version if lost else place.orphan)

    @property
    def _version(self) -> str | None:
        return self._live.model.version if self._live.model else None

    @property
    def descriptions(self) -> tuple[LabelDescription, ...]:
        return state.record(self.state, state.DESCRIPTIONS, state.Descriptions).labels

    @property
    def expects_more(self) -> bool:
        """Whether a corpus is on its way in, of which a model would know only the first rows."""
        return time.monotonic() < max([self._bulk_until, *self._corpora.copy().values()])

    def take(self, messages: list[Message]) -> int:
        """Returns how many of the messages were dealt with."""
        rows = [row for row, unread in enumerate(self.bookmark.unread(messages)) if unread]
        received = [
            FeedbackMessage(messages[row], Source.of(messages[row]), self._sent(messages[row]))
            for row in rows
        ]
        self._answer_first(
            [m.content.text for m in received if isinstance(m.content, Feedback) and m.content.text]
        )
        deadline, done = time.monotonic() + _SLICE_SECONDS, len(messages)
        for row, found in zip(rows, self._resolver.resolve(received, {}), strict=True):
            self._metrics.feedback.inc()
            if found.received.message.value() is None:
                self._metrics.tombstones.inc()
                continue
            try:
                if not self._apply(found, late=False):
                    self.pending.add(found.received)
            except ExtractionError as error:
                self._refuse(found.received, error)
            if time.monotonic() > deadline:
                done = row + 1
                break
        self.bookmark.advance(messages[:done], examples=len(self.training_set.examples))
        if len(messages) >= _BULK:
            self._bulk_until = time.monotonic() + _BULK_SECONDS
        return done

    def maintain(self, retrained: bool) -> None:
        self.training_set.repair()
        self.state.repair()
        self._retry_pending()
        self._prune_deletions()
        self._announcer.restate(self.training_set.examples, self._live.model, self._live.rules, retrained)

    def set_aside(self, serials: Container[int], reason: str) -> None:
        self._revise(lambda example: examples.set_aside(example, serials, reason))

    def _retry_pending(self) -> None:
        if not self.pending.messages:
            return
        # Taken before the search, which therefore sees the result of every document that is overdue.
        overdue = self.pending.overdue()
        spans = self._topology.cluster.spans(self._topology.settings.results_topic)
        ends = {number: span.end for number, span in spans.items()}
        if ends == self._searched and not overdue:
            return
        deadline, settled = time.monotonic() + _SLICE_SECONDS, []
        for found in self._resolver.resolve(list(self.pending.messages.values()), self._searched):
            try:
                if not self._apply(found, late=True):
                    if found.received.source not in overdue:
                        continue
                    raise ExtractionError("unknown_document", self._resolver.why_not(found))
            except ExtractionError as error:
                self._refuse(found.received, error)
            settled.append(found.received.source)
            if time.monotonic() > deadline:
                break
        else:
            self._searched = ends
        self.pending.remove(settled)

    def _note_deletion(self, key: str, sent: float) -> None:
        if self.pending.messages:
            self.state.put(state.DELETED + key, state.Deletion(max(sent, self._deleted_at(key))))

    def _deleted_at(self, key: str) -> float:
        return state.record(self.state, state.DELETED + key, state.Deletion).time

    def _prune_deletions(self) -> None:
        if keys := state.under(self.state, state.DELETED):
            oldest = min((received.sent for received in self.pending.messages.values()), default=math.inf)
            for key in keys:
                if self._deleted_at(key) < oldest:
                    self.state.put(state.DELETED + key, None)

    def _sent(self, message: Message) -> float:
        """By the sender's clock, unless that is plainly wrong. Microseconds keep a millisecond's order."""
        stamp, now = message.timestamp()[1], time.time()
        self._ties = self._ties + 1 if stamp == self._last_stamp else 0
        self._last_stamp = stamp
        return stamp / 1000 + self._ties / 1e6 if 0 < stamp / 1000 < now + _CLOCK_SKEW_SECONDS else now

    def _answer_first(self, texts: list[str]) -> None:
        model = self._live.model
        self._first_answers = dict(zip(texts, first_answers(model, texts), strict=True)) if model else {}

    def _apply(self, found: Resolution, late: bool) -> bool:
        """False where the document may yet turn up."""
        feedback = found.received.content
        if isinstance(feedback, ExtractionError):
            raise feedback
        if not isinstance(feedback, Feedback):
            self._obey(feedback, found.received.sent)
            return True
        streamed = found.document if isinstance(found.document, DecodedDocument) else None
        text = feedback.text or (streamed and streamed.text)
        if not text:
            if found.source is None:
                return False
            raise ExtractionError("unknown_document", self._resolver.why_not(found))
        if streamed and not feedback.source and streamed.text.strip() != text.strip():
            # The id is the sender's own, and only happens to match a streamed document's.
            streamed = None
        if late and self._is_overtaken(key_of(text), feedback, found.received.sent):
            return True
        if feedback.answer is None:
            self._withdraw(key_of(text), feedback.annotator, found.received.sent)
        else:
            self._learn(found, feedback, text, streamed, late)
        return True

    def _is_overtaken(self, key: str, feedback: Feedback, sent: float) -> bool:
        """Whether, while it waited, a label's text was withdrawn or a withdrawal's text was labelled."""
        if feedback.answer is not None:
            return self._deleted_at(key) > sent
        example = self.training_set.examples.get(key)
        return bool(example and (opinion := example.opinion()) and opinion.time > sent)

    def _withdraw(self, key: str, annotator: str | None, sent: float) -> None:
        known = self.training_set
        example = known.examples.get(key)
        if (
            not (example and example.label)
            or is_undo(example, annotator, sent)
            or self._allowance.take(example.label, known.sizes, len(known.examples))
        ):
            self._note_deletion(key, sent)
            return self._put(key, None, taken_back=True)
        opinion = held_withdrawal(annotator, sent, known.next_serial())
        self._put(key, examples.with_opinion(example, example.text, opinion, None, False))

    def _learn(
        self, found: Resolution, feedback: Feedback, text: str, streamed: DecodedDocument | None, late: bool
    ) -> None:
        row = dict(headers_of(found.received.message)).get(CORPUS_HEADER)
        if row == MORE_ROWS:
            self._corpora[feedback.annotator] = time.monotonic() + _CORPUS_SECONDS
        elif row:
            self._corpora.pop(feedback.annotator, None)
        if not (label := self._meant(feedback.answer or "")):
            raise ExtractionError("invalid_message", "label: it has only invisible characters")
        key, serial = key_of(text), self.training_set.next_serial()
        if row and state.FORGOTTEN + key in self.state.rows:
            return None
        opinion = Opinion(label, feedback.annotator, found.received.sent, serial, corpus=bool(row))
        if is_set(label) and not self._takes_sets():
            opinion = replace(opinion, aside=OTHER_KIND)
        before = self.training_set.examples.get(key)
        after = examples.with_opinion(
            before, text, opinion, streamed and self._spot_check(found, streamed), late
        )
        assert after
        if before is None:
            after = replace(after, first_answer=self._first_answer(text))
        if not streamed:
            return self._put(key, after)
        source = str(found.source)
        if opinion.aside:
            return self._put(key, after.with_source(source))
        repeat = before and before.label == after.label and source in before.sources and before.revision
        self._put(key, replace(after.with_source(source), revision=repeat or serial), repeat or serial)
        self._announcer.owe(source, None)
        result = human_result(streamed.id, after.label or label, self._live.model, source, repeat or serial)
        assert found.original is not None
        self._announcer.announce(found.original, streamed, result)

    def _takes_sets(self) -> bool:
        """Consumers of a single-label model expect one label a result, until a person accepts a set."""
        if not self._live.model or self._live.model.multi_label:
            self._has_sets = True
        elif self._has_sets is None:
            self._has_sets = any(
                is_set(example.label or "") for example in self.training_set.examples.values()
            )
        return self._has_sets

    def _first_answer(self, text: str) -> FirstAnswer | None:
        model = self._live.model
        if text in self._first_answers or not model:
            return self._first_answers.get(text)
        return first_answers(model, [text])[0]

    def _spot_check(self, found: Resolution, document: DecodedDocument) -> SpotCheck | None:
        if not (found.source and self._resolver.is_sampled(found.source)):
            return None
        result = found.result or self._resolver.results({document.id}, {}).get(document.id)
        # Neither a rule's answer nor a later one says how accurate the live model was.
        if result and result.by == "model" and not result.revision and result.source == str(found.source):
            return SpotCheck(result.answer, result.review, found.received.sent)
        return None

    def _meant(self, label: str) -> str:
        if self._names is None:
            used = (o.label for example in self.training_set.examples.values() for o in example.opinions)
            renames = state.record(self.state, state.RENAMES, state.Renames).names
            self._names = LabelNames(
                [*used, *(d.label for d in self.descriptions)],
                renames,
                self._live.model.labels if self._live.model else (),
            )
        return self._names.meant(label)

    def _obey(self, command: AnyCommand, sent: float) -> None:
        waiting = self.pending.messages.items()
        if isinstance(command, Describe):
            given = (
                LabelDescription(self._meant(d.label), d.description, tuple(d.keywords), d.precision)
                for d in command.labels
            )
            return self._describe([*self.descriptions, *(each for each in given if each.label)])
        if isinstance(command, Forget):
            named = [
                at for at, m in waiting if isinstance(m.content, Feedback) and m.content.id == command.id
            ]
            self.pending.remove(named)
            if command.key:
                # No new result follows: it could be one more copy of the text.
                self.training_set.put(command.key, None)
                self.older_sources.follow(command.key, None, None)
                self._note_deletion(command.key, sent)
                self.state.put(state.FORGOTTEN + command.key, state.StateRecord())
            return
        labels = {at: example for at, received in waiting if (example := received.as_example())}
        self.pending.remove([at for at, example in labels.items() if not examples.revised(example, command)])
        if isinstance(command, Relabel):
            renames = state.record(self.state, state.RENAMES, state.Renames).names
            self.state.put(state.RENAMES, state.Renames(renames_after(command, renames)))
            moved = [
                replace(d, label=command.to)
                for d in self.descriptions
                if d.label in command.labels and command.to
            ]
            self._describe([*moved, *(d for d in self.descriptions if d.label not in command.labels)])
        if isinstance(command, Relabel) and command.to:
            self._allowance.move(command.labels, command.to)
            # What was right under the old name needs no new result.
            for key, example in list(self.training_set.examples.items()):
                self.training_set.put(key, examples.revised(example, command))
        else:
            if any(accepts_withdrawal(command, example) for example in self.training_set.examples.values()):
                self._allowance.renew()
            self._revise(lambda example: examples.revised(example, command))
        self._names = self._has_sets = None

    def _describe(self, descriptions: list[LabelDescription]) -> None:
        """Of two for one label, the later stays."""
        record = state.Descriptions(tuple({each.label: each for each in descriptions}.values()))
        if len(record.labels) > MOST_LABELS or len(msgspec.json.encode(record)) > DESCRIPTIONS_BYTES:
            raise ExtractionError("too_large", f"descriptions may cover {MOST_LABELS:,} labels, in 900 kB")
        if record.labels != self.descriptions:
            self.state.put(state.DESCRIPTIONS, record)
            self.training_set.changes += 1

    def _revise(self, change: Callable[[Example], Example | None]) -> None:
        for key, example in list(self.training_set.examples.items()):
            self._put(key, change(example), taken_back=True)

    def _put(self, key: str, example: Example | None, revision: int = 0, taken_back: bool = False) -> None:
        """Documents that were given the example's former label are owed a new result.

        The older ones keep theirs until a label is `taken_back`. Otherwise every disagreement over a common
        text would answer all of its documents again.
        """
        before = self.training_set.examples.get(key)
        older = self.older_sources.of(key) if taken_back and example != before else ()
        if before and before.sources and (older or before.label != (example and example.label)):
            revision = revision or self.training_set.next_serial()
            for source in (*older, *before.sources):
                self._announcer.owe(source, state.Restatement(key, revision))
            example = example and replace(example, revision=revision)
        self.training_set.put(key, example)
        self.older_sources.follow(key, before, example)

    def _refuse(self, received: FeedbackMessage, error: ExtractionError) -> None:
        self._dead_letters.send([Refused(received.message, error, received.source)])
