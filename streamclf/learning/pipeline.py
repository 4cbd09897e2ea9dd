"""Training: count, then select, weigh and learn, once for each fold and once on everything."""

from collections.abc import Callable, Iterable
from itertools import count
from typing import NamedTuple

import numpy as np

from streamclf.errors import TrainingError
from streamclf.learning.calibration import calibrate
from streamclf.learning.centroids import BoostedCentroid, Centroid, Concentration
from streamclf.learning.counting import Counter, Counts
from streamclf.learning.examples import Examples, read_examples
from streamclf.learning.forest import GrownForest, RandomForest
from streamclf.learning.learners import DefaultLearner, NearestNeighbours
from streamclf.learning.linear import Linear
from streamclf.learning.recipes import Recipe, RecipeLike, load_recipe
from streamclf.learning.selectors import DefaultSelector, Frequency
from streamclf.learning.tfidf import TfIdf
from streamclf.learning.weighting import Weighting
from streamclf.model import Model
from streamclf.model.file import Header, encode
from streamclf.model.neighbours import Neighbours
from streamclf.model.tokenizer import load_tokenizer
from streamclf.text.folding import Array, current_folding

Progress = Callable[[float, float | None], None]
Tick = Callable[[], None]

FOLDS = 3
ENOUGH_HELD_OUT = 20_000
# Other learners run only the folds that a temperature needs, and score no more than ENOUGH_HELD_OUT.
FEW_HELD_OUT = 700
MOST_WEIGHTS = 400_000_000  # terms x classes
# A text's cosines are all large or all small, which one temperature cannot follow. Divided by this power
# of the best, they were calibrated to about 0.02 in cross-validation; otherwise to as much as 0.10.
RELATIVE: dict[type, float] = {
    Centroid: 0.75,
    BoostedCentroid: 0.75,
    Concentration: 0.75,
    NearestNeighbours: 0.6,
}
NO_ANSWER, NOT_SCORED = -1, -2


class Fit(NamedTuple):
    """`held_out[i]` is what a model that never saw example i answered: an index into `model.labels`,
    NO_ANSWER or NOT_SCORED."""

    model: Model
    held_out: Array


class _Trained(NamedTuple):
    columns: Array
    weighting: Weighting
    learned: Linear | Neighbours | GrownForest


class _HeldOut(NamedTuple):
    """Some examples, their scores by models that never saw them, and their shares of known features."""

    scored: Array
    scores: Array
    known: Array


def _train(recipe: Recipe, counts: Counts, targets: Array, classes: int, tick: Tick) -> _Trained | None:
    """None if the selector keeps no term."""
    columns = recipe.selector(counts, targets, classes)
    if not len(columns):
        return None
    if len(columns) * classes > MOST_WEIGHTS:
        raise TrainingError(
            f"{len(columns):,} terms for {classes:,} labels are too many; "
            f"have the recipe's selector keep at most {MOST_WEIGHTS // classes:,}"
        )
    counts = counts.columns(columns)
    weighting = recipe.weighting(counts, targets, classes)
    vectors = weighting.apply(counts)
    del counts
    return _Trained(columns, weighting, recipe.learner(vectors, targets, classes, tick))


def _known(counts: Counts) -> Array:
    return np.asarray(counts.known() / np.maximum(counts.totals, 1))


def _by_folds(recipe: Recipe, examples: Examples, folds: int, tick: Tick) -> _HeldOut:
    counts, targets, classes = examples.counts, examples.targets, len(examples.labels)
    # By the text's hash, so that repeats share a fold and an example stays in its fold as the corpus grows.
    fold_of = examples.hashes % np.uint64(FOLDS)
    scored = np.flatnonzero(fold_of < folds)
    if not isinstance(recipe.learner, DefaultLearner):
        scored = scored[:: len(scored) // ENOUGH_HELD_OUT + 1]
    scores, known = np.zeros((len(scored), classes), np.float32), np.zeros(len(scored))
    for fold in range(folds):
        rest, held = np.flatnonzero(fold_of != fold), fold_of[scored] == fold
        if not held.any() or not counts.totals[rest].any():
            continue
        if trained := _train(recipe, counts.rows(rest), targets[rest], classes, tick):
            unseen = counts.rows(scored[held]).columns(trained.columns)
            scores[held], known[held] = (
                trained.learned.scores(trained.weighting.apply(unseen)),
                _known(unseen),
            )
    return _HeldOut(scored, scores, known)


def _out_of_bag(recipe: Recipe, examples: Examples) -> Array | None:
    """The examples that a forest can score with the trees that never saw them, which saves growing another.

    None if that would be unfair or too few: labels must not have chosen or weighed the terms, and a tree
    may have seen a repeat of a text.
    """
    blind = isinstance(recipe.selector, Frequency | DefaultSelector) and isinstance(recipe.weighting, TfIdf)
    if not (blind and isinstance(recipe.learner, RandomForest) and recipe.learner.trees >= 50):
        return None
    _, first, repeats = np.unique(examples.hashes, return_index=True, return_counts=True)
    once = np.sort(first[repeats == 1])
    return once if 2 * len(once) > len(examples.hashes) else None


def fit(
    texts: Iterable[str],
    labels: Iterable[str],
    recipe: RecipeLike = "default",
    *,
    precision: float = 0.95,
    progress: Progress | None = None,
) -> Fit:
    """Train a model, and keep the held-out answers that calibrated it.

    `progress(done, total)` counts examples, with no total, while they are read, and then steps of training.
    """
    if not 0 < precision <= 1:
        raise TrainingError(f"precision must be above 0 and at most 1, such as 0.95, not {precision}")
    report = progress or (lambda done, total: None)
    recipe, folding = load_recipe(recipe), current_folding()
    features = recipe.tokenizer.features()
    tokenizer = recipe.parts()["tokenizer"]["name"] if features.cut else "units"
    prepare = load_tokenizer(tokenizer, recipe.carried, folding) if features.cut else list
    examples = read_examples(texts, labels, Counter(folding, features), prepare, lambda n: report(n, None))
    counts, targets, classes = examples.counts, examples.targets, len(examples.labels)

    bagged = _out_of_bag(recipe, examples)
    enough = ENOUGH_HELD_OUT if isinstance(recipe.learner, DefaultLearner) else FEW_HELD_OUT
    folds = min(FOLDS, -(-FOLDS * enough // len(targets))) if bagged is None else 0
    steps, total = count(1), (folds + 1) * classes

    def tick() -> None:
        report(min(next(steps), total), total)

    scored, scores, known = _by_folds(recipe, examples, folds, tick)
    if not (trained := _train(recipe, counts, targets, classes, tick)):
        raise TrainingError(
            f"the recipe {recipe.name} keeps no term of these {len(targets):,} examples; "
            "add examples, or loosen its selector"
        )
    columns, weighting, learned = trained
    if bagged is not None and isinstance(learned, GrownForest):
        # A term that is in one document would be unknown to a model that never saw it.
        shared = columns[counts.frequencies()[columns] > 1]
        scored, scores, known = bagged, learned.out_of_bag[bagged], _known(counts.columns(shared))[bagged]
    reject = recipe.learner.reject if isinstance(recipe.learner, Concentration) else None
    if reject is not None:
        known[scores.max(axis=1) < reject] = 0
    held_out = np.full(len(targets), NOT_SCORED, np.int32)
    held_out[scored] = np.where(known > 0, scores.argmax(axis=1), NO_ANSWER)

    header = Header(
        recipe=recipe.name,
        labels=examples.labels,
        examples=len(targets),
        tokenizer=tokenizer,
        features=features,
        tf=weighting.tf,
        normalise=weighting.normalise,
        unknown_weight=weighting.unknown,
        scorer="linear" if isinstance(learned, Linear) else learned.name,
        reject=reject,
        calibration=calibrate(
            scores, known, targets[scored], precision, RELATIVE.get(type(recipe.learner), 0.0)
        ),
    )
    terms = {"keys": examples.keys[columns], "term_weights": weighting.terms.astype(np.float32)}
    model = Model(
        encode(header, folding._asdict() | recipe.carried | terms | learned.arrays() | examples.memory())
    )
    report(total, total)
    return Fit(model, held_out)


def train(
    texts: Iterable[str],
    labels: Iterable[str],
    recipe: RecipeLike = "default",
    *,
    precision: float = 0.95,
    progress: Progress | None = None,
) -> Model:
    """Train a model. Of the answers not flagged for review, the share `precision` should be right."""
    return fit(texts, labels, recipe, precision=precision, progress=progress).model
