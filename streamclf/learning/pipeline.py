"""From a dataset to a model: learn once for each fold and once on everything, then calibrate."""

from collections.abc import Mapping
from itertools import count
from typing import NamedTuple, cast

import msgspec
import numpy as np

from streamclf.errors import TrainingError
from streamclf.jit.arrays import Array
from streamclf.learning.calibration.confidence import (
    are_right,
    calibrate,
    calibrate_sets,
    own_thresholds,
    with_parents_threshold,
)
from streamclf.learning.calibration.rare import importance, lifts
from streamclf.learning.dataset import FOLDS, Dataset, Progress, dataset_for, folds_of, unheard
from streamclf.learning.lessons import WHOLE, Lessons
from streamclf.learning.linear import Linear
from streamclf.learning.pool.guesses import Guesses, lessons_with
from streamclf.learning.pool.unfamiliar import settle_unfamiliar
from streamclf.learning.recipes.forest import GrownForest
from streamclf.learning.recipes.loader import Recipe
from streamclf.model import Model
from streamclf.model.decider import Decider
from streamclf.model.file import Additions, Calibration, Header, OwnThreshold, encode
from streamclf.text.folding import current_folding

__all__ = ["NOT_SCORED", "NO_ANSWER", "Fit", "OutOfFold", "Training", "dataset_for", "fit_dataset"]

ENOUGH_HELD_OUT = 20_000
# Other learners run only the folds that a temperature needs, and score no more than ENOUGH_HELD_OUT.
FEW_HELD_OUT = 700
NO_ANSWER, NOT_SCORED = -1, -2


class Fit(NamedTuple):
    """`held_out[i]` is what a model that never saw example i answered: an index into `model.labels`,
    NO_ANSWER or NOT_SCORED. For a multi-label model it is a row of those, padded with NO_ANSWER."""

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


def _calibrated(
    recipe: Recipe, dataset: Dataset, lessons: Lessons, unseen: OutOfFold, precision: float
) -> tuple[Calibration, Array, float]:
    """With what to add to the biases, for rare labels and any class of unfamiliar subjects, and the clear
    lead over that class. The held-out scores are changed to match."""
    (scored, scores, known), labels, members = unseen, len(dataset.labels), dataset.members()
    targets, answered, clear_lead = dataset.targets[scored], known > 0, 0.0
    lift = np.zeros(scores.shape[1], np.float32)
    if members is None:
        times = importance(scores[answered, :labels], targets[answered])
        if recipe.learner.adjustable:
            lift[:labels] = lifts(scores[answered, :labels], targets[answered], times)
            scores += lift
    if scores.shape[1] > labels:
        share = (lessons.targets[WHOLE] == len(dataset.answers)).sum() / lessons.guessed
        # Scores that shrink toward nothing would add labels to a set.
        lift[labels], clear_lead = settle_unfamiliar(scores, known, share, shrinking=members is None)
    if members is None:
        calibration = calibrate(scores[:, :labels], known, targets, times, precision, recipe.learner.relative)
    else:
        calibration = calibrate_sets(scores[:, :labels], known, targets, members, precision)
    return calibration, lift, clear_lead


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
    calibration, lift, clear_lead = _calibrated(recipe, dataset, lessons, unseen, precision)
    if recipe.learner.adjustable:
        learned = cast(Linear, learned).lifted(lift)
    unseen = unseen._replace(scores=unseen.scores[:, : len(labels)])
    out = Decider(labels, calibration)(unseen.scores, unseen.known)
    answers = out.chosen() if out.multi_label else out.top[:, 0]
    held_out = np.full((examples, *answers.shape[1:]), NOT_SCORED, np.int32)
    held_out[unseen.scored] = answers

    wanted = {k: precisions[name] for k, name in enumerate(labels) if precisions and name in precisions}
    targets, members = dataset.targets[unseen.scored], dataset.members()
    right = are_right(out, targets, members)
    if members is not None:
        calibration = with_parents_threshold(calibration, labels, out, members[targets])
    thresholds = own_thresholds(out, right, wanted)
    own = {labels[k]: OwnThreshold(threshold, wanted[k]) for k, threshold in thresholds.items()}
    # Nothing vouches for a label that has only been described.
    own |= {labels[k]: OwnThreshold() for k in np.flatnonzero(dataset.sizes() == 0)}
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
    memory = dataset.memory(calibration.sets.most if calibration.sets else 0)
    terms = {"keys": lessons.keys[columns], "term_weights": weighting.terms.astype(np.float32)}
    arrays = current_folding()._asdict() | recipe.carried | terms | learned.arrays() | memory
    model = Model(encode(header, arrays))
    report(total, total)
    return Training(model, held_out, unseen)
