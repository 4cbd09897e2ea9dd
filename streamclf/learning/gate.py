"""Whether a candidate is worse than the model that it would replace, and whose feedback made it so.

Training scores every example with a model that did not see it. The gate sets two such runs side by side
on the trusted examples, those that the live model already had, and counts answers lost and gained.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamclf.learning.evaluation import Evaluation, score
from streamclf.learning.pipeline import NOT_SCORED, Fit
from streamclf.model import Model
from streamclf.model.predictions import Predictions

NOISE = 3.0
"""Standard deviations. The gate runs thousands of times, so a loss must be this clear to count."""
SMALLEST_LOSS = 0.0025
ESTABLISHED = 10
"""A label with fewer trusted examples is new: answers that it wins from other labels are no loss."""
_KEPT_CONFUSIONS = 1000


@dataclass(frozen=True)
class Trial:
    """A model, and for each of its examples the true label and the out-of-fold answer."""

    model: Model
    keys: NDArray[np.bytes_]
    labels: NDArray[Any]
    answers: NDArray[Any]
    scored: NDArray[np.bool_]

    @classmethod
    def of(cls, result: Fit, keys: Sequence[str], labels: Sequence[str]) -> "Trial":
        # Both negative marks index a None.
        names = np.array([*result.model.labels, None, None], object)
        answers, scored = names[result.held_out], result.held_out != NOT_SCORED
        return cls(result.model, np.array(keys, np.bytes_), np.array(labels, object), answers, scored)

    def scores(self) -> Evaluation | None:
        if not self.scored.any():
            return None
        scores = score(self.labels[self.scored].tolist(), self.answers[self.scored].tolist())
        return replace(scores, confusions=scores.confusions[:_KEPT_CONFUSIONS])


class AccuracyChange(NamedTuple):
    examples: int
    change: float
    """In accuracy, as a fraction."""
    noise: float
    """The standard deviation of `change` between two equally good models."""

    @property
    def worse(self) -> bool:
        return -self.change > max(NOISE * self.noise, SMALLEST_LOSS)

    def __str__(self) -> str:
        if not self.examples:
            return "too few trusted examples to compare on"
        return (
            f"accuracy {100 * self.change:+.1f} points on {self.examples} trusted examples "
            f"(noise ±{100 * NOISE * self.noise:.1f})"
        )


def compare(baseline: Trial, candidate: Trial) -> AccuracyChange:
    """McNemar's test, with each class weighted as in the candidate's data.

    Without the weights, teaching one class a lot of good examples would count as harm to all the others.
    """
    _, old, new = np.intersect1d(baseline.keys, candidate.keys, assume_unique=True, return_indices=True)
    usable = baseline.scored[old] & candidate.scored[new] & (baseline.labels[old] == candidate.labels[new])
    old, new = old[usable], new[usable]
    established = _established(baseline) | {None}
    compared, differing, gained = Counter[str](), Counter[str](), Counter[str]()
    for label, before, after in zip(
        baseline.labels[old], baseline.answers[old], candidate.answers[new], strict=True
    ):
        if label in established and after in established:
            compared[label] += 1
            if (before == label) != (after == label):
                differing[label] += 1
                gained[label] += 1 if after == label else -1
    sizes = Counter(candidate.labels.tolist())
    total = sum(sizes[label] for label in compared)
    weights = {label: sizes[label] / total / count for label, count in compared.items()}
    return AccuracyChange(
        compared.total(),
        sum(weight * gained[label] for label, weight in weights.items()),
        math.sqrt(sum(weight**2 * differing[label] for label, weight in weights.items())),
    )


def suspect(
    baseline: Trial, answers: Predictions, labels: Sequence[str], annotators: Sequence[str | None]
) -> str | None:
    """The annotator whose new labels most contradict the trusted model's answers.

    An answer given with confidence p is contradicted by an honest label with probability 1 - p. Each
    label scores p x (contradicted - (1 - p)), so honest work sums to about nothing, however much there is.
    """
    established = _established(baseline)
    surprise: dict[str | None, float] = {}
    for label, annotator, answer, sure in zip(
        labels, annotators, answers.labels, answers.confidence.tolist(), strict=True
    ):
        excess = sure * ((answer != label) - (1 - sure)) if label in established else 0.0
        surprise[annotator] = surprise.get(annotator, 0.0) + excess
    return max(surprise, key=surprise.__getitem__)


def _established(trial: Trial) -> set[str | None]:
    return {label for label, count in Counter(trial.labels.tolist()).items() if count >= ESTABLISHED}
