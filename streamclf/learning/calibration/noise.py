"""How many labels are wrong.

A model's own mistakes die out as it gets surer. Wrong labels do not: they leave a floor under the errors.
"""

import numpy as np
from scipy.special import expit

from streamclf.jit.arrays import Array

# Any corpus has some floor under 2.5%, and `precision` has room for it.
_SHARES = np.append(0, np.arange(0.025, 0.2, 0.005))
_CLEAR = 2.0  # in log-likelihood: how much better than no floor at all a floor must fit
_HALF_AN_ERROR = 0.125


def logistic(
    inputs: Array, true: Array, weights: Array, expected: Array, prior: Array
) -> tuple[Array, Array]:
    """The likeliest curve for P(true) = sigmoid(inputs @ curve), and its covariance, by Newton's method.

    `prior` is the inverse of the covariance about the `expected` curve.
    """
    curve = np.zeros(len(expected))
    for _ in range(20):
        chances = expit(inputs @ curve)
        curvature = (inputs.T * (weights * chances * (1 - chances))) @ inputs + prior
        gradient = inputs.T @ (weights * (true - chances)) - prior @ (curve - expected)
        curve = curve + np.linalg.solve(curvature, gradient)
    return curve, np.linalg.inv(curvature)


def _fit(inputs: Array, right: Array, noise: float, curve: Array) -> tuple[Array, float]:
    """The likeliest curve, by Fisher scoring, for P(right) = (1 - noise) * sigmoid(inputs @ curve)."""
    for _ in range(4):
        true = np.clip(0.5 + np.tanh(inputs @ curve / 2) / 2, 1e-6, 1 - 1e-6)
        seen = (1 - noise) * true
        slope = (1 - true) / (1 - seen)
        information = (inputs.T * (slope * seen * (1 - true))) @ inputs + np.eye(2)
        curve = curve + np.linalg.solve(information, (slope * (right - seen)) @ inputs)
    return curve, float(np.log(np.where(right, seen, 1 - seen)).sum())


def wrong_share(confidence: Array, right: Array) -> float:
    """The share of labels that are wrong whatever the text, taken half a standard error low."""
    sure = np.clip(confidence.astype(np.float64), 1e-6, 1 - 1e-6)
    inputs = np.column_stack([np.ones(len(sure)), np.log(sure / (1 - sure))])
    curve, likelihoods = _fit(inputs, right, 0, np.zeros(2))[0], list[float]()
    for share in _SHARES:
        curve, likelihood = _fit(inputs, right, share, curve)
        likelihoods.append(likelihood)
        if likelihood < max(likelihoods) - _HALF_AN_ERROR:
            break
    best = max(likelihoods)
    if not best > likelihoods[0] + _CLEAR:
        return 0.0
    return float(_SHARES[np.argmax(np.array(likelihoods) >= best - _HALF_AN_ERROR)])
