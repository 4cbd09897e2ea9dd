"""Texts to a sparse matrix of term counts, a batch at a time."""

from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel, step
from streamclf.jit.lanes import prefetch
from streamclf.model.kernels import HIGHEST_COUNT
from streamclf.text.features import Features, character_table, chunks, room, scan
from streamclf.text.folding import Folding

U = np.uint64


class Counts(NamedTuple):
    """Documents x terms, and each document's number of features, those of dropped terms included."""

    matrix: csr_matrix
    totals: Array

    def rows(self, chosen: Array) -> "Counts":
        return Counts(self.matrix[chosen], self.totals[chosen])

    def columns(self, chosen: Array) -> "Counts":
        return Counts(self.matrix[:, chosen], self.totals)

    def frequencies(self) -> Array:
        """How many documents hold each term."""
        found = np.zeros(self.matrix.shape[1], np.int64)
        _tally(self.matrix.indices, found)
        return found

    def known(self) -> Array:
        """How many of each document's features are in the matrix."""
        found = np.zeros(len(self.totals), np.int64)
        _sum_rows(self.matrix.indptr, self.matrix.data, found)
        return found

    def known_share(self) -> Array:
        return np.asarray(self.known() / np.maximum(self.totals, 1))


def stacked(*parts: tuple[Counts, Array]) -> tuple[Counts, Array]:
    """All the parts' rows, over all their terms. Each part has its columns' keys, as does the whole."""
    keys = np.sort(np.concatenate([own for _, own in parts]), kind="stable")
    keys = keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]
    matrices = [counts.matrix for counts, _ in parts]
    terms = [np.searchsorted(keys, own).astype(np.int32)[counts.matrix.indices] for counts, own in parts]
    starts = np.cumsum(np.concatenate([[0], *(np.diff(matrix.indptr) for matrix in matrices)]))
    entries = np.concatenate([matrix.data for matrix in matrices]), np.concatenate(terms), starts
    totals = np.concatenate([counts.totals for counts, _ in parts])
    return Counts(csr_matrix(entries, (len(totals), len(keys))), totals), keys


# numpy and scipy would first copy all the entries to 64 bits.
@lean_kernel
def _tally(terms: Array, found: Array) -> None:
    for term in terms:
        found[term] += 1


@lean_kernel
def _sum_rows(starts: Array, counts: Array, found: Array) -> None:
    for i in range(len(found)):
        for j in range(starts[i], starts[i + 1]):
            found[i] += counts[j]


_KEY, _TERM = 0, 1  # an entry of the open-addressing table; the term is counted from 1, and 0 is empty
_AHEAD = 16  # keys


@step
def _first_slot(table: Array, key: Any) -> Any:
    return (key >> U(32)) * U(len(table)) >> U(32)


@step
def _probe(table: Array, key: Any) -> Any:
    slot = _first_slot(table, key)
    while table[slot, _TERM] and table[slot, _KEY] != key:
        slot = (slot + U(1)) & U(len(table) - 1)
    return slot


@lean_kernel
def _move(old: Array, new: Array) -> None:
    for i in range(len(old)):
        if old[i, _TERM]:
            slot = _probe(new, old[i, _KEY])
            new[slot, _KEY], new[slot, _TERM] = old[i, _KEY], old[i, _TERM]


@lean_kernel
def _scan_each(
    codes: Array, sizes: Array, characters: Array, flags: int, scratch: Array, keys: Array, totals: Array
) -> int:
    start = filled = 0
    for i in range(len(sizes)):
        low, high = scan(codes[start : start + sizes[i]], characters, flags, scratch, None)
        start += sizes[i]
        totals[i] = high - low
        for j in range(low, high):
            keys[filled] = scratch[j]
            filled += 1
    return filled


@lean_kernel
def _count_each(
    keys: Array,
    totals: Array,
    table: Array,
    size: int,
    seen: Array,
    terms: Array,
    counts: Array,
    lengths: Array,
) -> tuple[int, int]:
    """Number the new keys and count each text's terms. Gives the number of terms and of entries."""
    for j in range(len(keys)):
        prefetch(table, np.int64(_first_slot(table, keys[min(j + _AHEAD, len(keys) - 1)])) * 2)
        slot = _probe(table, keys[j])
        if not table[slot, _TERM]:
            size += 1
            table[slot, _KEY], table[slot, _TERM] = keys[j], size
        keys[j] = table[slot, _TERM] - U(1)
        prefetch(seen, np.int64(keys[j]))
    start = filled = 0
    for i in range(len(totals)):
        first = filled
        for term in keys[start : start + totals[i]]:
            terms[filled] = term
            filled += seen[term] == 0
            seen[term] += seen[term] < HIGHEST_COUNT
        start += totals[i]
        for j in range(first, filled):
            counts[j] = seen[terms[j]]
            seen[terms[j]] = 0
        lengths[i] = filled - first
    return size, filled


class TermCounter:
    """Takes texts with `add` and keeps only their counts."""

    def __init__(self, folding: Folding, features: Features) -> None:
        self._characters, self._flags = character_table(folding, features), features.flags
        self._table, self._seen, self._size = np.zeros((1024, 2), np.uint64), np.zeros(1024, np.uint16), 0
        self._terms, self._counts, self._lengths, self._totals = (
            array("i"),
            array("H"),
            array("q"),
            array("q"),
        )

    def add(self, texts: Sequence[str]) -> None:
        for _, codes, sizes in chunks(texts):
            scratch, keys = np.empty((2, room(len(codes))), np.uint64)
            totals, lengths = np.empty((2, len(sizes)), np.int64)
            keys = keys[: _scan_each(codes, sizes, self._characters, self._flags, scratch, keys, totals)]
            self._reserve(self._size + len(keys))
            terms, counts = np.empty(len(keys), np.int32), np.empty(len(keys), np.uint16)
            self._size, filled = _count_each(
                keys, totals, self._table, self._size, self._seen, terms, counts, lengths
            )
            self._terms.frombytes(terms[:filled].tobytes())
            self._counts.frombytes(counts[:filled].tobytes())
            self._lengths.frombytes(lengths.tobytes())
            self._totals.frombytes(totals.tobytes())

    def _reserve(self, terms: int) -> None:
        if 2 * terms > len(self._table):
            table = np.zeros((2 << terms.bit_length(), 2), np.uint64)
            _move(self._table, table)
            self._table, self._seen = table, np.zeros(len(table), np.uint16)

    def finish(self) -> tuple[Counts, Array]:
        """The counts and each column's key. Columns ascend by key; within a row they are not sorted."""
        keys, terms = self._table[self._table[:, _TERM] > 0].T
        order = np.argsort(keys)
        column_of = np.empty(self._size, np.int32)
        column_of[terms[order] - U(1)] = np.arange(self._size)
        columns = column_of[np.frombuffer(self._terms, np.int32)]
        starts = np.append(0, np.cumsum(self._lengths, dtype=np.int64))
        entries = np.frombuffer(self._counts, np.uint16), columns, starts
        return Counts(
            csr_matrix(entries, (len(self._totals), self._size)), np.array(self._totals, np.int64)
        ), keys[order]
