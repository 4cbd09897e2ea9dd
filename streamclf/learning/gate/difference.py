"""How two models' answers to the same unlabelled texts differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamclf.corpus.label_sets import count_labels
from streamclf.learning.gate.harms import Answers, Move, PairedAnswers, judge, move_of
from streamclf.model import Model


@dataclass(frozen=True)
class Side:
    version: str
    flagged: int
    answers: dict[str, int]
    """How many texts each of its labels gets."""


@dataclass(frozen=True)
class MovedText:
    source: str | None
    text: str


@dataclass(frozen=True)
class Moved:
    """The texts that go from one answer to another. None is no answer."""

    before: str | None
    after: str | None
    count: int
    confident: int
    """Those that the first model does not flag. They come first among the examples."""
    examples: list[MovedText]


@dataclass(frozen=True)
class Difference:
    """`dataclasses.asdict` makes it JSON."""

    documents: int
    changed: int
    before: Side
    after: Side
    changes: list[Moved]
    """Commonest first."""
    warnings: list[str]
    """The gate's objections, as far as they need no true labels."""


def difference(
    first: Model, second: Model, texts: Sequence[str], sources: Sequence[str] = (), examples: int = 3
) -> Difference:
    """Each model answers as it would when live, from its memory too."""
    before, after = (
        Answers(np.array(out.answers, object), ~out.review)
        for out in (first.classify(texts), second.classify(texts))
    )
    unlabelled, new = np.empty(0, object), frozenset(second.labels) - frozenset(first.labels)
    finding = judge(PairedAnswers(before, after, unlabelled, unlabelled, new, 0))
    moves: dict[Move, list[int]] = {move: list(rows) for move, rows in finding.changes.items()}
    for row in np.flatnonzero((before.labels != after.labels) & ~before.sure).tolist():
        moves.setdefault(move_of(before.labels[row], after.labels[row]), []).append(row)
    changes = [
        Moved(
            *move,
            count=len(rows),
            confident=len(finding.changes.get(move, ())),
            examples=[MovedText(sources[row] if sources else None, texts[row]) for row in rows[:examples]],
        )
        for move, rows in sorted(moves.items(), key=lambda change: -len(change[1]))
    ]
    changed = sum(change.count for change in changes)
    return Difference(len(texts), changed, _side(first, before), _side(second, after), changes, finding.harms)


def _side(model: Model, answers: Answers) -> Side:
    counts = count_labels(answers.labels.tolist())
    return Side(model.version, int((~answers.sure).sum()), {label: counts[label] for label in model.labels})
