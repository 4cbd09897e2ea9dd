"""Whether a candidate would give users worse answers than a baseline does.

Both answer the trusted examples, each out of fold, and a sample of the stream. Honest labels mend doubtful
answers and leave confident ones nearly alone, since few of those are wrong. So the gate looks at what
becomes of the confident answers, in all and label by label, as well as at accuracy and the flagged share.
"""

import math
from collections import Counter
from collections.abc import Iterable, Set
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from streamclf.corpus.label_sets import count_labels, joined, members
from streamclf.jit.arrays import Array

NOISE = 3.0
"""Standard deviations. The gate runs thousands of times, so a harm must be this clear to count."""
# Each limit is well above the most that honest feedback reached on the training sets of public corpora.
MOST_LOST = 0.06
MOST_CHANGED = 0.04
MOST_CHANGED_OF_A_LABEL = 0.25
MOST_TAKEN_BY_NEW_LABELS = 0.2
MOST_NEWLY_FLAGGED = 0.15
ESTABLISHED = 10
# The share of confident real mistakes that are in the surer half: of one move, and of all.
_EMPHATIC_OF_A_MOVE, _EMPHATIC_OF_ALL = 0.3, 0.36
_DOUBTFUL = 0.35  # the quantile of confidence that most real mistakes are under

Move = tuple[str, str | None]
"""From one answer to another."""


class Answers(NamedTuple):
    """One model's labels, as objects with None for no answer, and which of them it would not flag."""

    labels: Array
    sure: Array

    def at(self, rows: Array) -> "Answers":
        return Answers(self.labels[rows], self.sure[rows])


class PairedAnswers(NamedTuple):
    """The same texts answered twice. The first are trusted examples, and the rest are from the stream."""

    before: Answers
    after: Answers
    trusted: Array
    """The examples' trusted labels."""
    present: Array
    """Their labels now."""
    new: frozenset[str]
    recalled: int
    """How many of the new labels' own examples the candidate gets right, out of fold."""


class Finding(NamedTuple):
    harms: list[str]
    summary: str
    changes: dict[Move, list[int]]
    """The rows whose right or confident answer would go from one label to another, commonest first."""


@lru_cache(1 << 14)
def move_of(before: str, after: str | None) -> Move:
    """Without the labels that both have, so that one change is one move in whatever sets it is made."""
    if after is None or before is None:
        return before, after
    was, will = set(members(before)), set(members(after))
    return joined(was - will), joined(will - was)


def having(answers: Array, labels: Set[str]) -> Array:
    """Which answers have any of these labels."""
    found = {answer for answer in set(answers.tolist()) if not labels.isdisjoint(members(answer))}
    return np.fromiter(map(found.__contains__, answers), np.bool_, len(answers))


def new_labels(trusted: Counter[str], present: Counter[str]) -> frozenset[str]:
    """Those that the baseline had too little of to know their bounds, and that have grown since."""
    few = max(ESTABLISHED, float(np.median(list(trusted.values()))) / 4)
    return frozenset(label for label, count in present.items() if trusted[label] < min(few, count / 2))


def disputes(answers: Answers, labels: Array, emphatic: Array) -> list[Counter[Move]]:
    """The moves that new labels ask for, against confident answers, in a way that real mistakes do not.

    Real mistakes crowd just above the threshold. Swapped or random labels contradict the `emphatic`
    answers, the surer half of each label's confident ones, as often as the others. One count has the moves
    that do so each by itself, and another all moves, where they do so together.
    """
    against = answers.sure & (answers.labels != labels)
    asked, deep = (
        Counter(map(move_of, answers.labels[rows], labels[rows])) for rows in (against, against & emphatic)
    )
    each = Counter({move: n for move, n in asked.items() if _is_deep(deep[move], n, _EMPHATIC_OF_A_MOVE)})
    together = _is_deep(deep.total(), asked.total(), _EMPHATIC_OF_ALL)
    return [moves for moves in (each, together and asked) if moves]


def _is_deep(emphatic: int, confident: int, share: float) -> bool:
    return emphatic >= share * confident + 2 * math.sqrt(share * (1 - share) * confident) + 3


def are_corrections(contradicting: Array, ranks: Array) -> bool:
    """Whether these labels mostly contradict answers, and doubtful ones. `ranks` are quantiles of confidence.

    Corrections are the texts that the trusted examples misled the model on. So they pull against those very
    examples, whose out-of-fold accuracy falls even as the model gets better.
    """
    return bool(2 * contradicting.sum() > len(ranks) and np.median(ranks[contradicting]) < _DOUBTFUL)


def _exceeds(count: float, variance: float, total: int, limit: float) -> bool:
    return count > max(limit * total, NOISE * math.sqrt(variance))


def _clearly_over(count: int, total: int, limit: float) -> bool:
    return count > limit * total + NOISE * math.sqrt(limit * (1 - limit) * total) + 1


def judge(
    comparison: PairedAnswers,
    disputed: Iterable[Iterable[Move]] = (),
    flags: bool = True,
    corrections: bool = False,
) -> Finding:
    """Disputed labels get no benefit of the doubt: any loss beyond noise is a harm.

    `flags` says that both thresholds rest on the same evidence, so that the flagged shares can be compared.
    """
    before, after, trusted, present, new, recalled = comparison
    examples, harms = len(trusted), []
    # Users get a relabelled example's new label from the model's memory.
    given = np.concatenate(
        [np.where(present != trusted, present, after.labels[:examples]), after.labels[examples:]]
    )
    was_right, mended = before.labels[:examples] == trusted, before.labels[:examples] == present
    lost = was_right & (given[:examples] != trusted)
    gained = ~was_right & np.where(present != trusted, mended, given[:examples] == trusted)
    loss, differing = int(lost.sum() - gained.sum()), int(lost.sum() + gained.sum())
    summary = f"accuracy {-100 * loss / max(examples, 1):+.1f} points on {examples} trusted examples"
    if _exceeds(loss, differing, examples, MOST_LOST * (1 + corrections)):
        harms.append(summary)
    for moves in disputed:
        touched = [(*members(was), *members(will)) for was, will in moves]
        doubted = sorted({label for labels in touched if new.isdisjoint(labels) for label in labels})
        theirs = having(trusted, set(doubted))
        worse, better = int((lost & theirs).sum()), int((gained & theirs).sum())
        if _exceeds(worse - better, worse + better, int(theirs.sum()), MOST_LOST / 3):
            named = ", ".join(doubted) if len(doubted) < 5 else f"{len(doubted)} labels"
            harms.append(f"accuracy on {named} would fall {100 * (worse - better) / theirs.sum():.0f} points")
            break
    is_new = having(given, new)
    # A real subject gets back far more of its own examples than it takes from others.
    if (won := int((lost & is_new[:examples]).sum())) > recalled / 2 + NOISE * math.sqrt(won + ESTABLISHED):
        harms.append(
            f"a new label would take {won} right answers, and get {recalled} of its own examples right"
        )

    sure = before.sure & np.concatenate([was_right, np.ones(len(given) - examples, np.bool_)])
    changed = sure & (given != before.labels)
    taken = changed & is_new
    total, moved = int(sure.sum()), changed & ~taken
    summary += f"; {changed.sum() / max(total, 1):.1%} of {total} confident answers change"
    if _clearly_over(int(moved.sum()), total, MOST_CHANGED):
        harms.append(f"{moved.sum() / total:.0%} of the confident answers would change")
    if _clearly_over(int(taken.sum()), total, MOST_TAKEN_BY_NEW_LABELS):
        harms.append(f"a new label would take {taken.sum() / total:.0%} of the confident answers")
    sizes, moves_made = count_labels(before.labels[sure]), map(move_of, before.labels[moved], given[moved])
    for label, count in count_labels(was for was, _ in moves_made).most_common():
        if _clearly_over(count, sizes[label], MOST_CHANGED_OF_A_LABEL):
            harms.append(f"{label} would lose {count / sizes[label]:.0%} of its confident answers")
            break

    stream = slice(examples if len(given) > 2 * examples else 0, None)
    was, will = ~before.sure[stream], ~after.sure[stream]
    if flags and _exceeds(
        int(will.sum() - was.sum()), int((was != will).sum()), len(was), MOST_NEWLY_FLAGGED
    ):
        harms.append(f"the share flagged for review would rise from {was.mean():.0%} to {will.mean():.0%}")
    changed[:examples] |= lost
    changes: dict[Move, list[int]] = {}
    for row in np.flatnonzero(changed).tolist():
        changes.setdefault(move_of(before.labels[row], given[row]), []).append(row)
    return Finding(harms, summary, dict(sorted(changes.items(), key=lambda change: -len(change[1]))))
