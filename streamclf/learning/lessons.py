"""What a model and its folds' models learn from, and one run of a recipe on it."""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from streamclf.errors import TrainingError
from streamclf.jit.arrays import Array
from streamclf.learning.counting import Counts
from streamclf.learning.dataset import FOLDS, Dataset, folds_of
from streamclf.learning.linear import Linear
from streamclf.learning.recipes.forest import GrownForest
from streamclf.learning.recipes.learners import DefaultLearner
from streamclf.learning.recipes.loader import Recipe
from streamclf.learning.recipes.several import learn_sets, rarest, worth_keeping
from streamclf.learning.weighting import Weighting
from streamclf.model.neighbours import Neighbours

Tick = Callable[[], None]

WHOLE = FOLDS  # the run after the folds', which holds nothing out
LEFT_OUT = -1
MOST_WEIGHTS = 400_000_000  # terms x classes


class Learned(NamedTuple):
    columns: Array
    weighting: Weighting
    learned: Linear | Neighbours | GrownForest

    def scores(self, counts: Counts) -> tuple[Array, Array]:
        """Each text's scores, and the share of its features that are known."""
        counts = counts.columns(self.columns)
        return self.learned.scores(self.weighting.apply(counts)), counts.known_share()


def learn(
    recipe: Recipe,
    counts: Counts,
    targets: Array,
    classes: int,
    weights: Array,
    tick: Tick = lambda: None,
    muted: Array | None = None,
    members: Array | None = None,
) -> Learned | None:
    """From the rows that are not LEFT_OUT. None if they have no term that the selector keeps.

    With `members`, a target is a row of that, which marks any number of the classes.
    """
    rows = np.flatnonzero(targets != LEFT_OUT)
    if not counts.totals[rows].any():
        return None
    if not recipe.learner.adjustable:
        rows = np.repeat(rows, np.rint(weights[rows] / weights[rows].min()).astype(np.int64))
    if not np.array_equal(rows, np.arange(len(targets))):
        counts, targets, weights = counts.rows(rows), targets[rows], weights[rows]
    single = (targets, classes) if members is None else (rarest(targets, members), classes + 1)
    columns = recipe.selector(counts, *single)
    if members is not None:
        columns = worth_keeping(columns, counts)
    if not len(columns):
        return None
    if len(columns) * classes > MOST_WEIGHTS:
        raise TrainingError(
            f"{len(columns):,} terms for {classes:,} labels are too many; "
            f"have the recipe's selector keep at most {MOST_WEIGHTS // classes:,}"
        )
    counts = counts.columns(columns)
    weighting = recipe.weighting(counts, *single)
    if muted is not None:
        weighting = weighting._replace(terms=weighting.terms * ~muted[columns])
    vectors = weighting.apply(counts)
    del counts
    if members is not None:
        return Learned(columns, weighting, learn_sets(vectors, targets, members, tick, weights))
    if recipe.learner.adjustable:
        learner = cast(DefaultLearner, recipe.learner)
        return Learned(columns, weighting, learner(vectors, targets, classes, tick, weights))
    return Learned(columns, weighting, recipe.learner(vectors, targets, classes, tick))


class Lessons(NamedTuple):
    """The examples' rows come first, and any guesses follow. There is a run for each fold, and then WHOLE."""

    counts: Counts
    keys: Array
    targets: Array  # runs x rows
    weights: Array
    classes: int  # the labels, and one more if some rows are of unfamiliar subjects
    guessed: int = 0
    muted: Array | None = None  # terms that the model knows, and gives no weight
    members: Array | None = None  # targets x classes, where a target may be a set of them

    @classmethod
    def of(cls, dataset: Dataset) -> "Lessons":
        held_out = folds_of(dataset.families) == np.arange(WHOLE + 1)[:, None]
        targets = np.where(held_out, LEFT_OUT, dataset.targets).astype(np.int32)
        weights = np.ones(len(dataset.targets))
        return cls(
            dataset.counts, dataset.keys, targets, weights, len(dataset.labels), members=dataset.members()
        )

    def run(self, recipe: Recipe, number: int, tick: Tick = lambda: None) -> Learned | None:
        return learn(
            recipe,
            self.counts,
            self.targets[number],
            self.classes,
            self.weights,
            tick,
            self.muted,
            self.members,
        )

    def out_of_fold(
        self, recipe: Recipe, rows: Array, folds: Array, tick: Tick = lambda: None
    ) -> tuple[Array, Array]:
        """These rows' scores and known shares, each by the run of its fold. A share of 0 is no answer."""
        scores, known = np.zeros((len(rows), self.classes), np.float32), np.zeros(len(rows))
        for fold in np.unique(folds).tolist():
            if trained := self.run(recipe, fold, tick):
                scores[folds == fold], known[folds == fold] = trained.scores(
                    self.counts.rows(rows[folds == fold])
                )
        return scores, known
