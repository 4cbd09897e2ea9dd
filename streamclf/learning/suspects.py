"""`audit`: the examples whose labels are most likely to be wrong."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, count

import numpy as np

from streamclf.corpus.label_sets import Given
from streamclf.jit.arrays import Array
from streamclf.learning.dataset import Progress, dataset_for, unheard
from streamclf.learning.lessons import LEFT_OUT, Lessons
from streamclf.learning.recipes.loader import load_recipe

# Each round splits the examples anew, and learns without those that the rounds before found most suspect.
ROUND_FOLDS = (5, 11)
DISTRUSTED = 0.3  # of the suspects


@dataclass(frozen=True)
class Suspect:
    """`score` is how far the given label trails the best and the mean one, by models that never saw it.

    Where texts have sets of labels, `label` and `suggested` are lists, and `score` is how far the labels
    that differ are on the wrong side.
    """

    index: int
    text: str
    label: Given
    suggested: Given
    score: float


def _gaps(scores: Array, targets: Array) -> tuple[Array, Array]:
    """How suspect each example is, and those that get another answer."""
    own, best = scores[np.arange(len(targets)), targets], scores.max(axis=1)
    # The mean tells a label that is far off from one that is only the runner-up.
    return (best + scores.mean(axis=1)) / 2 - own, np.flatnonzero(own < best)


def _leads(scores: Array, given: Array) -> Array:
    """Over the score that as many labels reach as were given."""
    return np.asarray(scores - np.quantile(scores, 1 - given.mean()))


def _suggested(scores: Array, given: Array) -> Array:
    chosen = _leads(scores, given) > 0
    if given.any(axis=1).all():
        chosen[np.arange(len(scores)), scores.argmax(axis=1)] = True
    return chosen


def _set_gaps(scores: Array, given: Array) -> tuple[Array, Array]:
    leads = _leads(scores, given)
    missing, extra = (
        np.where(side, lead, 0).max(axis=1) for side, lead in ((~given, leads), (given, -leads))
    )
    return missing + extra, np.flatnonzero((_suggested(scores, given) != given).any(axis=1))


def audit(
    texts: Iterable[str], labels: Iterable[Given], *, progress: Progress | None = None
) -> list[Suspect]:
    """The examples for which the other examples suggest another label, most suspect first."""
    recipe, report = load_recipe("default"), progress or unheard
    kept = texts if isinstance(texts, str | bytes) else list(texts)
    dataset = dataset_for(recipe, kept, labels, report)
    rows, taught, members = np.arange(len(kept)), dataset.targets, dataset.members()
    steps, total = count(1), sum(ROUND_FOLDS) * len(dataset.labels)
    scores = np.zeros((len(rows), len(dataset.labels)), np.float32)
    for number in ROUND_FOLDS:
        folds = (dataset.families % np.uint64(number)).astype(np.int32)
        runs = np.where(folds == np.arange(number)[:, None], LEFT_OUT, taught).astype(np.int32)
        lessons = Lessons.of(dataset)._replace(targets=runs)
        found, known = lessons.out_of_fold(recipe, rows, folds, lambda: report(next(steps), total))
        scores += found * (known > 0)[:, None] / len(ROUND_FOLDS)
        gaps, doubted = (
            _gaps(scores, dataset.targets) if members is None else _set_gaps(scores, members[dataset.targets])
        )
        order = doubted[np.argsort(-gaps[doubted], kind="stable")]
        taught = np.where(np.isin(rows, order[: int(DISTRUSTED * len(order))]), LEFT_OUT, dataset.targets)
    names = dataset.labels
    if members is None:
        return [
            Suspect(i, kept[i], names[dataset.targets[i]], names[scores[i].argmax()], float(gaps[i]))
            for i in order.tolist()
        ]
    given, suggested = members[dataset.targets[order]], _suggested(scores, members[dataset.targets])[order]
    return [
        Suspect(i, kept[i], list(compress(names, own)), list(compress(names, other)), float(gaps[i]))
        for i, own, other in zip(order.tolist(), given, suggested, strict=True)
    ]
