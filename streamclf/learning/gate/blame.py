"""Finding the least feedback whose removal mends a harm.

A harm is answers that go from some labels to others. A label is a hit if it asks for one of those moves.
Honest annotators have a few hits, so the suspects are runs of an annotator's labels that are dense in hits,
and training without them decides.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.learning.gate.harms import Answers, Move, disputes, move_of

_HONEST_RATE, _HARMFUL_RATES = 0.03, (0.2, 0.5, 0.9)
_LEAST_HITS = 8
_MAIN_SHARE = 0.8
_PAUSE_SECONDS, _NEAR = 0.25, 15
_TRIED_ALONE = 4


class NewLabels(NamedTuple):
    """Feedback in the order in which it came, with what the baseline says of each text."""

    labels: Array
    answers: Array
    sure: Array
    emphatic: Array
    ranks: Array
    annotators: Array
    times: Array

    def disputes(self, rows: Array) -> list[Counter[Move]]:
        return disputes(Answers(self.answers, self.sure).at(rows), self.labels[rows], self.emphatic[rows])

    def moves(self, rows: Array) -> list[Move]:
        return list(map(move_of, self.answers[rows].tolist(), self.labels[rows].tolist()))

    def by_annotator(self) -> list[Array]:
        rows: dict[str | None, list[int]] = {}
        for row, annotator in enumerate(self.annotators.tolist()):
            rows.setdefault(annotator, []).append(row)
        return list(map(np.array, rows.values()))

    def hits(self, rows: Array, moves: set[Move]) -> Array:
        return np.fromiter(map(moves.__contains__, self.moves(rows)), np.bool_, len(rows))


def _main(counts: Mapping[Move, int]) -> set[Move]:
    found, left = set(), _MAIN_SHARE * sum(counts.values())
    for move, count in Counter(counts).most_common():
        if left > 0:
            found.add(move)
        left -= count
    return found


def _densest(hits: Array) -> tuple[int, int]:
    """The run that a higher rate of hits explains best: a scan by likelihood ratio."""
    best = (0.0, 0, 0)
    for rate in _HARMFUL_RATES:
        ratios = np.log(np.where(hits, rate / _HONEST_RATE, (1 - rate) / (1 - _HONEST_RATE)))
        sums = np.append(0, np.cumsum(ratios))
        end = int(np.argmax(sums - np.minimum.accumulate(sums)))
        start = int(np.argmin(sums[: end + 1]))
        best = max(best, (float(sums[end] - sums[start]), start, end))
    return best[1:]


def _runs(hits: Array, times: Array) -> Array:
    """Which labels lie in dense runs. A run that ends near a pause takes in the rest of its sitting."""
    pauses = np.concatenate([[0], np.flatnonzero(np.abs(np.diff(times)) > _PAUSE_SECONDS) + 1, [len(hits)]])
    inside, left = np.zeros(len(hits), np.bool_), [(0, len(hits))]
    while left:
        low, high = left.pop()
        start, end = (low + edge for edge in _densest(hits[low:high]))
        if hits[start:end].sum() >= _LEAST_HITS:
            first, last = (
                pauses[np.searchsorted(pauses, start, "right") - 1],
                pauses[np.searchsorted(pauses, end)],
            )
            inside[first if start - first < _NEAR else start : last if last - end < _NEAR else end] = True
            left += [(low, start), (end, high)]
    return inside


def blame(feedback: NewLabels, harms: Iterable[Mapping[Move, int]], mends: Callable[[Array], bool]) -> Array:
    """The rows to set aside. `mends` trains without some rows; without them all, there is no harm."""
    tried = set()
    for harm in harms:
        for rows in _suspects(feedback, _main(harm)):
            if len(rows) and rows.tobytes() not in tried and mends(rows):
                return rows
            tried.add(rows.tobytes())
    against = np.flatnonzero(feedback.labels != feedback.answers)
    return against if len(against) and mends(against) else np.arange(len(feedback.labels))


def _suspects(feedback: NewLabels, moves: set[Move]) -> Iterator[Array]:
    """One annotator's runs, then those of several, then all of one's labels, then every hit,
    since many people may have a few each.
    """
    suspects, spread = [], []
    for rows in feedback.by_annotator():
        hits = feedback.hits(rows, moves)
        if (inside := _runs(hits, feedback.times[rows])).any():
            suspects.append((-(hits * (1 + 4 * feedback.sure[rows]))[inside].sum(), rows[inside]))
        elif hits.sum() >= _LEAST_HITS:
            spread.append(rows)
    ranked = [rows for _, rows in sorted(suspects, key=lambda suspect: suspect[0])]
    yield from ranked[:_TRIED_ALONE]
    for count in range(2, len(ranked) + 1):
        if count <= _TRIED_ALONE or count == len(ranked):
            yield np.concatenate(ranked[:count])
    yield from sorted(spread, key=lambda rows: -feedback.hits(rows, moves).sum())[:1]
    yield np.flatnonzero(feedback.hits(np.arange(len(feedback.labels)), moves))


def repeats(feedback: NewLabels, aside: Array) -> Array:
    """The rows in which annotators do again, about as often, what their feedback was set aside for."""
    found = [np.empty(0, np.int64)]
    for rows in feedback.by_annotator():
        record, rest = rows[aside[rows]], rows[~aside[rows]]
        if len(rest) and feedback.disputes(record):
            against = record[feedback.sure[record] & (feedback.answers[record] != feedback.labels[record])]
            moves = _main(Counter(feedback.moves(against)))
            run = rest[_runs(feedback.hits(rest, moves), feedback.times[rest])]
            then, now = ((feedback.hits(some, moves) & feedback.sure[some]).sum() for some in (record, run))
            if 2 * now * len(record) >= then * len(run):
                found.append(run)
    return np.concatenate(found)
