"""What Kafka acknowledged, and the audit of what became of it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec


class Entry(NamedTuple):
    id: str
    reason: str | None  # that of the dead letter which it must become; None where it must get a result
    corrected: bool = False


class Result(msgspec.Struct, gc=False):
    id: str
    source: str
    by: str
    review: bool


@dataclass
class SpotCheck:
    inputs: int
    corrections: int
    repeats: int = 0
    lost: list = field(default_factory=list)
    wrong: list = field(default_factory=list)

    @property
    def problems(self):
        return [f"lost: {what}" for what in self.lost] + [f"wrong: {what}" for what in self.wrong]


class Ledger:
    def __init__(self):
        self.inputs = {}  # by source
        self.labels = {}  # each text's latest label; None where it was withdrawn

    def audit(self, results, reviews, dead_letters, examples):
        """From the messages of those three topics, and the training set as (text, label) pairs."""
        audit, outcomes = SpotCheck(len(self.inputs), len(self.labels)), Counter()
        decode, first_by, flagged = msgspec.json.Decoder(Result).decode, {}, {}
        # When brokers die, the sender itself may write a document twice, and hear only of the second copy.
        by_id = {entry.id.encode(): entry for entry in self.inputs.values()}
        for message in results:
            result = decode(message.value())
            entry = self.inputs.get(result.source) or by_id.get(message.key())
            if not entry or entry.reason or not (entry.id == result.id == message.key().decode()):
                audit.wrong.append(f"{result} answers {entry}")
            elif "streamclf.correction" not in dict(message.headers() or ()):
                outcomes[result.source] += 1
                # Once a person has labelled a text, a later model rightly answers it `by` them.
                if first_by.setdefault(result.source, result.by) != result.by and not entry.corrected:
                    audit.wrong.append(f"{result} repeats one by {first_by[result.source]}")
                # A repeat may come from another model, so only a flag on every copy promises a review.
                flagged[result.source] = flagged.get(result.source, True) and result.review
        for message in dead_letters:
            headers = {name: value.decode() for name, value in message.headers()}
            source = headers["streamclf.source"]
            entry = self.inputs.get(source) or by_id.get(message.key())
            if entry and entry.reason == headers["streamclf.reason"]:
                outcomes[source] += 1
            else:
                audit.wrong.append(f"the dead letter {headers} answers {entry}")
        reviewed = {decode(message.value()).source for message in reviews}

        audit.repeats = outcomes.total() - len(outcomes)
        audit.lost += [
            f"{source}, {entry}" for source, entry in self.inputs.items() if source not in outcomes
        ]
        audit.lost += [f"the review of {s}" for s, flag in flagged.items() if flag and s not in reviewed]
        learned = dict(examples)
        for text in self.labels.keys() | learned.keys():
            if learned.get(text) != self.labels.get(text):
                audit.lost.append(
                    f"the label {self.labels.get(text)} of {text}, which is {learned.get(text)}"
                )
        return audit
