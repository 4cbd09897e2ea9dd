"""`audit`: the examples whose labels are most likely to be wrong."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np

from streamclf.learning.dataset import Progress, dataset_for, unheard
from streamclf.learning.lessons import LEFT_OUT, Lessons
from streamclf.learning.recipes.loader import load_recipe

# Each round splits the examples anew, and learns without those that the rounds before found most suspect.
ROUND_FOLDS = (5, 11)
DISTRUSTED = 0.3  # of the suspects


@dataclass(frozen=True)
class Suspect:
    """`score` is how far the given label trails the best and the mean one, by models that never saw it."""

    index: int
    text: str
    label: str
    suggested: str
    score: float


def audit(texts: Iterable[str], labels: Iterable[str], *, progress: Progress | None = None) -> list[Suspect]:
    """The examples for which the other examples suggest another label, most suspect first."""
    recipe, report = load_recipe("default"), progress or unheard
    kept = texts if isinstance(texts, str | bytes) else list(texts)
    dataset = dataset_for(recipe, kept, labels, report)
    rows, taught = np.arange(len(kept)), dataset.targets
    steps, total = count(1), sum(ROUND_FOLDS) * len(dataset.labels)
    scores = np.zeros((len(rows), len(dataset.labels)), np.float32)
    for number in ROUND_FOLDS:
        folds = (dataset.families % np.uint64(number)).astype(np.int32)
        runs = np.where(folds == np.arange(number)[:, None], LEFT_OUT, taught).astype(np.int32)
        lessons = Lessons.of(dataset)._replace(targets=runs)
        found, known = lessons.out_of_fold(recipe, rows, folds, lambda: report(next(steps), total))
        scores += found * (known > 0)[:, None] / len(ROUND_FOLDS)
        # The mean tells a label that is far off from one that is only the runner-up.
        own, best = scores[rows, dataset.targets], scores.max(axis=1)
        gaps, doubted = (best + scores.mean(axis=1)) / 2 - own, np.flatnonzero(own < best)
        order = doubted[np.argsort(-gaps[doubted], kind="stable")]
        taught = np.where(np.isin(rows, order[: int(DISTRUSTED * len(order))]), LEFT_OUT, dataset.targets)
    names = dataset.labels
    return [
        Suspect(i, kept[i], names[dataset.targets[i]], names[scores[i].argmax()], float(gaps[i]))
        for i in order.tolist()
    ]
