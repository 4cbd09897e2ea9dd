"""`train` and `fit`: the whole way from texts to a model."""

import os
from collections.abc import Iterable

from streamclf.corpus.descriptions import LabelDescription
from streamclf.corpus.label_sets import Given
from streamclf.errors import TrainingError
from streamclf.learning.dataset import Progress, dataset_for, unheard
from streamclf.learning.pipeline import Fit, fit_dataset
from streamclf.learning.pool.guessing import guess
from streamclf.learning.pool.teacher import Teacher
from streamclf.learning.recipes.loader import RecipeLike, load_recipe
from streamclf.model import Model

__all__ = ["Fit", "fit", "train"]

TeacherLike = str | os.PathLike[str] | Teacher


def fit(
    texts: Iterable[str],
    labels: Iterable[Given],
    recipe: RecipeLike = "default",
    *,
    precision: float = 0.95,
    unlabelled: Iterable[str] | None = None,
    teacher: TeacherLike | None = None,
    descriptions: Iterable[LabelDescription] = (),
    progress: Progress | None = None,
) -> Fit:
    """Train a model, and keep the held-out answers that calibrated it.

    `progress(done, total)` counts texts, with no total, while they are read, and then steps of training.
    """
    if not 0 < precision <= 1:
        raise TrainingError(f"precision must be above 0 and at most 1, such as 0.95, not {precision}")
    if teacher is not None and unlabelled is None:
        raise TrainingError("a teacher only labels unlabelled texts, and none were given")
    recipe, report, described = load_recipe(recipe), progress or unheard, list(descriptions)
    if teacher is not None:
        teacher = teacher if isinstance(teacher, Teacher) else Teacher(teacher)
        texts = texts if isinstance(texts, str | bytes) else list(texts)
    dataset = dataset_for(recipe, texts, labels, report, [each.label for each in described])
    if teacher is not None and dataset.sets:
        raise TrainingError("a teacher helps only where each text has one label; train without it")
    guesses = None
    if unlabelled is not None or described:
        pool = () if unlabelled is None else unlabelled
        guesses = guess(recipe, dataset, pool, described, teacher=teacher, texts=texts, report=report)
    precisions = {dataset.spelling(each.label): each.precision for each in described if each.precision}
    model, held_out, _ = fit_dataset(recipe, dataset, precision, report, guesses, precisions)
    return Fit(model, held_out)


def train(
    texts: Iterable[str],
    labels: Iterable[Given],
    recipe: RecipeLike = "default",
    *,
    precision: float = 0.95,
    unlabelled: Iterable[str] | None = None,
    teacher: TeacherLike | None = None,
    descriptions: Iterable[LabelDescription] = (),
    progress: Progress | None = None,
) -> Model:
    """Train a model. Of the answers not flagged for review, the share `precision` should be right.

    An entry of `labels` may be a list. If any list has several labels or none, the model is multi-label.
    It learns from the `unlabelled` texts too where that helps, with a `teacher` to label them if one is
    named. A label that has one of the `descriptions` needs no example.
    """
    return fit(
        texts,
        labels,
        recipe,
        precision=precision,
        unlabelled=unlabelled,
        teacher=teacher,
        descriptions=descriptions,
        progress=progress,
    ).model
