"""From out-of-fold scores to probabilities, and to the threshold under which a person should look."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from streamclf.jit.arrays import Array
from streamclf.learning.calibration.noise import logistic, wrong_share
from streamclf.model.decider import Decider, eldest_siblings, favourites
from streamclf.model.file import Calibration, Sets
from streamclf.model.predictions import Predictions

MOST_EXAMPLES = 30_000
LOWEST_THRESHOLD = 0.6  # however good the model, a toss-up is worth a look
SMALL_CORPUS = 300  # with this many examples, the lowest threshold is halfway to the precision
MOST_FAMILIAR = 0.7  # however alike the examples, a few new words do not make a text strange
_FEW_ANSWERS = 50  # a share of this many is taken one and a half standard errors low
_SHARPNESS = (-1.5, 5.0)  # the range of its logarithm, for scores with a spread of 1
# What a logistic curve over an SVM's scores usually is: its slope, its offset, and the best label's extra.
_USUAL_CURVE, _USUAL_WEIGHT = np.array([5.0, 0.5, 0.5]), 0.5
_CONTENDERS = 12  # of a text's labels; the others are sure to be wrong, and would only take time
_CUTS = np.array([0.5, 0.45, 0.4, 0.35])  # probabilities
_POWERS = sorted(np.geomspace(1 / 20, 4, 60).tolist(), key=lambda power: abs(power - 1))
_MORE_LABELS = 2  # than any example has


def _familiar(known: Array) -> float:
    """A share of known features that hardly any real text falls under, and that nonsense does."""
    rare, low, median = np.quantile(known, [0.005, 0.05, 0.5])
    # Some junk among the examples would pull the first quantile down to nothing.
    return float(min(max(0.95 * rare, min(median / 2, low)), MOST_FAMILIAR))


def _threshold(confidence: Array, right: Array, precision: float, noise: float) -> float:
    """The lowest confidence from which on enough answers are right.

    Their share is taken a standard error low (Wilson's bound), and up to two where they are few, since
    among all the thresholds tried some short run is right by luck. Where the examples prove nothing, the
    confidence itself must reach the precision, unless they show that it promises too much.
    The share `noise` of right answers only look wrong, because their labels are.
    """
    order = np.argsort(-confidence, kind="stable")
    n, hits = np.arange(1, len(order) + 1), np.cumsum(right[order])
    z, wanted = 1 + _FEW_ANSWERS / (_FEW_ANSWERS + n), precision * (1 - noise)
    proven = (hits + z**2 / 2 - z * np.sqrt(hits * (n - hits) / n + z**2 / 4)) / (n + z**2)
    enough = np.flatnonzero(proven >= wanted)
    if not len(enough):
        sure = right[confidence >= precision]
        return precision if sure.sum() >= wanted * len(sure) else 1.0
    lowest = float(confidence[order[enough[-1]]])
    if enough[-1] == len(order) - 1:
        lowest = min(lowest, precision)
    # A small corpus lacks subjects that the stream will bring, which its own examples cannot show.
    floor = LOWEST_THRESHOLD + (precision - LOWEST_THRESHOLD) / (1 + len(order) / SMALL_CORPUS)
    return max(lowest, min(floor, precision))


def _nameless(calibration: Calibration, scores: Array) -> Decider:
    return Decider([""] * scores.shape[1], calibration)


def sharpness_for(
    accuracy: float, decider: Decider, scores: Array, known: Array, logs: Array, halvings: int
) -> float:
    """That at which the mean certainty is the accuracy, between two logarithms.

    Unlike likelihood, this shrugs off wrong labels.
    """
    low, high = logs
    for _ in range(halvings):
        sharpness = float(np.exp(middle := (low + high) / 2))
        timid = decider.sharpened(sharpness)(scores, known).certainty.mean() < accuracy
        low, high = (middle, high) if timid else (low, middle)
    return sharpness


def _sharpened(
    fitted: Calibration, scores: Array, known: Array, accuracy: float
) -> tuple[Calibration, Predictions]:
    decider, logs = _nameless(fitted, scores), np.array(_SHARPNESS) - np.log(max(fitted.spread, 1e-9)) / 2
    sharpness = sharpness_for(accuracy, decider, scores, known, logs, 12)
    return replace(fitted, sharpness=sharpness), decider.sharpened(sharpness)(scores, known)


def are_right(out: Predictions, targets: Array, members: Array | None) -> Array:
    """Whether each answer is its target, which with `members` is a row of that."""
    if members is None:
        return np.asarray(out.top[:, 0] == targets)
    chosen = out.chosen()
    hits = (members[targets[:, None], chosen] & (chosen >= 0)).sum(axis=1)
    return np.asarray((hits == out.sizes) & (hits == members.sum(axis=1)[targets]) & (out.top[:, 0] >= 0))


def own_thresholds(out: Predictions, right: Array, precisions: dict[int, float]) -> dict[int, float]:
    """For each of these labels, the certainty from which on its answers reach a precision of its own."""
    answers = {label: (out.chosen() == label).any(axis=1) & ~out.unfamiliar for label in precisions}
    return {
        label: _threshold(out.certainty[given], right[given], precisions[label], 0)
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


def _curve(scores: Array, targets: Array, members: Array, blank: Sets) -> tuple[float, Sets]:
    """The sharpness and the leads of the logistic curve that gives all the labels' probabilities."""
    ranked = np.argsort(-scores, axis=1)[:, : max(_CONTENDERS, blank.most)]
    leading, true = np.take_along_axis(scores, ranked, 1), members[targets[:, None], ranked].ravel()
    best = (ranked == favourites(scores, blank)[:, None]).ravel()
    inputs = np.column_stack([leading.ravel(), np.ones(len(true)), best])
    curve, _ = logistic(inputs, true, np.ones(len(true)), _USUAL_CURVE, _USUAL_WEIGHT * np.eye(3))
    curve = np.maximum(curve, [0.1, -np.inf, 0])
    # A label a little under even odds adds more to recall than it takes from precision.
    cuts, odds = np.log(_CUTS / (1 - _CUTS)), inputs @ curve
    cut = max(cuts, key=lambda cut: (true & (odds > cut)).sum() / ((odds > cut).sum() + true.sum() + 1))
    sharpness, *leads = curve.tolist()
    offset, bonus, cut = (lead / sharpness for lead in (*leads, float(cut)))
    return sharpness, replace(blank, offset=offset, bonus=bonus, cut=cut)


def calibrate_sets(
    scores: Array, known: Array, targets: Array, members: Array, precision: float
) -> Calibration:
    """As `calibrate`, where a target is a row of `members`."""
    answered = np.flatnonzero(known)
    answered = answered[:: len(answered) // MOST_EXAMPLES + 1]
    most = min(int(members.sum(axis=1).max()) + _MORE_LABELS, scores.shape[1])
    scores, known, targets = scores[answered], known[answered], targets[answered]
    familiar, always = _familiar(abs(known)) if len(known) else 0.0, bool(members.any(axis=1).all())

    def tried(common: tuple[int, ...]) -> tuple[Array, Predictions, Sets, float]:
        another = bool(common and np.delete(members, common, axis=1)[targets].any(axis=1).all())
        blank = Sets(0, 0, 0, most, always=always, common=common, always_another=another)
        sharpness, sets = _curve(scores, targets, members, blank)
        out = _nameless(Calibration(sharpness, familiar, 0.0, precision, sets=sets), scores)(scores, known)
        return are_right(out, targets, members), out, sets, sharpness

    # A label that most texts have would take the bonus from the one that tells them apart, if there is one.
    sizes = np.bincount(targets, minlength=len(members)) @ members
    choices = dict.fromkeys([(), tuple(np.flatnonzero(2 * sizes > len(targets)).tolist())])
    right, out, sets, sharpness = max(map(tried, choices), key=lambda trial: trial[0].sum())
    accuracy, trusted = (right.sum() + 1) / (len(right) + 2), ~out.review
    power = min(_POWERS, key=lambda power: abs((out.certainty**power).sum() - accuracy * len(right)))
    threshold = _threshold(out.certainty[trusted] ** power, right[trusted], precision, 0)
    return Calibration(sharpness, familiar, threshold, precision, sets=replace(sets, power=power))


def with_parents_threshold(
    calibration: Calibration, labels: Sequence[str], out: Predictions, true: Array
) -> Calibration:
    """`true` marks the labels of each text that `out` answers. Many faint children add up to a parent that
    looks sure, so only these answers can show which confidence is enough."""
    family, (child, confidence, _) = eldest_siblings(labels), out.parent_columns
    if family is None or not calibration.sets:
        return calibration
    doubted = out.review & ~out.unfamiliar & (child >= 0)
    right, confidence = (true & (family == child[:, None])).any(axis=1)[doubted], confidence[doubted]
    threshold = _threshold(confidence, right, calibration.precision, 0)
    if right[confidence >= threshold].sum() < calibration.precision * max((confidence >= threshold).sum(), 1):
        return calibration
    return replace(calibration, sets=replace(calibration.sets, parents=threshold))
