"""From a dataset to a model: learn once for each fold and once on everything, then calibrate."""

from collections.abc import Mapping
from itertools import count
from typing import NamedTuple, cast

import msgspec
import numpy as np

from streamclf.errors import TrainingError
from streamclf.jit.arrays import Array
from streamclf.learning.calibration import calibrate, own_thresholds
from streamclf.learning.dataset import FOLDS, Dataset, Progress, dataset_for, folds_of, unheard
from streamclf.learning.lessons import WHOLE, Lessons
from streamclf.learning.linear import Linear
from streamclf.learning.pool.guesses import Guesses, lessons_with
from streamclf.learning.pool.unfamiliar import settle_unfamiliar
from streamclf.learning.rare import importance, lifts
from streamclf.learning.recipes.forest import GrownForest
from streamclf.learning.recipes.loader import Recipe
from streamclf.model import Model
from streamclf.model.file import Additions, Header, OwnThreshold, encode
from streamclf.text.folding import current_folding

__all__ = ["NOT_SCORED", "NO_ANSWER", "Fit", "OutOfFold", "Training", "dataset_for", "fit_dataset"]

ENOUGH_HELD_OUT = 20_000
# Other learners run only the folds that a temperature needs, and score no more than ENOUGH_HELD_OUT.
FEW_HELD_OUT = 700
NO_ANSWER, NOT_SCORED = -1, -2


class Fit(NamedTuple):
    """`held_out[i]` is what a model that never saw example i answered: an index into `model.labels`,
    NO_ANSWER or NOT_SCORED."""

    model: Model
    held_out: Array


class OutOfFold(NamedTuple):
    """Some examples, and what `Model.scores` gives for them by models that never saw them."""

    scored: Array
    scores: Array
    known: Array


class Training(NamedTuple):
    """A `Fit`, with the scores behind its held-out answers."""

    model: Model
    held_out: Array
    out_of_fold: OutOfFold


def _out_of_bag(recipe: Recipe, dataset: Dataset) -> Array | None:
    """The examples that a forest can score with the trees that never saw them, which saves growing another.

    None if that would be unfair or too few: labels must not have chosen or weighed the terms, and a tree
    may have seen a near-duplicate of a text.
    """
    if recipe.selector.uses_labels or recipe.weighting.uses_labels or not recipe.learner.bags:
        return None
    _, first, repeats = np.unique(dataset.families, return_index=True, return_counts=True)
    once = np.sort(first[repeats == 1])
    return once if 2 * len(once) > len(dataset.families) else None


def to_score(recipe: Recipe, dataset: Dataset) -> tuple[Array, Array]:
    """The examples that are held out in turn, and their folds."""
    enough, folds = ENOUGH_HELD_OUT if recipe.learner.quick else FEW_HELD_OUT, folds_of(dataset.families)
    scored = np.flatnonzero(folds * len(folds) < FOLDS * enough)
    if not recipe.learner.quick:
        scored = scored[:: len(scored) // ENOUGH_HELD_OUT + 1]
    return scored, folds[scored]


def _adjust(
    scores: Array, known: Array, targets: Array, times: Array, lessons: Lessons
) -> tuple[Array, float]:
    """What to add to the biases, for rare labels and any class of unfamiliar subjects, and the clear lead
    over that class. The held-out scores are changed to match."""
    labels, answered, clear_lead = len(times), known > 0, 0.0
    lift = np.zeros(scores.shape[1], np.float32)
    lift[:labels] = lifts(scores[answered, :labels], targets[answered], times)
    scores += lift
    if scores.shape[1] > labels:
        lift[labels], clear_lead = settle_unfamiliar(
            scores, known, (lessons.targets[WHOLE] == labels).sum() / lessons.guessed
        )
    return lift, clear_lead


def fit_dataset(
    recipe: Recipe,
    dataset: Dataset,
    precision: float,
    report: Progress = unheard,
    guesses: Guesses | None = None,
    precisions: Mapping[str, float] | None = None,
) -> Training:
    """`guesses` teach, but only the dataset's rows are remembered and scored. Some labels may have
    `precisions` of their own."""
    labels, examples = dataset.labels, len(dataset.targets)
    lessons = lessons_with(recipe, dataset, guesses) if guesses else Lessons.of(dataset)
    bagged = _out_of_bag(recipe, dataset) if len(lessons.weights) == examples else None
    scored, folds = to_score(recipe, dataset)
    steps, total = count(1), (1 + (len(np.unique(folds)) if bagged is None else 0)) * lessons.classes

    def tick() -> None:
        report(min(next(steps), total), total)

    if bagged is None:
        unseen = OutOfFold(scored, *lessons.out_of_fold(recipe, scored, folds, tick))
    if not (trained := lessons.run(recipe, WHOLE, tick)):
        raise TrainingError(
            f"the recipe {recipe.name} keeps no term of these {examples:,} examples; "
            "add examples, or loosen its selector"
        )
    columns, weighting, learned = trained
    if bagged is not None:
        # A term that is in one document would be unknown to a model that never saw it.
        shared = dataset.counts.columns(columns[dataset.counts.frequencies()[columns] > 1])
        unseen = OutOfFold(
            bagged, cast(GrownForest, learned).out_of_bag[bagged], shared.known_share()[bagged]
        )
    if (reject := recipe.learner.lowest_score) is not None:
        unseen.known[unseen.scores.max(axis=1) < reject] = 0
    targets, answered = dataset.targets[unseen.scored], unseen.known > 0
    times = importance(unseen.scores[answered, : len(labels)], targets[answered])
    clear_lead = 0.0
    if recipe.learner.adjustable:
        lift, clear_lead = _adjust(unseen.scores, unseen.known, targets, times, lessons)
        learned, unseen = (
            cast(Linear, learned).lifted(lift),
            unseen._replace(scores=unseen.scores[:, : len(labels)]),
        )
    held_out = np.full(examples, NOT_SCORED, np.int32)
    held_out[unseen.scored] = np.where(answered, unseen.scores.argmax(axis=1), NO_ANSWER)

    calibration = calibrate(unseen.scores, unseen.known, targets, times, precision, recipe.learner.relative)
    wanted = {k: precisions[name] for k, name in enumerate(labels) if precisions and name in precisions}
    thresholds = own_thresholds(unseen.scores, unseen.known, targets, calibration, wanted)
    own = {labels[k]: OwnThreshold(threshold, wanted[k]) for k, threshold in thresholds.items()}
    # Nothing vouches for a label that has only been described.
    own |= {labels[k]: OwnThreshold() for k in np.setdiff1d(range(len(labels)), dataset.targets)}
    additions = Additions(guessed=lessons.guessed, clear_lead=clear_lead)
    header = Header(
        recipe=recipe.name,
        labels=labels,
        examples=examples,
        tokenizer=recipe.tokenizer_name,
        features=recipe.tokenizer.features(),
        tf=weighting.tf,
        normalise=weighting.normalise,
        unknown_weight=weighting.unknown,
        scorer=learned.name,
        reject=reject,
        calibration=msgspec.structs.replace(calibration, own=own or msgspec.UNSET),
        additions=msgspec.UNSET if additions == Additions() else additions,
    )
    terms = {"keys": lessons.keys[columns], "term_weights": weighting.terms.astype(np.float32)}
    arrays = current_folding()._asdict() | recipe.carried | terms | learned.arrays() | dataset.memory()
    model = Model(encode(header, arrays))
    report(total, total)
    return Training(model, held_out, unseen)
