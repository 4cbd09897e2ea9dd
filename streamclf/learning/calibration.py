"""From out-of-fold scores to probabilities, and to the threshold under which a person should look."""

import numpy as np

from streamclf.model.file import Calibration
from streamclf.model.kernels import answer_each
from streamclf.model.predictions import Predictions
from streamclf.text.folding import Array

MOST_EXAMPLES = 30_000
LOWEST_THRESHOLD = 0.6  # however good the model, a toss-up is worth a look
MOST_FAMILIAR = 0.7  # however alike the examples, a few new words do not make a text strange
_SHARPNESS = (-1.5, 5.0)  # the range of its logarithm, for scores with a spread of 1


def _familiar(known: Array) -> float:
    """A share of known features that hardly any real text falls under, and that nonsense does."""
    rare, low, median = np.quantile(known, [0.005, 0.05, 0.5])
    # Some junk among the examples would pull the first quantile down to nothing.
    return float(min(max(0.95 * rare, min(median / 2, low)), MOST_FAMILIAR))


def _answers(scores: Array, known: Array, sharpness: float, familiar: float, relative: float) -> Predictions:
    out = Predictions((), len(scores))
    answer_each(scores, known, (sharpness, familiar, 0.0, relative), out.top, out.top_scores, out.review)
    return out


def _threshold(confidence: Array, right: Array, precision: float) -> float:
    """The lowest confidence from which on enough answers are right.

    One more mistake is assumed than was seen, so a handful of examples prove nothing; then the
    confidence itself must reach the precision.
    """
    order = np.argsort(-confidence, kind="stable")
    enough = np.flatnonzero(np.cumsum(right[order]) / np.arange(2, len(order) + 2) >= precision)
    if not len(enough):
        return precision
    return max(float(confidence[order[enough[-1]]]), min(LOWEST_THRESHOLD, precision))


def calibrate(
    scores: Array, known: Array, targets: Array, precision: float, relative: float = 0.0
) -> Calibration:
    """`known` is the share of each held-out text's features that its model knew, and 0 for no answer."""
    answered = np.flatnonzero(known > 0)
    if not len(answered):
        return Calibration(1.0, 0.0, precision, precision)
    answered = answered[:: len(answered) // MOST_EXAMPLES + 1]
    scores, known = scores[answered].astype(np.float32), known[answered].astype(np.float64)
    right, familiar = scores.argmax(axis=1) == targets[answered], _familiar(known)
    # Bisect until the mean confidence is the accuracy. Unlike likelihood, that shrugs off wrong labels;
    # Laplace's rule keeps a faultless small corpus from claiming certainty.
    accuracy = (right.sum() + 1) / (len(right) + 2)
    low, high = np.array(_SHARPNESS) - np.log(max(scores.std(axis=1).mean(), 1e-9)) / 2
    for _ in range(12):
        middle = (low + high) / 2
        sharpness = float(np.exp(middle))
        out = _answers(scores, known, sharpness, familiar, relative)
        low, high = (middle, high) if out.confidence.mean() < accuracy else (low, middle)
    trusted = ~out.review
    return Calibration(
        sharpness,
        familiar,
        _threshold(out.confidence[trusted], right[trusted], precision),
        precision,
        relative,
    )
