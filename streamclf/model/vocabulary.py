"""A model's terms, laid out for the kernels."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from streamclf.jit.arrays import Array, aligned_zeros
from streamclf.jit.lanes import whole_lanes
from streamclf.jit.perfect_hash import build_table
from streamclf.model.file import Header, Tf, take, take_folding
from streamclf.model.kernels import (
    AHEAD,
    GROUP_KEYS,
    GROUP_TEXTS,
    HIGHEST_COUNT,
    KEY_BITS,
    TERM_WEIGHT,
    count_terms,
    row_bytes,
    unknown_square,
)
from streamclf.text.features import CHUNK, character_table, chunks, room


@cache
def tf_table(tf: Tf) -> Array:
    """What a term weighs, by how often it is in the document."""
    counts = np.arange(1, HIGHEST_COUNT + 1)
    weights = {"log": 1 + np.log(counts), "log1p": np.log1p(counts), "raw": counts, "binary": counts > 0}
    return np.concatenate([[0], weights[tf]]).astype(np.float32)


def _buffers(characters: int) -> tuple[Array, ...]:
    size = room(characters) + GROUP_KEYS + AHEAD
    return (
        np.empty((2, size), np.uint64),
        np.zeros((2, GROUP_TEXTS + 1), np.uint64),
        np.zeros((2, size), np.uint32),
        np.empty(size, np.float32),
    )


class Vocabulary:
    """Term i of the file's arrays has the row `slots[i]`, with room for `classes` weights."""

    def __init__(self, header: Header, arrays: dict[str, Array], classes: int = 0) -> None:
        keys = take(arrays, "keys", np.uint64, None, ascending=True)
        self.term_weights = take(arrays, "term_weights", np.float32, len(keys))
        self.folding = take_folding(arrays)
        self.characters = character_table(self.folding, header.features)
        self.lanes = whole_lanes(classes)
        self.table, self.slots = build_table(keys, 1)
        self.rows = aligned_zeros(len(self.table.rows), row_bytes(classes), np.int8)
        self.floats = self.rows.view(np.float32)
        self.floats[self.slots, TERM_WEIGHT] = self.term_weights
        self.tf = tf_table(header.tf)
        self.arguments = (
            *(self.characters, header.features.flags, self.table.pilots, self.rows, self.floats),
            *(self.tf, header.unknown_weight, header.normalise),
        )
        self.header = header
        self._local = threading.local()

    def scratch(self, characters: int) -> tuple[Array, ...]:
        """Working arrays for a chunk: this thread's own, or for one long text some that are not kept."""
        if not hasattr(self._local, "scratch"):
            self._local.scratch = (*_buffers(CHUNK), self.table.rows[:, 0] & KEY_BITS)
        kept: tuple[Array, ...] = self._local.scratch
        return kept if characters <= CHUNK else (*_buffers(characters), kept[-1])

    def vectors(self, texts: Sequence[str]) -> tuple[Array, Array, Array, Array]:
        """For scorers that are not linear: the weighted vectors as CSR (values, terms, row starts), and
        the share of each text's features that are known."""
        term_of = np.zeros(len(self.rows), np.int32)
        term_of[self.slots] = np.arange(len(self.slots))
        totals, lengths = np.zeros(len(texts), np.int64), np.zeros(len(texts), np.int64)
        parts: list[Any] = [np.empty((2, 0), np.int32)]
        for first, codes, sizes in chunks(texts):
            ends, found = np.empty(len(sizes), np.int64), np.empty((2, room(len(codes))), np.int32)
            count_terms(
                codes,
                sizes,
                self.arguments,
                self.scratch(len(codes)),
                ends,
                found[0],
                found[1],
                totals[first:],
            )
            lengths[first : first + len(sizes)] = np.diff(ends, prepend=0)
            parts.append(found[:, : ends[-1]].copy())
        slots, counts = np.concatenate(parts, axis=1)
        terms, text_of = term_of[slots], np.repeat(np.arange(len(texts)), lengths)
        values = self.tf[counts] * self.term_weights[terms]
        known = np.bincount(text_of, counts, len(texts))
        if self.header.normalise:
            squares = unknown_square(known, lengths, totals, self.header.unknown_weight)
            squares += np.bincount(text_of, values**2, len(texts))
            values /= np.sqrt(np.where(squares > 0, squares, 1))[text_of]
        return values, terms, np.concatenate([[0], np.cumsum(lengths)]), known / np.maximum(totals, 1)
