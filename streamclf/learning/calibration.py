"""From out-of-fold scores to probabilities, and to the threshold under which a person should look."""

import numpy as np
from msgspec.structs import replace

from streamclf.jit.arrays import Array
from streamclf.learning.noise import wrong_share
from streamclf.model.decision import decide, in_lanes
from streamclf.model.file import Calibration
from streamclf.model.predictions import Predictions

MOST_EXAMPLES = 30_000
LOWEST_THRESHOLD = 0.6  # however good the model, a toss-up is worth a look
SMALL_CORPUS = 300  # with this many examples, the lowest threshold is halfway to the precision
MOST_FAMILIAR = 0.7  # however alike the examples, a few new words do not make a text strange
_SHARPNESS = (-1.5, 5.0)  # the range of its logarithm, for scores with a spread of 1


def _familiar(known: Array) -> float:
    """A share of known features that hardly any real text falls under, and that nonsense does."""
    rare, low, median = np.quantile(known, [0.005, 0.05, 0.5])
    # Some junk among the examples would pull the first quantile down to nothing.
    return float(min(max(0.95 * rare, min(median / 2, low)), MOST_FAMILIAR))


def _threshold(confidence: Array, right: Array, precision: float, noise: float) -> float:
    """The lowest confidence from which on enough answers are right.

    Their share is taken one standard error low (Wilson's bound), so a small corpus has to show more.
    Where the examples prove nothing, the confidence itself must reach the precision.
    The share `noise` of right answers only look wrong, because their labels are.
    """
    order = np.argsort(-confidence, kind="stable")
    n, hits = np.arange(1, len(order) + 1), np.cumsum(right[order])
    proven = (hits + 0.5 - np.sqrt(hits * (n - hits) / n + 0.25)) / (n + 1)
    enough = np.flatnonzero(proven >= precision * (1 - noise))
    if not len(enough):
        return precision
    lowest = float(confidence[order[enough[-1]]])
    if enough[-1] == len(order) - 1:
        lowest = min(lowest, precision)
    # A small corpus lacks subjects that the stream will bring, which its own examples cannot show.
    floor = LOWEST_THRESHOLD + (precision - LOWEST_THRESHOLD) / (1 + len(order) / SMALL_CORPUS)
    return max(lowest, min(floor, precision))


def _sharpened(
    fitted: Calibration, scores: Array, known: Array, accuracy: float
) -> tuple[Calibration, Predictions]:
    """Bisect until the mean confidence is the accuracy. Unlike likelihood, that shrugs off wrong labels."""
    out = Predictions((), len(scores))
    low, high = np.array(_SHARPNESS) - np.log(max(fitted.spread, 1e-9)) / 2
    for _ in range(12):
        middle = (low + high) / 2
        fitted = replace(fitted, sharpness=float(np.exp(middle)))
        decide(in_lanes(scores), known, scores.shape[1], fitted.arguments(), 0, out.arguments())
        low, high = (middle, high) if out.confidence.mean() < accuracy else (low, middle)
    return fitted, out


def own_thresholds(
    scores: Array, known: Array, targets: Array, calibration: Calibration, precisions: dict[int, float]
) -> dict[int, float]:
    """For each of these labels, the confidence from which on its answers reach a precision of its own."""
    out = Predictions((), len(scores))
    decide(in_lanes(scores), known, scores.shape[1], calibration.arguments(), 0, out.arguments())
    answers = {label: (out.top[:, 0] == label) & ~out.unfamiliar for label in precisions}
    return {
        label: _threshold(out.confidence[given], targets[given] == label, precisions[label], 0)
        for label, given in answers.items()
    }


def calibrate(
    scores: Array, known: Array, targets: Array, times: Array, precision: float, relative: float = 0.0
) -> Calibration:
    """`known` is the share of each held-out text's features that its model knew, as `Model.scores` gives it,
    and 0 for no answer. Each label's examples count so many `times`.
    """
    answered = np.flatnonzero(known)
    if not len(answered):
        return Calibration(1.0, 0.0, precision, precision)
    answered = answered[:: len(answered) // MOST_EXAMPLES + 1]
    scores, known = scores[answered].astype(np.float32), known[answered].astype(np.float64)
    right, spread = scores.argmax(axis=1) == targets[answered], float(np.median(scores.std(axis=1)))
    repeats = np.diff(np.cumsum(times[targets[answered]]).astype(np.int64), prepend=0)
    counted = np.repeat(np.arange(len(answered)), np.maximum(repeats, 1))
    # Laplace's rule keeps a faultless small corpus from claiming certainty.
    accuracy = (right[counted].sum() + 1) / (len(counted) + 2)
    fitted = Calibration(1.0, _familiar(abs(known)), 0.0, precision, relative, spread)
    fitted, out = _sharpened(fitted, scores[counted], known[counted], accuracy)
    once = np.unique(counted, return_index=True)[1]
    if noise := wrong_share(out.confidence[once], right):
        accuracy = min(accuracy / (1 - noise), 1 - 1 / (len(counted) + 2))
        fitted, out = _sharpened(fitted, scores[counted], known[counted], accuracy)
    trusted = ~out.review
    threshold = _threshold(out.confidence[trusted], right[counted][trusted], precision, noise)
    return replace(fitted, threshold=threshold)
