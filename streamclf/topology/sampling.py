"""Which documents are drawn for the measurement of live accuracy, and estimates made from samples."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

_Z_95 = 1.96
_LEAST_RISE = 0.02


def is_sampled(partitions: ArrayLike, offsets: ArrayLike, rate: float) -> NDArray[np.bool_]:
    """By a hash of the source, so that a repeat draws alike and the trainer can tell without being told."""
    mixed = np.asarray(offsets).astype(np.uint64) + (np.asarray(partitions).astype(np.uint64) << 48) + 1
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> 31
    drawn: NDArray[np.bool_] = (mixed >> 32) < int(rate * 2**32)
    return drawn


class Trend(BaseModel):
    """The share of some documents in the newest quarter of a sample, and in the rest."""

    recent: float
    earlier: float
    rising: bool

    @classmethod
    def of(cls, members: NDArray[np.bool_], times: ArrayLike) -> Self | None:
        earlier, recent = np.split(members[np.argsort(times, kind="stable")], [len(members) * 3 // 4])
        if not len(earlier):
            return None
        now, then, both = float(recent.mean()), float(earlier.mean()), float(members.mean())
        noise = math.sqrt(both * (1 - both) * (1 / len(recent) + 1 / len(earlier)))
        return cls(recent=now, earlier=then, rising=now - then > max(_LEAST_RISE, 3 * noise))


class Estimate(BaseModel):
    """A share, with Wilson's 95% interval."""

    value: float
    low: float
    high: float
    samples: int

    @classmethod
    def of(cls, outcomes: list[bool]) -> Self | None:
        if not (n := len(outcomes)):
            return None
        share, spread = sum(outcomes) / n, _Z_95**2 / n
        middle = (share + spread / 2) / (1 + spread)
        half = math.sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread)
        return cls(value=share, low=max(0.0, middle - half), high=min(1.0, middle + half), samples=n)
