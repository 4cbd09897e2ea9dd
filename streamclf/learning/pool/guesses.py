"""Guessed labels for a pool, and how they join examples that may have changed since."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.learning.counting import Counts, stacked
from streamclf.learning.dataset import Dataset
from streamclf.learning.lessons import LEFT_OUT, WHOLE, Lessons
from streamclf.learning.recipes.loader import Recipe

EXAMPLE_WEIGHT, GUESS_WEIGHT = 1.5, 0.5
# Beside more examples than this, guesses weigh less. They add little then, and wrong ones are confident.
MANY_EXAMPLES, LEAST_GUESS_WEIGHT = 2000, 0.15
FEW_EXAMPLES = 10  # of one label


@dataclass(frozen=True, eq=False)
class Guesses:
    """Rows to learn from beside the examples: first the labels' descriptions, then texts of the pool.

    Each fold has guesses of its own, made without that fold's labels. Otherwise an example's label would
    come back through its neighbours in the pool, and flatter its held-out score.
    """

    counts: Counts
    keys: Array
    hashes: Array
    targets: Array  # runs x rows: an index into `labels`, one more for unfamiliar, or LEFT_OUT
    descriptions: int  # rows
    labels: tuple[str, ...]  # the answers of the dataset that they were made from
    example_hashes: Array
    example_targets: Array
    style: Array  # keys that only mark a text as the pool's, and so would seem to mark it as unfamiliar

    def __len__(self) -> int:
        return len(self.hashes)

    @cached_property
    def fingerprint(self) -> str:
        parts = self.hashes, self.targets, self.example_hashes, self.example_targets
        return hashlib.sha256(
            b"".join([repr(self.labels).encode(), *map(np.ndarray.tobytes, parts)])
        ).hexdigest()


def has_outgrown(then: Any, now: Any) -> Any:
    """Whether a label has so many more examples that guesses made with the earlier ones would deny it."""
    return now > 2 * then + FEW_EXAMPLES / 2


def _successors(guesses: Guesses, dataset: Dataset) -> Array:
    """What each guessed label is now: that of most of its examples, which follows a rename or a merge."""
    numbers = {label: k for k, label in enumerate(dataset.answers)}
    found = np.array([numbers.get(label, LEFT_OUT) for label in guesses.labels])
    _, then, now = np.intersect1d(guesses.example_hashes, dataset.hashes, return_indices=True)
    moves = np.zeros((len(guesses.labels), len(dataset.answers)), np.int32)
    np.add.at(moves, (guesses.example_targets[then], dataset.targets[now]), 1)
    sizes = np.bincount(guesses.example_targets, minlength=len(found))
    return np.where(2 * moves.max(axis=1) > sizes, moves.argmax(axis=1), found)


def _yielding(guessed: Array, scores: Array, grown: Array) -> Array:
    """The guesses, but for the texts that these scores give to a grown label, and as many near misses."""
    gaps = scores.max(axis=1) - scores[:, grown].max(axis=1)
    guessed[np.argsort(gaps, kind="stable")[: 2 * np.count_nonzero(gaps == 0)]] = LEFT_OUT
    return np.where(gaps == 0, scores.argmax(axis=1), guessed)


def lessons_with(recipe: Recipe, dataset: Dataset, guesses: Guesses) -> Lessons:
    plain, labels, examples = Lessons.of(dataset), len(dataset.answers), len(dataset.targets)
    successors = _successors(guesses, dataset)
    # Unfamiliar is the place after the labels, and LEFT_OUT indexes the last.
    targets = np.append(successors, [labels, LEFT_OUT]).astype(np.int32)[guesses.targets]
    of_pool = np.arange(len(guesses)) >= guesses.descriptions
    open_to_guess = of_pool & ~np.isin(guesses.hashes, dataset.hashes)
    targets[:, of_pool & ~open_to_guess] = LEFT_OUT
    if (targets == LEFT_OUT).all():
        return plain
    counts, keys = stacked((dataset.counts, dataset.keys), (guesses.counts, guesses.keys))
    # Nothing but guesses teaches unfamiliar subjects, or a label with few examples.
    sizes = np.bincount(dataset.targets, minlength=labels + 1)
    faded = np.clip(GUESS_WEIGHT * MANY_EXAMPLES / max(examples, 1), LEAST_GUESS_WEIGHT, GUESS_WEIGHT)
    guess_weights = np.append(np.where(sizes < FEW_EXAMPLES, GUESS_WEIGHT, faded), faded)[targets[WHOLE]]
    weights = np.append(np.full(examples, EXAMPLE_WEIGHT), np.where(of_pool, guess_weights, EXAMPLE_WEIGHT))

    # A label that is new, or has mostly new examples, would drown in what its texts were guessed to be.
    earlier = successors[guesses.example_targets]
    grown = sizes[:labels] > 2 * np.bincount(earlier + 1, minlength=labels + 1)[1:]
    if plain.members is not None:
        # In a set, every guess denies that label, so all of them wait to be made again.
        then = np.bincount(earlier + 1, minlength=labels + 1)[1:] @ plain.members
        if has_outgrown(then, dataset.sizes()).any():
            targets[:, of_pool] = LEFT_OUT
    elif grown.any() and open_to_guess.any():
        alone = Lessons(
            counts, keys, np.hstack([plain.targets, np.where(of_pool, LEFT_OUT, targets)]), weights, labels
        )
        rows = np.flatnonzero(open_to_guess)
        pool = counts.rows(examples + rows)
        for run in range(WHOLE + 1):
            if trained := alone.run(recipe, run):
                targets[run, rows] = _yielding(targets[run, rows], trained.scores(pool)[0], grown)

    strange, members = bool((targets[WHOLE] == labels).any()), plain.members
    targets[targets >= labels + strange] = LEFT_OUT
    if strange and members is not None:
        members = np.pad(members, (0, 1))
        members[-1, -1] = True
    guessed = int((targets[WHOLE, of_pool] != LEFT_OUT).sum())
    return Lessons(
        counts,
        keys,
        np.hstack([plain.targets, targets]),
        weights,
        len(dataset.labels) + strange,
        guessed,
        np.isin(keys, guesses.style),
        members,
    )
