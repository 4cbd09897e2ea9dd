"""Guessing for a pool where a text may have any number of labels."""

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.learning.dataset import FOLDS
from streamclf.learning.lessons import LEFT_OUT, WHOLE, Lessons
from streamclf.learning.pool.guesses import EXAMPLE_WEIGHT, GUESS_WEIGHT
from streamclf.learning.recipes.loader import load_recipe

SHARES = (0.6, 0.8)  # of the texts that are guessed, round by round


def _surest(scores: Array, rates: Array, members: Array, share: float) -> Array:
    """Each label goes to as many texts as its rate says. A text is LEFT_OUT unless it is among the surest,
    and its set is one that the examples have."""
    ranked = np.sort(scores, axis=0)
    cuts = ranked[
        np.minimum((len(scores) * (1 - rates)).astype(np.int64), len(scores) - 1), np.arange(len(rates))
    ]
    leads = (scores - cuts) / (scores.std(axis=0) + 1e-9)
    known = {row.tobytes(): target for target, row in enumerate(np.packbits(members, axis=1))}
    guessed = np.array(
        [known.get(row.tobytes(), LEFT_OUT) for row in np.packbits(leads > 0, axis=1)], np.int32
    )
    margins = np.abs(leads).min(axis=1)
    return np.where(margins >= np.quantile(margins, 1 - share), guessed, LEFT_OUT)


def spread_sets(lessons: Lessons, examples: int, pool: Array, parts: Array) -> Array:
    """Runs x the rows `pool` of the lessons, whose folds are `parts`."""
    recipe, members, guessed = load_recipe("default"), lessons.members, []
    assert members is not None
    weights = np.full(len(lessons.weights), EXAMPLE_WEIGHT)
    weights[pool] = GUESS_WEIGHT
    lessons = lessons._replace(weights=weights)
    for run in range(WHOLE + 1):
        taught = lessons.targets[run]
        seen = taught[:examples][taught[:examples] != LEFT_OUT]
        rates = (np.bincount(seen, minlength=len(members)) @ members + 0.5) / (len(seen) + 1)
        scores = first = lessons.out_of_fold(recipe, pool, np.full(len(pool), run))[0]
        for share in SHARES[:-1]:
            runs = np.tile(taught, (FOLDS, 1))
            runs[:, pool] = np.where(
                parts == np.arange(FOLDS)[:, None], LEFT_OUT, _surest(scores, rates, members, share)
            )
            scores = first + lessons._replace(targets=runs).out_of_fold(recipe, pool, parts)[0]
        guessed.append(_surest(scores, rates, members, SHARES[-1]))
    return np.array(guessed)
