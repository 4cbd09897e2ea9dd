"""The mix: each label's share of the pool. Holding guesses to it is most of what they gain."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from streamclf.jit.arrays import Array

_EVENNESS = 2.0 ** np.arange(-1, 8)
_DRIFTS = (0.0, 0.3, 1.0, 3.0)  # how far a label's share may be from the examples', as a part of it
_SURPRISE = 2.0  # in log-likelihood: what it takes to believe in any drift
_RESCALINGS = 30
_FEWEST_FAIR = 100
_LACKING = 4  # times rarer among the fair examples than among all


def fair_sample(picked: Array, answers: Sequence[str]) -> Array:
    """A mask of the examples that stand for the stream: those that no model `picked` for review, if enough.

    A label that came later has hardly any of those, so a like share of its own examples joins them.
    """
    fair = ~picked
    if fair.sum() < _FEWEST_FAIR or not picked.any():
        return np.ones(len(picked), np.bool_)
    targets, step = np.unique(answers, return_inverse=True)[1], len(fair) // fair.sum()
    for target in np.flatnonzero(_LACKING * step * np.bincount(targets, fair) < np.bincount(targets)):
        fair[np.flatnonzero(targets == target)[::step]] = True
    return fair


def examples_mix(sizes: Array) -> Array:
    """The labels' shares, pulled toward equal ones as far as their differences could be chance."""
    labels, extra = len(sizes), _EVENNESS[:, None]
    # The Dirichlet-multinomial likelihood of each number of imagined extra examples a label.
    likelihood = (gammaln(sizes + extra) - gammaln(extra)).sum(axis=1)
    likelihood += gammaln(labels * _EVENNESS) - gammaln(labels * _EVENNESS + sizes.sum())
    padded = sizes + _EVENNESS[likelihood.argmax()]
    return np.asarray(padded / padded.sum())


def pool_mix(prior: Array, answers: Array, targets: Array, pool_answers: Array) -> Array:
    """Solve confusion @ mix = the mix of answers on the pool, staying as near the prior as the noise allows.

    The answers are probabilities by the same models: out of fold for the examples, and on the pool.
    """
    labels, seen = len(prior), pool_answers.mean(axis=0, dtype=np.float64)
    sums, sizes = np.zeros((labels, labels)), np.bincount(targets, minlength=labels)
    np.add.at(sums, targets, answers)
    accuracy = np.trace(sums) / max(len(targets), 1)
    confusion = (sums + accuracy * np.eye(labels) + (1 - accuracy) * seen).T / (sizes + 1)
    noise = np.diag(confusion @ (prior**2 / (sizes + 1)) + seen / len(pool_answers) + 1e-12)
    # A share drifts in proportion to itself, or toward an equal share.
    scales, surplus = np.maximum(prior, 1 / labels) * prior, seen - confusion @ prior
    spread = (confusion * scales) @ confusion.T

    def solved(drift: float) -> tuple[float, Array]:
        covariance = noise + drift**2 * spread
        pull = np.linalg.solve(covariance, surplus)
        likelihood = -(surplus @ pull + np.linalg.slogdet(covariance)[1]) / 2 - _SURPRISE * (drift > 0)
        return likelihood, prior + drift**2 * scales * (pull @ confusion)

    mix = np.maximum(max(map(solved, _DRIFTS), key=lambda each: each[0])[1], prior / 10)
    return np.asarray(mix / mix.sum())


def held_to(mix: Array, probabilities: Array) -> Array:
    """The probabilities, with each label's rescaled until their mean is the mix (Sinkhorn's iteration)."""
    wanted = mix.astype(np.float32)
    factors: Array = np.ones_like(wanted)
    for _ in range(_RESCALINGS):
        factors = wanted / ((1 / (probabilities @ factors)) @ probabilities)
        factors = np.maximum(factors / factors.max(), 1e-12)
    rescaled = probabilities * factors
    return np.asarray(rescaled / rescaled.sum(axis=1, keepdims=True))
