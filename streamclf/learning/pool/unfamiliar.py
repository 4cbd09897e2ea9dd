"""The pool's texts whose subjects no label covers. They become a class that flags, and never answers."""

from typing import NamedTuple

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.learning.counting import Counts
from streamclf.learning.dataset import FOLDS
from streamclf.learning.lessons import LEFT_OUT, Lessons
from streamclf.learning.pool.guesses import EXAMPLE_WEIGHT, GUESS_WEIGHT
from streamclf.learning.pool.mix import examples_mix, pool_mix
from streamclf.learning.pool.spreading import probabilities, standardised
from streamclf.learning.recipes.loader import load_recipe
from streamclf.learning.recipes.svm import add_svms
from streamclf.learning.weighting import Weighting
from streamclf.model.kernels import mark_unfamiliar

FEWEST = 20  # examples, or unfamiliar texts: fewer show nothing
COST = 0.05
SUREST = 0.3  # of the texts on either side; these are taken to be of taught subjects
APART, OTHER_STYLE = 0.5, 0.4  # standard deviations
STYLE_SHARE, STYLE_EXCESS = 0.05, 4  # a term of style is in so many texts, and so much commoner in the pool
LEVELS = np.array([0.02, 0.1, 0.3, 0.5])  # shares of the examples, under which the pool's excess is counted
DOUBT = 2.5  # standard errors
IN_DOUBT = 0.3  # times the untaught share, or the taught one if that is less
MOST_SHARE = 0.9
ROUNDS = 2
# Of held-out examples, so many are called unfamiliar: more only where untaught texts are likelier.
FALSE_ALARMS, FALSE_ALARMS_BY_ODDS = (0.04, 0.2), 0.1
DOUBTED = 0.21  # and so many more are given less confidence


class Strangers(NamedTuple):
    """Masks of the pool."""

    unfamiliar: Array
    familiar: Array  # the others are in doubt


def no_strangers(size: int) -> Strangers:
    return Strangers(np.zeros(size, np.bool_), np.ones(size, np.bool_))


def _surest(best: Array, rows: Array, taught: float = 1.0) -> Array:
    """Of these rows, only the share `taught` of which has taught subjects."""
    return np.asarray(rows[np.argsort(-best[rows], kind="stable")[: int(SUREST * taught * len(rows)) + 1]])


def style_terms(counts: Counts, examples: int, scores: Array) -> Array:
    """Which terms are the pool's manner, such as a footer: rare in the examples, yet common even in texts
    of taught subjects."""
    sure = _surest(scores.max(axis=1), np.arange(examples, len(scores)))
    usual = (counts.rows(np.arange(examples)).frequencies() + 1) / (examples + 1)
    holders = counts.rows(sure).frequencies()
    return np.asarray(
        (holders > FEWEST / 2) & (holders / len(sure) > np.maximum(STYLE_SHARE, STYLE_EXCESS * usual))
    )


def _as_in_pool(targets: Array, scores: Array) -> Array:
    """Weights that give the examples the pool's mix of labels. A burst of one label is no new subject."""
    chances, sizes = probabilities(standardised(scores)), np.bincount(targets, minlength=scores.shape[1])
    mix = pool_mix(prior := examples_mix(sizes), chances[: len(targets)], targets, chances[len(targets) :])
    weights = (mix / prior)[targets]
    return np.asarray(weights / weights.mean())


def _like_examples(counts: Counts, weights: Array, folds: Array) -> Array:
    """Cross-fitted scores of a model that tells the examples, which have `weights`, from the pool's texts."""
    idf = np.log((len(folds) + 1) / np.maximum(counts.frequencies(), 1))
    vectors, found = Weighting(idf).apply(counts), np.zeros(len(folds))
    sides = (np.arange(len(folds)) < len(weights)).astype(np.int32)
    costs = COST * (len(sides) / 2 / np.bincount(sides))[sides]
    costs[: len(weights)] *= weights
    for fold in range(FOLDS):
        rest, start = folds != fold, np.zeros((vectors.shape[1], 2), np.float32)
        learned = add_svms(start, vectors[rest], sides[rest], costs[rest], costs[rest], lambda: None)
        found[~rest] = learned.scores(vectors[~rest])[:, 1]
    return found


def _untaught_share(examples: Array, pool: Array, worth: float) -> float:
    """How much of the pool is missing from above the examples' quantiles of familiarity, if beyond doubt.

    The examples are `worth` so many independent ones.
    """
    cuts = np.quantile(examples, LEVELS)[:, None]
    under, pool_under = (examples < cuts).mean(axis=1), (pool < cuts).mean(axis=1)
    variances = (under * (1 - under) + 1 / worth) * (1 / worth + 1 / len(pool))
    clear = pool_under - under > DOUBT * np.sqrt(variances)
    return min(float(((pool_under - under) / (1 - under))[clear].max(initial=0)), MOST_SHARE)


def find_unfamiliar(counts: Counts, targets: Array, folds: Array, scores: Array) -> Strangers:
    """The rows are the examples, which have `targets`, and then the pool. Each has `scores` by a model of
    the examples outside its fold."""
    examples, labels, best = len(targets), scores.shape[1], scores.max(axis=1)
    is_example, size = np.arange(len(folds)) < examples, len(folds) - examples
    if min(examples, size) < FEWEST:
        return no_strangers(size)
    mixed = _as_in_pool(targets, scores)
    drawn = np.repeat(np.arange(examples), np.diff(np.rint(np.cumsum(4 * mixed)).astype(np.int64), prepend=0))
    signs = [sign / (sign[drawn].std() + 1e-9) for sign in (best, _like_examples(counts, mixed, folds))]
    likeness, familiarity = signs[1], signs[0] + signs[1]
    share = _untaught_share(familiarity[drawn], familiarity[examples:], examples / (mixed**2).mean())

    def gaps(taught: float) -> list[float]:
        sure, pool_sure = _surest(best, drawn), _surest(best, np.arange(examples, len(folds)), taught)
        return [np.median(sign[sure]) - np.median(sign[pool_sure]) for sign in signs]

    # Where even the pool's surest texts stand apart, it is mostly untaught, or in another style, which hides
    # subjects. Only a style sets those texts apart too that score as high as the examples.
    lower, unlike = gaps(1 - share)
    if share * size < FEWEST or (max(gaps(1)) > APART and unlike - lower > OTHER_STYLE):
        return no_strangers(size)

    def divided(familiarity: Array) -> Strangers:
        low, high = np.quantile(familiarity[examples:], [share, share + IN_DOUBT * min(share, 1 - share)])
        return Strangers(familiarity[examples:] <= low, familiarity[examples:] > high)

    # An untaught subject has words of its own, so its clearest texts lead to the others.
    weights, answers = np.where(is_example, EXAMPLE_WEIGHT, GUESS_WEIGHT), scores[examples:].argmax(axis=1)
    for _ in range(ROUNDS):
        taught = np.append(targets, np.select(divided(familiarity), [labels, answers], LEFT_OUT))
        runs = np.where(folds == np.arange(FOLDS)[:, None], LEFT_OUT, taught).astype(np.int32)
        lessons = Lessons(counts, np.empty(0), runs, weights, labels + 1)
        again, _ = lessons.out_of_fold(load_recipe("default"), np.arange(len(folds)), folds)
        leads = again[:, :labels].max(axis=1) - again[:, labels]
        familiarity = leads / (leads[is_example].std() + 1e-9) + likeness / 2
    return divided(familiarity)


def settle_unfamiliar(scores: Array, known: Array, share: float, shrinking: bool) -> tuple[float, float]:
    """What to add to the last class's score, and the lead over it that is clear, by held-out examples.

    Their scores and known shares are changed as the model will change a text's. `share` is that of
    unfamiliar texts among the guesses.
    """
    labels = scores.shape[1] - 1
    leads = (scores[:, :labels].max(axis=1) - scores[:, labels])[known > 0]
    alarms = np.clip(FALSE_ALARMS_BY_ODDS * share / max(1 - share, 1e-9), *FALSE_ALARMS)
    if not len(leads):
        leads = np.zeros(1)
    lift = float(np.clip(0, *np.quantile(leads, [FALSE_ALARMS[0], alarms])))
    clear = float(np.quantile(leads, (leads < lift).mean() + DOUBTED)) if shrinking else lift
    scores[:, labels] += lift
    mark_unfamiliar(scores, known, labels, clear_lead := max(clear - lift, 1e-6))
    return lift, clear_lead
