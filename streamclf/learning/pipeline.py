"""Training: count, then select, weigh and learn, once for each fold and once on everything."""

from collections.abc import Callable, Iterable
from itertools import count
from typing import NamedTuple, cast

import numpy as np

from streamclf.errors import TrainingError
from streamclf.jit.arrays import Array
from streamclf.learning.calibration import calibrate
from streamclf.learning.counting import Counts, TermCounter
from streamclf.learning.dataset import Dataset, read_dataset
from streamclf.learning.linear import Linear
from streamclf.learning.rare import importance, lifts
from streamclf.learning.recipes.forest import GrownForest
from streamclf.learning.recipes.loader import Recipe, RecipeLike, load_recipe
from streamclf.learning.weighting import Weighting
from streamclf.model import Model
from streamclf.model.file import Header, encode
from streamclf.model.neighbours import Neighbours
from streamclf.model.tokenizer import load_tokenizer
from streamclf.text.folding import current_folding

Progress = Callable[[float, float | None], None]
Tick = Callable[[], None]

FOLDS = 3
ENOUGH_HELD_OUT = 20_000
# Other learners run only the folds that a temperature needs, and score no more than ENOUGH_HELD_OUT.
FEW_HELD_OUT = 700
MOST_WEIGHTS = 400_000_000  # terms x classes
NO_ANSWER, NOT_SCORED = -1, -2


class Fit(NamedTuple):
    """`held_out[i]` is what a model that never saw example i answered: an index into `model.labels`,
    NO_ANSWER or NOT_SCORED."""

    model: Model
    held_out: Array


class Training(NamedTuple):
    """A `Fit`, with the scores behind its held-out answers."""

    model: Model
    held_out: Array
    out_of_fold: "OutOfFold"


class _Trained(NamedTuple):
    columns: Array
    weighting: Weighting
    learned: Linear | Neighbours | GrownForest


class OutOfFold(NamedTuple):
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


def _by_folds(recipe: Recipe, dataset: Dataset, folds: int, tick: Tick) -> OutOfFold:
    counts, classes, people = dataset.counts, len(dataset.labels), dataset.by_people()
    # By a hash, so that near-duplicates share a fold and an example stays in its fold as the corpus grows.
    fold_of = dataset.families % np.uint64(FOLDS)
    scored = people[fold_of[people] < folds]
    if not recipe.learner.quick:
        scored = scored[:: len(scored) // ENOUGH_HELD_OUT + 1]
    scores, known = np.zeros((len(scored), classes), np.float32), np.zeros(len(scored))
    for fold in range(folds):
        rest, own = np.flatnonzero(fold_of != fold), fold_of[scored] == fold
        if not own.any() or not counts.totals[rest].any():
            continue
        if trained := _train(recipe, *dataset.weighted(rest), classes, tick):
            unseen = counts.rows(scored[own]).columns(trained.columns)
            scores[own], known[own] = trained.learned.scores(trained.weighting.apply(unseen)), _known(unseen)
    return OutOfFold(scored, scores, known)


def _out_of_bag(recipe: Recipe, dataset: Dataset) -> Array | None:
    """The examples that a forest can score with the trees that never saw them, which saves growing another.

    None if that would be unfair or too few: labels must not have chosen or weighed the terms, and a tree
    may have seen a near-duplicate of a text.
    """
    fair = not (recipe.selector.uses_labels or recipe.weighting.uses_labels) and (dataset.weights == 1).all()
    if not (fair and recipe.learner.bags):
        return None
    _, first, repeats = np.unique(dataset.families, return_index=True, return_counts=True)
    people = dataset.by_people()
    once = np.intersect1d(first[repeats == 1], people)
    return once if 2 * len(once) > len(people) else None


def _tokenizer_name(recipe: Recipe) -> str:
    return str(recipe.parts()["tokenizer"]["name"]) if recipe.tokenizer.features().cut else "units"


def _unheard(done: float, total: float | None) -> None:
    pass


def dataset_for(
    recipe: Recipe, texts: Iterable[str], labels: Iterable[str], report: Progress = _unheard
) -> Dataset:
    folding, features = current_folding(), recipe.tokenizer.features()
    prepare = load_tokenizer(_tokenizer_name(recipe), recipe.carried, folding) if features.cut else list
    return read_dataset(texts, labels, TermCounter(folding, features), prepare, lambda n: report(n, None))


def fit_dataset(recipe: Recipe, dataset: Dataset, precision: float, report: Progress = _unheard) -> Training:
    counts, targets, classes = dataset.counts, dataset.targets, len(dataset.labels)
    examples, bagged = len(dataset.by_people()), _out_of_bag(recipe, dataset)
    enough = ENOUGH_HELD_OUT if recipe.learner.quick else FEW_HELD_OUT
    folds = min(FOLDS, -(-FOLDS * enough // examples)) if bagged is None else 0
    steps, total = count(1), (folds + 1) * classes

    def tick() -> None:
        report(min(next(steps), total), total)

    scored, scores, known = _by_folds(recipe, dataset, folds, tick)
    if not (trained := _train(recipe, *dataset.weighted(np.arange(len(targets))), classes, tick)):
        raise TrainingError(
            f"the recipe {recipe.name} keeps no term of these {examples:,} examples; "
            "add examples, or loosen its selector"
        )
    columns, weighting, learned = trained
    if bagged is not None:
        # A term that is in one document would be unknown to a model that never saw it.
        shared = columns[counts.frequencies()[columns] > 1]
        scores = cast(GrownForest, learned).out_of_bag[bagged]
        scored, known = bagged, _known(counts.columns(shared))[bagged]
    if (reject := recipe.learner.lowest_score) is not None:
        known[scores.max(axis=1) < reject] = 0
    answered = known > 0
    times = importance(scores[answered], targets[scored][answered])
    if recipe.learner.lifts_rare_labels:
        lift = lifts(scores[answered], targets[scored][answered], times)
        scores, learned = scores + lift, cast(Linear, learned).lifted(lift)
    held_out = np.full(len(targets), NOT_SCORED, np.int32)
    held_out[scored] = np.where(answered, scores.argmax(axis=1), NO_ANSWER)

    header = Header(
        recipe=recipe.name,
        labels=dataset.labels,
        examples=examples,
        tokenizer=_tokenizer_name(recipe),
        features=recipe.tokenizer.features(),
        tf=weighting.tf,
        normalise=weighting.normalise,
        unknown_weight=weighting.unknown,
        scorer=learned.name,
        reject=reject,
        calibration=calibrate(scores, known, targets[scored], times, precision, recipe.learner.relative),
    )
    terms = {"keys": dataset.keys[columns], "term_weights": weighting.terms.astype(np.float32)}
    arrays = current_folding()._asdict() | recipe.carried | terms | learned.arrays() | dataset.memory()
    model = Model(encode(header, arrays))
    report(total, total)
    return Training(model, held_out, OutOfFold(scored, scores, known))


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
    recipe, report = load_recipe(recipe), progress or _unheard
    model, held_out, _ = fit_dataset(recipe, dataset_for(recipe, texts, labels, report), precision, report)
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
