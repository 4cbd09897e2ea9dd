"""Training: count, then select, weigh and learn, once for each fold and once on everything."""

from collections.abc import Callable, Iterable
from itertools import count
from typing import NamedTuple

import numpy as np

from streamclf.errors import TrainingError
from streamclf.learning.calibration import calibrate
from streamclf.learning.counting import Counter, Counts
from streamclf.learning.examples import read_examples
from streamclf.learning.linear import Linear
from streamclf.learning.recipes import Recipe, find_recipe
from streamclf.learning.weighting import Weighting
from streamclf.model import Model
from streamclf.model.file import Header, encode
from streamclf.text.folding import Array, current_folding

Progress = Callable[[float, float | None], None]

FOLDS = 3
ENOUGH_HELD_OUT = 20_000
NO_ANSWER, NOT_SCORED = -1, -2


class Fit(NamedTuple):
    """`held_out[i]` is what a model that never saw example i answered: an index into `model.labels`,
    NO_ANSWER or NOT_SCORED."""

    model: Model
    held_out: Array


class _Trained(NamedTuple):
    columns: Array
    weighting: Weighting
    learned: Linear


def _train(
    recipe: Recipe, counts: Counts, targets: Array, classes: int, tick: Callable[[], None]
) -> _Trained:
    columns = recipe.select(counts, targets, classes)
    counts = counts.columns(columns)
    weighting = recipe.weigh(counts, targets, classes)
    vectors = weighting.apply(counts)
    del counts
    return _Trained(columns, weighting, recipe.learn(vectors, targets, classes, tick))


def _score(trained: _Trained, counts: Counts) -> tuple[Array, Array]:
    """The scores, and the share of each text's features that is known."""
    counts = counts.columns(trained.columns)
    return trained.learned.scores(trained.weighting.apply(counts)), counts.known() / np.maximum(
        counts.totals, 1
    )


def fit(
    texts: Iterable[str],
    labels: Iterable[str],
    recipe: str = "default",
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
    chosen, folding = find_recipe(recipe), current_folding()
    examples = read_examples(
        texts, labels, Counter(folding, chosen.features), list, lambda n: report(n, None)
    )
    counts, targets, classes = examples.counts, examples.targets, len(examples.labels)

    # By the text's hash, so that repeats share a fold and an example stays in its fold as the corpus grows.
    fold_of = examples.hashes % np.uint64(FOLDS)
    folds = min(FOLDS, -(-FOLDS * ENOUGH_HELD_OUT // len(targets)))
    steps, total = count(1), (folds + 1) * classes

    def tick() -> None:
        report(min(next(steps), total), total)

    scored = np.flatnonzero(fold_of < folds)
    scores, known = np.zeros((len(scored), classes), np.float32), np.zeros(len(scored))
    for fold in range(folds):
        rest, held = np.flatnonzero(fold_of != fold), fold_of[scored] == fold
        if held.any() and counts.totals[rest].any():
            trained = _train(chosen, counts.rows(rest), targets[rest], classes, tick)
            scores[held], known[held] = _score(trained, counts.rows(scored[held]))
    held_out = np.full(len(targets), NOT_SCORED, np.int32)
    held_out[scored] = np.where(known > 0, scores.argmax(axis=1), NO_ANSWER)
    calibration = calibrate(scores, known, targets[scored], precision)
    del scores

    columns, weighting, learned = _train(chosen, counts, targets, classes, tick)
    header = Header(
        recipe=chosen.name,
        labels=examples.labels,
        examples=len(targets),
        features=chosen.features,
        tf=weighting.tf,
        normalise=weighting.normalise,
        unknown_weight=weighting.unknown,
        calibration=calibration,
    )
    terms = {"keys": examples.keys[columns], "term_weights": weighting.terms.astype(np.float32)}
    model = Model(encode(header, folding._asdict() | terms | learned.arrays() | examples.memory()))
    report(total, total)
    return Fit(model, held_out)


def train(
    texts: Iterable[str],
    labels: Iterable[str],
    recipe: str = "default",
    *,
    precision: float = 0.95,
    progress: Progress | None = None,
) -> Model:
    """Train a model. Of the answers not flagged for review, the share `precision` should be right."""
    return fit(texts, labels, recipe, precision=precision, progress=progress).model
