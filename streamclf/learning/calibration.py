"""From out-of-fold scores to probabilities, and to the threshold under which a person should look."""

import numpy as np

from streamclf.model.file import Calibration
from streamclf.text.folding import Array


def _softmax(scores: Array, sharpness: float) -> Array:
    powers = np.exp(scores * np.float32(sharpness))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def calibrate(scores: Array, known: Array, targets: Array, precision: float) -> Calibration:
    """`known` is the share of each held-out text's features that its model knew, and 0 for no answer."""
    answered = known > 0
    scores, targets = scores[answered], targets[answered]
    if not len(scores):
        return Calibration(1.0, 0.0, precision, precision)
    scores = scores - scores.max(axis=1, keepdims=True)
    right = scores.argmax(axis=1) == targets
    low, high = -8.0, 8.0
    for _ in range(16):
        middle = (low + high) / 2
        if _softmax(scores, np.exp(middle)).max(axis=1).mean() < (right.sum() + 1) / (len(right) + 2):
            low = middle
        else:
            high = middle
    sharpness = float(np.exp(low))
    confidence = _softmax(scores, sharpness).max(axis=1)
    order = np.argsort(-confidence, kind="stable")
    enough = np.flatnonzero(np.cumsum(right[order]) / np.arange(1, len(order) + 1) >= precision)
    threshold = max(float(confidence[order[enough[-1]]]), 0.5) if len(enough) else precision
    return Calibration(sharpness, float(np.quantile(known[answered], 0.005)), threshold, precision)
