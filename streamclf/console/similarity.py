"""How alike two texts are, white space, punctuation, digits and letter case aside."""

import re

import numpy as np
from numpy.typing import NDArray

NEAR = 0.65
"""The share of their pieces that near-duplicates have in common."""

# Eight bytes of UTF-8 are a short word in English, and not quite three characters in Chinese.
_PIECE_BYTES = 8
_FILLING = re.compile(r"[\s\d!-/:-@\[-`{-~\u2010-\u2027\u3001-\u3011\uff01-\uff20]+")
_MULTIPLIERS = np.random.default_rng(0).integers(0, 2**64, 128, np.uint64) | np.uint64(1)

Signature = NDArray[np.uint16]


def shape(text: str) -> str:
    """What is the same in every text that is made from one template."""
    return _FILLING.sub("", text).casefold() or text


def signature(text: str) -> Signature:
    """MinHash: two signatures agree in about the share of places that their texts share pieces."""
    data = shape(text).encode(errors="replace").ljust(_PIECE_BYTES)
    pieces = np.ndarray(len(data) - _PIECE_BYTES + 1, np.uint64, data, strides=(1,)) * _MULTIPLIERS[0]
    pieces ^= pieces >> np.uint64(32)
    least: NDArray[np.uint64] = np.multiply.outer(pieces, _MULTIPLIERS).min(axis=0)
    return (least >> np.uint64(24)).astype(np.uint16)


def near(one: Signature, others: list[Signature]) -> list[int]:
    """The places of its near-duplicates among the others, nearest first."""
    if not others:
        return []
    shares = (np.array(others) == one).mean(axis=1)
    found = np.flatnonzero(shares >= NEAR)
    return list(found[np.argsort(-shares[found], kind="stable")])
