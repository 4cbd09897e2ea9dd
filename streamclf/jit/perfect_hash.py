"""A perfect hash table for a fixed set of 64-bit keys.

Keys fall into small buckets, and each bucket has a pilot: a number, found by trial, that sends all
its keys to free slots. So a look-up reads one pilot and one slot and never branches, and the
processor overlaps the cache misses of many look-ups. Tables are built when a model is loaded.
"""

from typing import Any, NamedTuple

import numpy as np

from streamclf.errors import ModelError
from streamclf.jit.arrays import Array, aligned_zeros
from streamclf.jit.compiler import lean_kernel, step

U = np.uint64
_FACTOR = U(0xE7037ED1A0B428DB)
_HALF = U(32)
_PILOTS = 1 << 16
_KEYS_A_BUCKET = 3
_FULLEST_BUCKET = 64


class HashTable(NamedTuple):
    """Each row is a key and then what its owner keeps with it. The last row, all zeros, is "not found"."""

    pilots: Array
    rows: Array


@step
def _bucket(key: Any, buckets: Any) -> Any:
    return (key >> _HALF) * U(buckets) >> _HALF


@step
def _slot(key: Any, pilot: Any, slots: Any) -> Any:
    return _bucket((key ^ U(pilot) * _FACTOR) * _FACTOR, slots)


@step
def find(pilots: Array, rows: Array, key: Any) -> Any:
    """The row that holds this key, else the last."""
    slots = U(len(rows) - 1)
    slot = _slot(key, pilots[_bucket(key, len(pilots))], slots)
    return slot if rows[slot, 0] == key else slots


@step
def propose(pilots: Array, rows: Array, keys: Array, slots: Array) -> None:
    """For each key, the one row that may hold it. The first and last loops run in vector lanes."""
    buckets, size = np.uint32(len(pilots)), np.uint32(len(rows) - 1)
    for i in range(len(keys)):
        slots[i] = _bucket(keys[i], buckets)
    for i in range(len(keys)):
        slots[i] = pilots[slots[i]]
    for i in range(len(keys)):
        slots[i] = _slot(keys[i], slots[i], size)


@lean_kernel
def _place(keys: Array, starts: Array, buckets: Array, pilots: Array, taken: Array, slots: Array) -> bool:
    for bucket in buckets:
        start, stop = starts[bucket], starts[bucket + 1]
        at, pilot = start, 0
        while at < stop:
            slots[at] = _slot(keys[at], pilot, U(len(taken)))
            if not taken[slots[at]]:
                taken[slots[at]] = True
                at += 1
                continue
            while at > start:
                at -= 1
                taken[slots[at]] = False
            pilot += 1
            if pilot == _PILOTS:
                return False
        pilots[bucket] = pilot
    return True


def build_table(keys: Array, width: int) -> tuple[HashTable, Array]:
    """A table with rows of `width` 64-bit words for these ascending keys, and each key's row."""
    pilots = np.zeros(len(keys) // _KEYS_A_BUCKET + 1, np.uint16)
    sizes = np.bincount(((keys >> _HALF) * U(len(pilots)) >> _HALF).astype(np.int64), minlength=len(pilots))
    taken = np.zeros(len(keys) * 9 // 8 + 64, np.bool_)
    slots = np.empty(len(keys), np.int64)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    fullest_first = np.argsort(~sizes.astype(np.uint8), kind="stable")
    if sizes.max() > _FULLEST_BUCKET or not _place(keys, starts, fullest_first, pilots, taken, slots):
        raise ModelError("the model is damaged: its keys are not hashes")
    rows = aligned_zeros(len(taken) + 1, width, np.uint64)
    rows[slots, 0] = keys
    return HashTable(pilots, rows), slots
