"""How many examples feedback may withdraw before a person has to agree.

A withdrawal deletes its text, so the gate would have no baseline left to judge it by, and nothing to bring
back. So withdrawals are counted instead, over any span of time, and those past an allowance are set aside.
"""

from collections import Counter
from collections.abc import Iterable

from streamclf.corpus.label_sets import WITHDRAWN, members
from streamclf.kafka.table import WritableTable
from streamclf.topology.examples import Example, Opinion, matches
from streamclf.topology.messages import Relabel, Settle
from streamclf.topology.trainer import state

ALWAYS_ALLOWED = 10
ALLOWED_SHARE = 0.1  # of all the examples, and of each label's
UNDO_SECONDS = 24 * 3600
TOO_MANY = (
    "feedback has withdrawn a tenth of the examples, or of one label's, and more could ruin the model. "
    "`streamclf feedback accept` deletes these examples too, and `streamclf feedback retract --set-aside` "
    "keeps them"
)
_ALL = ""  # in place of a label


def is_undo(example: Example, annotator: str | None, time: float) -> bool:
    """Whether an annotator takes back what they alone have just said."""
    return annotator is not None and all(
        o.annotator == annotator and not o.corpus and time - o.time < UNDO_SECONDS for o in example.opinions
    )


def accepts_withdrawal(command: Relabel | Settle, example: Example) -> bool:
    return command.command == "accept" and any(
        opinion.label == WITHDRAWN and matches(opinion, command) for opinion in example.opinions
    )


def held_withdrawal(annotator: str | None, time: float, serial: int) -> Opinion:
    return Opinion(WITHDRAWN, annotator, time, serial, aside=TOO_MANY)


class Allowance:
    """The counts are in the state topic, so a restart gives no new allowance."""

    def __init__(self, table: WritableTable[state.StateRecord]) -> None:
        self._table = table

    def take(self, answer: str, sizes: Counter[str], examples: int) -> bool:
        """Count an example with this answer as withdrawn, if it may be. `sizes` are the labels'."""
        left = {_ALL: examples} | {label: sizes[label] for label in members(answer)}
        gone = {label: self._gone(label) for label in left}
        spent = any(gone[label] >= ALLOWED_SHARE * (gone[label] + left[label]) for label in left)
        if spent and gone[_ALL] >= ALWAYS_ALLOWED:
            return False
        for label, count in gone.items():
            self._table.put(state.WITHDRAWN + label, state.Tally(count + 1))
        return True

    def move(self, labels: Iterable[str], to: str) -> None:
        """The counts follow a rename or a merge."""
        for label in labels:
            if label != to and (count := self._gone(label)):
                self._table.put(state.WITHDRAWN + to, state.Tally(self._gone(to) + count))
                self._table.put(state.WITHDRAWN + label, None)

    def _gone(self, label: str) -> int:
        return state.record(self._table, state.WITHDRAWN + label, state.Tally).count

    def renew(self) -> None:
        for label in state.under(self._table, state.WITHDRAWN):
            self._table.put(state.WITHDRAWN + label, None)
