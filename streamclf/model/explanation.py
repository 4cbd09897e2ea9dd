"""Which spans of a text decided its label."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel
from streamclf.jit.perfect_hash import find
from streamclf.model.kernels import HIGHEST_COUNT, TERM_WEIGHT, unknown_square
from streamclf.model.vocabulary import Vocabulary
from streamclf.text.features import END, GRAM, LONGEST_TEXT, PAIR, Features, chunks, room, scan

MOST_SPANS = 10


class Span(NamedTuple):
    """`text[start:end]`, and how far it lifts the label's score above the mean class's.

    A span that is repeated is given once, where it first stands, with the weight of all its repeats.
    """

    start: int
    end: int
    text: str
    weight: float


@lean_kernel
def _locate(
    codes: Array, characters: Array, flags: int, pilots: Array, rows: Array, keys: Array, spans: Array
) -> tuple[int, int]:
    """`scan` with spans, and each key replaced by its slot."""
    low, high = scan(codes, characters, flags, keys, spans)
    for i in range(low, high):
        keys[i] = find(pilots, rows, keys[i])
    return low, high


def _shares(text: str, vocabulary: Vocabulary, support: Callable[[Array], Array]) -> tuple[Array, Array]:
    """Each feature's place, as `scan` notes it, and its share of the score."""
    header, features = vocabulary.header, vocabulary.header.features
    _, codes, _ = next(chunks([text]))
    keys, places = np.empty(room(len(codes)), np.uint64), np.empty((room(len(codes)), 2), np.int32)
    low, high = _locate(codes, vocabulary.characters, Features().flags, *vocabulary.table, keys, places)
    places = places[low:high]
    slots, term_of, counts = np.unique(keys[low:high], return_inverse=True, return_counts=True)
    frequencies = vocabulary.tf[np.minimum(counts, HIGHEST_COUNT)]
    shares = frequencies * support(slots) / counts
    if header.normalise:
        used = np.select(
            [places[:, 1] == PAIR, places[:, 1] == GRAM, places[:, 1] == END],
            [features.pairs, features.grams, features.pairs and features.units],
            features.units,
        )
        known = counts[slots != len(vocabulary.floats) - 1]
        unknown = unknown_square(known.sum(), len(known), used.sum(), header.unknown_weight)
        values = frequencies * vocabulary.floats[slots, TERM_WEIGHT]
        shares /= np.sqrt(values @ values + unknown) or 1
    return places, shares[term_of]


def explain(
    text: str,
    vocabulary: Vocabulary,
    support: Callable[[Array], Array],
    cut: tuple[str, Array] | None = None,
) -> list[Span]:
    """`support` gives what the terms in some slots say for the label.

    For a model with a tokenizer, `cut` is the words that it scans, and each character's place in `text`.
    """
    scanned, origin = cut or (text[:LONGEST_TEXT], None)
    places, shares = _shares(scanned, vocabulary, support)
    is_unit, is_part = places[:, 1] >= 0, np.isin(places[:, 1], (GRAM, END))
    starts, ends = places[is_unit].T
    if not len(starts):
        return []
    if origin is not None:
        starts, ends = origin[starts], origin[ends - 1] + 1
    units = shares[is_unit] + np.bincount(places[is_part, 0], shares[is_part], len(starts))
    pairs = shares[places[:, 1] == PAIR]

    # Neighbours make one span where their pair speaks for the label, and not much less than they do.
    # Any other pair's share is split between its two units.
    wordy = np.strings.isalnum(next(chunks([text]))[1][starts].view("U1"))
    joined = (pairs > np.maximum(units[:-1] + units[1:], 0) / 8) & wordy[:-1] & wordy[1:]
    units[:-1] += pairs / 2
    units[1:] += pairs / 2
    firsts = np.flatnonzero(np.concatenate([[True], ~joined]))
    lasts = np.append(firsts[1:], len(starts)) - 1
    starts, ends = starts[firsts].tolist(), ends[lasts].tolist()
    numbers: dict[str, int] = {}
    first_run = [numbers.setdefault(text[starts[i] : ends[i]], i) for i in range(len(starts))]
    weights = np.bincount(first_run, np.add.reduceat(units, firsts))
    strongest = [i for i in np.argsort(-weights, kind="stable")[:MOST_SPANS].tolist() if weights[i] > 0]
    return [Span(starts[i], ends[i], text[starts[i] : ends[i]], float(weights[i])) for i in strongest]
