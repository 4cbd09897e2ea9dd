"""What Kafka acknowledged, and the audit of what became of it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

RUINED_BELOW = 0.95
"""A sound model gets nearly all of the harness's texts right, and one with two labels swapped 60% of them."""


class Entry(NamedTuple):
    source: str
    text: str | None = None
    label: str | None = None
    """The right one. None where the text has no subject, and the model may say anything."""
    reason: str | None = None
    """That of the dead letter which it must become. None where it must get a result."""
    corrected: bool = False
    rules_from: int | None = None
    """Only if it has the rules' phrase: the first of `Ledger.rules` that may answer it."""


class Examined(NamedTuple):
    accuracy: float
    answer: Callable[[str], str | None]


class Result(msgspec.Struct, gc=False):
    id: str
    source: str
    label: str | None
    by: str
    model: str | None
    review: bool


@dataclass
class Audit:
    inputs: int
    corrections: int
    models: int
    repeats: int = 0
    lost: list = field(default_factory=list)
    wrong: list = field(default_factory=list)
    lost_corrections: list = field(default_factory=list)
    ruinous_models: list = field(default_factory=list)

    @property
    def problems(self):
        kinds = ("ruinous_models", "lost_corrections", "lost", "wrong")
        return [f"{kind}: {what}" for kind in kinds for what in getattr(self, kind)]


def unreadable_batch(source):
    """Its name among the inputs. Nobody can read its key."""
    return f"the batch at {source}"


class Ledger:
    def __init__(self):
        self.inputs = {}  # by id, since a topic that is made anew uses the same sources again
        self.labels = {}  # each text's latest true label; None where it was withdrawn
        self.false_labels = {}  # by text
        self.rules = [None]  # the label that each set of rules gave, in turn; None for no rules
        self.models = {}  # each version that was allowed to be live, examined

    def audit(self, results, reviews, dead_letters, examples, set_aside):
        """From the messages of those three topics, and the training set's (text, label) pairs."""
        audit = Audit(len(self.inputs), len(self.labels), len(self.models))
        decode, outcomes, flagged, corrected = msgspec.json.Decoder(Result).decode, Counter(), {}, set()
        for message in results:
            result = decode(message.value())
            is_correction = "streamclf.correction" in dict(message.headers() or ())
            if not self._is_right(result, message.key().decode(), is_correction):
                audit.wrong.append(f"{result} answers {self.inputs.get(result.id)}")
            elif is_correction:
                corrected.add(result.id)
            else:
                # When brokers die, the sender itself may write a document twice, and hear only of one copy.
                outcomes[copy := (result.id, result.source)] += 1
                # A repeat may come from another model, so only a flag on every answer promises a review.
                flagged[copy] = flagged.get(copy, True) and result.review
        for message in dead_letters:
            headers = {name: value.decode() for name, value in message.headers()}
            source = headers["streamclf.source"]
            name = message.key().decode() if message.key() else unreadable_batch(source)
            if (entry := self.inputs.get(name)) and entry.reason == headers["streamclf.reason"]:
                outcomes[name, source] += 1
            else:
                audit.wrong.append(f"the dead letter {headers} answers {entry}")
        reviewed = {(review.id, review.source) for review in (decode(m.value()) for m in reviews)}

        audit.repeats = outcomes.total() - len(outcomes)
        for name, entry in self.inputs.items():
            if (name, entry.source) not in outcomes:
                audit.lost.append(f"{name}, {entry}")
            if entry.corrected and name not in corrected:
                audit.lost_corrections.append(f"the result that corrects {name}")
        audit.lost += [f"the review of {at}" for at, flag in flagged.items() if flag and at not in reviewed]
        audit.lost_corrections += self._lost_labels(dict(examples), dict(set_aside))
        audit.ruinous_models += [
            f"{version} is {model.accuracy:.0%} right"
            for version, model in self.models.items()
            if model.accuracy < RUINED_BELOW
        ]
        return audit

    def _is_right(self, result, key, is_correction):
        entry = self.inputs.get(key)
        if not entry or entry.reason or result.id != key:
            return False
        if is_correction or result.by == "human":
            return entry.corrected and (result.by, result.label) == ("human", entry.label)
        if result.model not in self.models:
            return False
        ruled = [None] if entry.rules_from is None else self.rules[entry.rules_from :]
        if result.by == "rule":
            return result.label in ruled
        # Even a sound model errs now and then, and a worker must say what its model says.
        return None in ruled and (
            entry.label in (None, result.label)
            or result.label == self.models[result.model].answer(entry.text)
        )

    def _lost_labels(self, counting, set_aside):
        """A true label must count. A false one may be set aside, but stays there for a person to judge."""
        for text in self.labels.keys() | counting.keys() | self.false_labels.keys():
            given, kept = self.labels.get(text), counting.get(text)
            if text in self.false_labels:
                given, kept = self.false_labels[text], kept or set_aside.get(text)
            if given != kept:
                yield f"the label {given} of {text}, which is {kept}"
