"""The pool's texts whose subjects no label covers. They become a class that flags, and never answers."""

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.learning.counting import Counts
from streamclf.learning.dataset import FOLDS
from streamclf.learning.recipes.svm import add_svms
from streamclf.learning.weighting import Weighting

FEWEST = 20  # examples, or unfamiliar texts: fewer show nothing
SUREST = 0.3  # of the texts on either side; these are taken to be of taught subjects
EXCESS = 2.5  # how many times as common in the pool as among the examples texts must be to count
DOUBT = 2.0  # standard errors
COST = 0.3
FALSE_ALARMS = 0.05  # of held-out examples


def _like_examples(counts: Counts, is_example: Array, folds: Array) -> Array:
    """Cross-fitted scores of a model that tells the examples from the pool's texts."""
    idf = np.log((len(folds) + 1) / np.maximum(counts.frequencies(), 1))
    vectors, found = Weighting(idf).apply(counts), np.zeros(len(folds))
    sides = is_example.astype(np.int32)
    costs = (np.bincount(sides).min() / np.bincount(sides))[sides] * COST
    for fold in range(FOLDS):
        rest, start = folds != fold, np.zeros((vectors.shape[1], 2), np.float32)
        learned = add_svms(start, vectors[rest], sides[rest], costs[rest], costs[rest], lambda: None)
        found[~rest] = learned.scores(vectors[~rest])[:, 1]
    return found


def find_unfamiliar(counts: Counts, is_example: Array, folds: Array, best: Array) -> Array:
    """Which rows are texts of the pool with an untaught subject: often none.

    `best` is each row's highest score by a model of the examples outside its fold.
    """
    sides, sizes = (is_example, ~is_example), np.array([is_example.sum(), (~is_example).sum()])
    if sizes.min() < FEWEST:
        return np.zeros(len(best), np.bool_)
    familiarity = np.zeros(len(best))
    surest = [side & (best >= np.quantile(best[side], 1 - SUREST)) for side in sides]
    for sign in (best, _like_examples(counts, is_example, folds)):
        # What sets even the pool's surest texts apart from the examples is its style, and no subject.
        style = min(np.median(sign[surest[1]]) - np.median(sign[surest[0]]), 0)
        familiarity += (sign - style * ~is_example) / (sign[is_example].std() + 1e-9)
    pool = np.sort(familiarity[~is_example])
    in_pool, in_examples = (
        np.arange(1, len(pool) + 1),
        np.searchsorted(np.sort(familiarity[is_example]), pool, "right"),
    )
    expected = (in_examples + DOUBT * np.sqrt(in_examples + 1)) * sizes[1] / sizes[0]
    gain = np.where(in_pool >= FEWEST, in_pool - EXCESS * expected, 0)
    return np.asarray(~is_example & (familiarity <= pool[gain.argmax()]) & (gain.max() > 0))


def unfamiliar_lift(leads: Array) -> float:
    """What to add to the class's score, given how far held-out examples' best labels lead it."""
    return float(np.quantile(leads, FALSE_ALARMS)) if len(leads) else 0.0
