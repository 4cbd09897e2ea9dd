"""An operator's view of the training set, and the changes that the trainer is asked to make to it."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, TypedDict, Unpack

from pydantic import ValidationError

from streamclf.errors import RequestError
from streamclf.topology.client.sender import Sender
from streamclf.topology.examples import Example, revised
from streamclf.topology.messages import Relabel, Settle, describe
from streamclf.topology.status import read_heartbeats
from streamclf.topology.topics import Topology
from streamclf.topology.training_set import Summary, read_examples, summarise

_WAIT_SECONDS = 30.0


class Change(NamedTuple):
    examples: int
    applied: bool
    """False where no trainer has acted yet. The command waits in the feedback topic."""


class FeedbackFilter(TypedDict, total=False):
    """Feedback must match all that are given."""

    annotator: str | None
    unnamed: bool
    since: datetime | None
    until: datetime | None


class TrainingSetClient:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology

    def catch_up(self) -> bool:
        """Give a running trainer time to take in the feedback sent so far, and say whether it has."""
        topology, settings = self._topology, self._topology.settings
        topology.connect()
        sent = topology.cluster.spans(settings.feedback_topic)
        deadline = time.monotonic() + _WAIT_SECONDS
        while not topology.cluster.has_passed(settings.feedback_topic, settings.trainers_group, sent):
            if time.monotonic() > deadline or not any(b.role == "trainer" for b in read_heartbeats(topology)):
                return False
            time.sleep(0.1)
        return True

    def examples(self) -> Iterator[tuple[str, str]]:
        """(text, label) of each example, less those that are set aside."""
        found = read_examples(self._topology).values()
        return ((example.text, example.label) for example in found if example.label is not None)

    def set_aside(self) -> Iterator[Example]:
        found = read_examples(self._topology).values()
        return (example for example in found if any(opinion.aside for opinion in example.opinions))

    def summary(self) -> Summary:
        return summarise(read_examples(self._topology).values())

    def rename(self, label: str, to: str) -> Change:
        return self._relabel([label], to, must_be_new=True)

    def merge(self, labels: Sequence[str], into: str) -> Change:
        return self._relabel(labels, into)

    def drop(self, labels: Sequence[str]) -> Change:
        return self._relabel(labels, None)

    def accept(self, **which: Unpack[FeedbackFilter]) -> Change:
        """Trust feedback that the gate set aside; with no arguments, all of it."""
        return self._settle("accept", which, set_aside_only=True)

    def retract(self, *, set_aside_only: bool = False, **which: Unpack[FeedbackFilter]) -> Change:
        """Delete feedback. An example that had an earlier label goes back to it."""
        if not (set_aside_only or any(which.values())):
            raise RequestError(
                "say which feedback to retract: an annotator's, a time's, or what is set aside"
            )
        return self._settle("retract", which, set_aside_only)

    def _settle(self, verb: str, which: FeedbackFilter, set_aside_only: bool) -> Change:
        # A time without a zone is the caller's own.
        fields = {name: x.astimezone() if isinstance(x, datetime) else x for name, x in which.items()}
        return self._issue(
            _valid(Settle, command=verb, set_aside_only=set_aside_only, **fields), self._present()
        )

    def _relabel(self, labels: Sequence[str], to: str | None, must_be_new: bool = False) -> Change:
        command, examples = _valid(Relabel, labels=list(labels), to=to), self._present()
        known = {opinion.label for example in examples for opinion in example.opinions}
        if missing := [label for label in labels if label.strip() not in known]:
            raise RequestError(f"no example has the label {missing[0]}; `streamclf labels list` shows them")
        if must_be_new and to and to.strip() in known:
            raise RequestError(f"the label {to} exists; `streamclf labels merge` joins labels")
        return self._issue(command, examples)

    def _present(self) -> list[Example]:
        self.catch_up()
        return list(read_examples(self._topology).values())

    def _issue(self, command: Relabel | Settle, examples: list[Example]) -> Change:
        affected = sum(revised(example, command) != example for example in examples)
        if not affected:
            raise RequestError("no feedback in the training set matches, so nothing was changed")
        sender = Sender(self._topology)
        sender.command(command)
        sender.flush()
        return Change(affected, self.catch_up())


def _valid(kind: type[Relabel | Settle], **fields: object) -> Relabel | Settle:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise RequestError(describe(error)) from None
