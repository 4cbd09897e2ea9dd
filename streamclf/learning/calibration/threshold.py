"""A review threshold that follows the stream.

Examples are no fair sample of the stream, so the share of them that a model gets right says little. What
does carry over is how often an answer is wrong at a given margin, the best score's lead over the next.
That curve is fitted to answers that were given before their labels came, and summed over a sample of the
stream. It is unbiased however texts were picked for labelling, unless they were picked by their true label.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace
from scipy.special import expit

from streamclf.jit.arrays import Array
from streamclf.learning.calibration.confidence import sharpness_for
from streamclf.learning.calibration.noise import logistic
from streamclf.model import Model
from streamclf.model.decider import Decider, favourites
from streamclf.model.file import Calibration, OwnThreshold

ENOUGH = 300
"""Answers to fit the curve to, and texts to sum it over."""
_WINDOW, _SHORTEST_WINDOW = 100, 20
# Of the confirmations that the model's own confidence expects, the share that honest review shows.
# Where nobody asked for a label, even a few picked mistakes would outweigh the rest.
_CONFIRMED_IF_ASKED, _CONFIRMED_IF_UNASKED = 0.6, 0.9
_LOPSIDED = 0.35
_CAUTION = 1.0  # standard errors
_LOWEST_THRESHOLD = 0.5
_PRIOR = np.eye(2) / 25
_PRIOR_OF_A_LABEL = np.eye(2)


def margins(model: Model, scores: Array) -> Array:
    """How far each text's scores are from giving another answer."""
    if sets := model.calibration.sets:
        leads = scores + sets.offset
        leads[np.arange(len(scores)), favourites(scores, sets)] += sets.bonus
        return np.asarray(np.abs(leads).min(axis=1), np.float64)
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    return np.asarray(best - second, np.float64)


def reviewed(
    confirmed: Array, confidence: Array, asked: Array, annotators: Array, labels: Array, mix: Array
) -> Array:
    """Which labels, given in this order, come from reviewing answers as they came.

    Whoever picks out mistakes hardly ever confirms an answer, and whoever collects one label's texts gives
    it far more often than the stream's `mix` has it. Annotators and labels are numbered from 0. Annotators
    are judged a window of labels at a time, and those with too few labels for that are judged as one.
    """
    groups = np.where(np.bincount(annotators)[annotators] < _SHORTEST_WINDOW, -1, annotators) * 2 + asked
    order, kept = np.argsort(groups, kind="stable"), np.zeros(len(groups), np.bool_)
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        if len(rows) >= _SHORTEST_WINDOW:
            least = _CONFIRMED_IF_ASKED if asked[rows[0]] else _CONFIRMED_IF_UNASKED
            for window in np.array_split(rows, max(1, len(rows) // _WINDOW)):
                excess = np.bincount(labels[window], minlength=len(mix)) / len(window) - mix
                expected = confidence[window].sum()
                # Whoever approves answers unread finds hardly any of the mistakes that must be there.
                doubted, found = len(window) - expected, len(window) - confirmed[window].sum()
                confirming = confirmed[window].sum() >= least * expected and found >= (doubted - 5) / 4
                kept[window] = confirming and excess.max() < _LOPSIDED
    return kept


class ErrorCurve(NamedTuple):
    """P(wrong) = logistic(a + b margin / unit)"""

    coefficients: Array
    covariance: Array
    unit: float

    @classmethod
    def fit(cls, margin: Array, wrong: Array, weights: Array, like: Self | None = None) -> Self:
        """One label's curve is `like` that of all, as far as its own answers do not show otherwise."""
        unit = like.unit if like else float(np.median(margin)) or 1.0
        prior, expected = (_PRIOR_OF_A_LABEL, like.coefficients) if like else (_PRIOR, np.zeros(2))
        inputs = np.column_stack([np.ones(len(margin)), margin / unit])
        return cls(*logistic(inputs, wrong, weights, expected, prior), unit)

    def running_error(self, margin: Array) -> tuple[Array, Array]:
        """The expected share of mistakes among the first 1, 2, ... answers, and its standard error."""
        inputs, seen = np.column_stack([np.ones(len(margin)), margin / self.unit]), np.arange(len(margin)) + 1
        chances = expit(inputs @ self.coefficients)
        slopes = np.cumsum(inputs * (chances * (1 - chances))[:, None], axis=0) / seen[:, None]
        return np.cumsum(chances) / seen, np.sqrt(((slopes @ self.covariance) * slopes).sum(axis=1))


def _threshold(
    confidence: Array, margin: Array, curve: ErrorCurve, precision: float, least: int = 0
) -> float:
    """The confidence that passes as many of these answers as stay precise, and at `least` so many."""
    order = np.argsort(-confidence, kind="stable")
    error, doubt = curve.running_error(margin[order])
    precise = np.flatnonzero(error + _CAUTION * doubt <= 1 - precision)
    passing = min(max(precise[-1] + 1 if len(precise) else 0, least), len(order))
    return min(max(float(confidence[order[passing - 1]]), _LOWEST_THRESHOLD), 1.0) if passing else 1.0


def follow_stream(
    model: Model,
    scores: Array,
    known: Array,
    curve: ErrorCurve,
    least: float = 0,
    own_curves: Mapping[str, ErrorCurve] = {},
) -> Calibration:
    """The calibration under which the texts with these scores get the model's promised precision.

    `least` is a share of them that is known to be safe to pass. `own_curves` are those of the labels that
    have a precision of their own.
    """
    own = model.calibration.own or {}
    never = {label: each for label, each in own.items() if label not in own_curves}
    calibration = replace(model.calibration, threshold=0.0, own=never)
    # What is flagged at any threshold, as too strange, has no part in this.
    usable = ~model.decide(scores, known, calibration).review
    if usable.sum() < ENOUGH:
        return model.calibration
    scores, known = scores[usable], known[usable]
    margin = margins(model, scores)
    accuracy, few = 1 - curve.running_error(margin)[0][-1], slice(None, None, len(scores) // 2000 + 1)
    decider, logs = Decider(model.labels, calibration), np.log(calibration.sharpness) + np.array([-2, 2])
    sharpness = sharpness_for(accuracy, decider, scores[few], known[few], logs, 10)
    out, common = decider.sharpened(sharpness)(scores, known), np.ones(len(scores), np.bool_)
    for label, its_curve in own_curves.items():
        given, precision = (
            (out.chosen() == model.labels.index(label)).any(axis=1),
            own[label].precision or 1.0,
        )
        threshold = _threshold(out.certainty[given], margin[given], its_curve, precision)
        # A label that the sample hardly has is held to a confidence as high as its precision.
        own = own | {
            label: OwnThreshold(threshold if given.sum() >= _SHORTEST_WINDOW else precision, precision)
        }
        common &= ~given
    safe = int(least * len(usable) * common.mean())
    threshold = _threshold(out.certainty[common], margin[common], curve, calibration.precision, safe)
    return replace(calibration, sharpness=sharpness, threshold=threshold, own=own or UNSET)
