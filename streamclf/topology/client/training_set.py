"""An operator's view of the training set, and the changes that the trainer is asked to make to it."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from typing import NamedTuple, TypedDict, TypeVar, Unpack

import msgspec
from pydantic import ValidationError

from streamclf.corpus.descriptions import LabelDescription
from streamclf.corpus.label_sets import LEVELS, Given, all_as_given, count_labels, joined, members, parent_of
from streamclf.errors import RequestError
from streamclf.kafka.source import Source
from streamclf.topology.client.sender import Sender
from streamclf.topology.client.sent import Sent
from streamclf.topology.codec.decoder import DecodedDocument, Decoder
from streamclf.topology.examples import Example, Opinion, key_of, matches, revised, with_opinion
from streamclf.topology.labels import LabelNames, plain
from streamclf.topology.messages import (
    DESCRIPTIONS_BYTES,
    AnyCommand,
    Describe,
    Feedback,
    Forget,
    Relabel,
    Settle,
    describe,
)
from streamclf.topology.rules import RuleStore
from streamclf.topology.status import read_heartbeats
from streamclf.topology.topics import Topology
from streamclf.topology.trainer.lookup import find_sources
from streamclf.topology.trainer.pending import read_pending
from streamclf.topology.trainer.state import (
    DESCRIPTIONS,
    RENAMES,
    Descriptions,
    Renames,
    StateRecord,
    record,
    state_table,
)
from streamclf.topology.training_set import Summary, examples_table, summarise

_STUCK_SECONDS, _START_SECONDS = 60.0, 5.0

_Command = TypeVar("_Command", Relabel, Settle, Forget, Describe)
_Record = TypeVar("_Record", bound=StateRecord)


class Change(NamedTuple):
    examples: int
    applied: bool
    """False where no trainer has acted yet. The command waits in the feedback topic."""


class FeedbackFilter(TypedDict, total=False):
    """Feedback must match all that are given."""

    annotator: str | None
    unnamed: bool
    sets: bool
    since: datetime | None
    until: datetime | None


class TrainingSetClient:
    def __init__(self, topology: Topology, rules: RuleStore) -> None:
        self._topology, self._rules = topology, rules
        self._silent_since: float | None = None
        self._table, self._reading = examples_table(topology), threading.Lock()
        self._state_table = state_table(topology)
        self._records: Mapping[str, Example] = {}

    def records(self) -> Mapping[str, Example]:
        """By their keys. Only what is new is read, and it is the same object for as long as nothing is."""
        with self._reading:
            if self._table.refresh():
                self._records = self._table.rows.copy()
            return self._records

    def catch_up(self) -> bool:
        """Wait for a trainer to take in the feedback sent so far, and say whether one has.

        It waits as long as the trainer advances, and a few seconds for one that may only be starting.
        """
        settings = self._topology.settings
        sent, reached, deadline = Sent(self._topology.cluster, settings.feedback_topic), None, 0.0
        while unread := sent.uncommitted(settings.trainers_group):
            if unread != reached:
                reached, deadline = unread, time.monotonic() + _STUCK_SECONDS
            if time.monotonic() > deadline or self._no_trainer():
                return False
            time.sleep(0.1)
        return True

    def _no_trainer(self) -> bool:
        """The silence counts across calls, so that a command waits for a start only once."""
        if any(beat.role == "trainer" for beat in read_heartbeats(self._topology)):
            self._silent_since = None
            return False
        self._silent_since = self._silent_since or time.monotonic()
        return time.monotonic() - self._silent_since > _START_SECONDS

    def examples(self) -> Iterator[tuple[str, Given]]:
        """(text, label) of each example, less those that are set aside. If any has a list, all have."""
        found = {e.text: e.label for e in self.records().values() if e.label is not None}
        return zip(found, all_as_given(list(found.values())), strict=True)

    def set_aside(self) -> Iterator[Example]:
        found = self.records().values()
        return (example for example in found if any(opinion.aside for opinion in example.opinions))

    def feedback(self, **which: Unpack[FeedbackFilter]) -> list[tuple[str, Opinion]]:
        """(text, opinion) of the labels that match, set aside or not, in the order in which they came."""
        wanted = _settle("retract", which, False)
        found = [(e.text, o) for e in self.records().values() for o in e.opinions if matches(o, wanted)]
        return sorted(found, key=lambda pair: pair[1].time)

    def texts(self, keys: Iterable[str]) -> dict[str, str]:
        known = self.records()
        return {key: known[key].text for key in keys if key in known}

    def overruling(self, annotator: str | None) -> Callable[[str, Given], tuple[str, str] | None]:
        """Gives a function from a corpus's row to its example's labels before and after, if they differ."""
        known = self.records()
        names = LabelNames(
            (o.label for e in known.values() for o in e.opinions), self._renames() if known else {}
        )

        def overruled(text: str, label: Given) -> tuple[str, str] | None:
            if known and (before := known.get(key_of(text))) and before.label:
                opinion = Opinion(names.meant(joined(label)), annotator, time.time(), 0, corpus=True)
                after = with_opinion(before, text, opinion, None, False)
                if after and after.label and after.label != before.label:
                    return before.label, after.label
            return None

        return overruled

    def describe(self, descriptions: Iterable[LabelDescription]) -> Change:
        """Labels' names, descriptions and keywords, from which and the pool a first model can follow."""
        command = _valid(Describe, labels=msgspec.to_builtins(list(descriptions)))
        if len(command.model_dump_json().encode()) > DESCRIPTIONS_BYTES:
            raise RequestError(
                f"the descriptions are over {DESCRIPTIONS_BYTES // 1000} kB; shorten them",
                code="long_descriptions",
            )
        return self._issue(0, command)

    def descriptions(self) -> tuple[LabelDescription, ...]:
        return self._state(DESCRIPTIONS, Descriptions).labels

    def forget(self, *, text: str | None = None, source: str | None = None, id: str | None = None) -> Change:
        """Withdraw a text, and keep it out of the trainer's pool and the console's queue."""
        if sum(name is not None for name in (text, source, id)) != 1:
            raise RequestError("name the document by one of its text, its source and its id")
        settings = self._topology.settings
        if not self._topology.cluster.exists(settings.examples_topic):
            raise RequestError(f"no service has run with the prefix {settings.prefix}; check it")
        self.catch_up()
        if text is not None and not text.strip():
            raise RequestError("the text to forget is empty")
        known, waiting, sources = self.records(), 0, {source} if source else set()
        if id is not None:
            pending = (received.content for received in read_pending(self._topology))
            waiting = sum(isinstance(feedback, Feedback) and feedback.id == id for feedback in pending)
            sources = find_sources(self._topology, id)
        keys = {key_of(text)} if text else self._keys_at(sources, id, known)
        if not (keys or waiting):
            raise RequestError(f"Kafka holds no document {id or source}; name it by its text")
        commands = [_valid(Forget, key=key, id=id) for key in keys or [None]]
        return self._issue(len(keys & known.keys()) + waiting, *commands)

    def summary(self) -> Summary:
        return summarise(self.records().values())

    def rename(self, label: str, to: str) -> Change:
        """A parent's name changes in all of its labels. Rules follow, as they do after `merge`."""
        examples, to = self._present(), _valid(Relabel, labels=[label], to=to).to or ""
        known = self._labels(examples, of_rules=True)
        names = {name: to + name.removeprefix(label) for name in known if parent_of(name) == label}
        if label in known or not names:
            names = {label: to}
        elif LEVELS in to:
            raise RequestError(
                f"labels have two levels at most, so {to} is no parent", code="no_parent", label=to
            )
        others, wanted = self._labels(examples) - names.keys(), set(map(plain, names.values()))
        if taken := sorted(name for name in others if plain(name) in wanted) or [to] * (to == label):
            raise RequestError(
                f"the label {taken[0]} exists; `streamclf labels merge` joins labels",
                code="label_exists",
                label=taken[0],
            )
        # A parent's own former name is recorded too, so that a new child under it joins the others.
        moves = (names | {label: to}).items()
        return self._relabel(examples, *(_valid(Relabel, labels=[old], to=new) for old, new in moves))

    def merge(self, labels: Sequence[str], into: str) -> Change:
        return self._relabel(self._present(), _valid(Relabel, labels=list(labels), to=into))

    def drop(self, labels: Sequence[str]) -> Change:
        return self._relabel(self._present(), _valid(Relabel, labels=list(labels), to=None))

    def accept(self, **which: Unpack[FeedbackFilter]) -> Change:
        """Trust feedback that the gate set aside; with no arguments, all of it."""
        return self._change(_settle("accept", which, set_aside_only=True), self._present())

    def retract(self, *, set_aside_only: bool = False, **which: Unpack[FeedbackFilter]) -> Change:
        """Delete feedback. An example that had an earlier label goes back to it."""
        if not (set_aside_only or any(which.values())):
            raise RequestError(
                "say which feedback to retract: an annotator's, a time's, or what is set aside"
            )
        return self._change(_settle("retract", which, set_aside_only), self._present())

    def _keys_at(self, sources: set[str], id: str | None, known: Mapping[str, Example]) -> set[str]:
        """An example knows its sources, even where Kafka has deleted the documents."""
        keys = {key for key, example in known.items() if sources.intersection(example.sources)}
        with closing(Decoder(self._topology.settings)) as decoder:
            for _, document in decoder.fetch(self._topology.reader, filter(None, map(Source.parse, sources))):
                if isinstance(document, DecodedDocument) and id in (None, document.id):
                    keys.add(key_of(document.text))
        return keys

    def _renames(self) -> dict[str, str]:
        return self._state(RENAMES, Renames).names

    def _state(self, key: str, kind: type[_Record]) -> _Record:
        with self._reading:
            self._state_table.refresh()
            return record(self._state_table, key, kind)

    def _labels(self, examples: list[Example], of_rules: bool = False) -> set[str]:
        known = set(count_labels(opinion.label for example in examples for opinion in example.opinions))
        known |= {each.label for each in self.descriptions()}
        return known | {rule.label for rule in self._rules.rules()} if of_rules else known

    def _relabel(self, examples: list[Example], *commands: Relabel) -> Change:
        dropping = commands[0].to is None
        known = self._labels(examples, of_rules=not dropping) | (
            self._renames().keys() if dropping else set()
        )
        if missing := [label for label in commands[0].labels if label not in known]:
            raise RequestError(
                f"no example has the label {missing[0]}; `streamclf labels list` shows them",
                code="no_such_label",
                label=missing[0],
            )
        changed = {label for command in commands for label in command.labels}
        affected = sum(_has_any(x, changed) for x in examples)
        for command in commands:
            if command.to:
                self._rules.relabel(command.labels, command.to)
        return self._issue(affected, *commands)

    def _present(self) -> list[Example]:
        """With the feedback that still waits for its document."""
        self.catch_up()
        waiting = filter(None, (received.as_example() for received in read_pending(self._topology)))
        return [*waiting, *self.records().values()]

    def _change(self, command: Relabel | Settle, examples: list[Example]) -> Change:
        if not (affected := sum(revised(example, command) != example for example in examples)):
            raise RequestError(
                "no feedback in the training set matches, so nothing was changed", code="no_match"
            )
        return self._issue(affected, command)

    def _issue(self, affected: int, *commands: AnyCommand) -> Change:
        sender = Sender(self._topology)
        for command in commands:
            sender.command(command)
        sender.flush()
        return Change(affected, self.catch_up())


def _has_any(example: Example, labels: set[str]) -> bool:
    return any(not labels.isdisjoint(members(opinion.label)) for opinion in example.opinions)


def _settle(verb: str, which: FeedbackFilter, set_aside_only: bool) -> Settle:
    # A time without a zone is the caller's own.
    fields = {name: x.astimezone() if isinstance(x, datetime) else x for name, x in which.items()}
    return _valid(Settle, command=verb, set_aside_only=set_aside_only, **fields)


def _valid(kind: type[_Command], **fields: object) -> _Command:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise RequestError(describe(error)) from None
