"""Words by maximum matching. A word is whole units, so a run of letters or digits is never cut."""

from typing import Any

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import kernel, step
from streamclf.jit.perfect_hash import propose
from streamclf.text.tokenizers.dictionary import Dictionary, hint, look_up
from streamclf.text.tokenizers.letters import GAP, Letters, extend

U = np.uint64


@step
def _add_unit(key: Any, codes: Array, kinds: Array, starts: Array, unit: int) -> Any:
    """The key with this unit, and the same with the gap after it."""
    last = starts[U(unit + 1)] - 1
    for i in range(starts[U(unit)], last):
        key = extend(key, codes[U(i)])
    whole = extend(key, codes[U(last)])
    return (key if kinds[U(last)] == GAP else whole), whole


@kernel
def _longest(codes: Array, kinds: Array, starts: Array, dictionary: Any) -> Any:
    """For each unit, the length of the longest word that starts there and of the longest that ends there,
    and ln of their frequencies. Where no word has two units, the length is 1.

    All candidates grow by a unit at a time, so that no look-up waits for another or for a branch.
    """
    pilots, rows, values, _, hints = dictionary
    units = len(starts) - 1
    # Candidates that are no words write to the spare last column.
    lengths, logs = np.ones((2, units + 1), np.int16), np.empty((2, units + 1), np.float32)
    firsts, slots = np.arange(units, dtype=np.uint32), np.empty(units, np.uint32)
    keys, onward = np.empty(units, np.uint64), np.empty(units, np.uint64)
    for i in range(units):
        onward[i] = _add_unit(U(0), codes, kinds, starts, i)[1]
    alive: Any = units
    length = 1
    while alive:
        alive -= firsts[alive - 1] + length == units
        for i in range(alive):
            keys[i], onward[i] = _add_unit(onward[i], codes, kinds, starts, firsts[i] + length)
        length += 1
        propose(pilots, rows, keys[:alive], slots)
        kept = U(0)
        for i in range(alive):
            key, slot = keys[i], slots[i]
            firsts[kept], keys[kept], onward[kept], slots[kept] = firsts[i], key, onward[i], slot
            kept += U(hints[slot] == hint(key))
        alive, kept = np.int64(kept), U(0)
        for i in range(alive):
            first, found, log = firsts[i], rows[slots[i], 0] == keys[i], values[slots[i], 1]
            is_word = found & (log >= 0)
            start, end = U(first if is_word else units), U(first + length - 1 if is_word else units)
            lengths[0, start] = lengths[1, end] = length
            logs[0, start] = logs[1, end] = log
            firsts[kept], onward[kept] = first, onward[i]
            kept += U(found)
        alive = np.int64(kept)
    return lengths, logs


@kernel
def _cut_backward(lengths: Array, starts: Array, marks: Array) -> None:
    left = 0
    for i in range(len(lengths) - 1, -1, -1):
        left = left - 1 + (left == 0) * lengths[U(i)]
        marks[U(starts[U(i)])] = left == 0


@kernel
def _cut_both(
    codes: Array, kinds: Array, starts: Array, dictionary: Any, lengths: Array, logs: Array, marks: Array
) -> None:
    """`marks` holds the backward cut. Between two places where both cut, the likelier cut is kept."""
    units, first = len(starts) - 1, 0
    while first < units:
        stop = first + lengths[0, first]
        while not marks[starts[stop]]:
            stop += lengths[0, stop]
        if lengths[0, first] < stop - first or lengths[1, stop - 1] < stop - first:
            lead = 0.0
            for side, sign in enumerate((1, -1)):
                at = stop - 1 if side else first
                while first <= at < stop:
                    log = logs[side, at]
                    if lengths[side, at] == 1:
                        log = max(look_up(dictionary, _add_unit(U(0), codes, kinds, starts, at)[0]), 0.0)
                    lead += sign * (log - dictionary[3])
                    at += sign * lengths[side, at]
            if lead > 0:
                word = first
                for at in range(first, stop):
                    marks[starts[at]] = at == word
                    word += lengths[0, at] if at == word else 0
        first = stop


def mark_words(letters: Letters, dictionary: Dictionary, both_ways: bool) -> None:
    codes, kinds, marks, _ = letters
    starts, words = np.flatnonzero(marks), tuple(dictionary)
    lengths, logs = _longest(codes, kinds, starts, words)
    _cut_backward(lengths[1, :-1], starts, marks)
    if both_ways:
        _cut_both(codes, kinds, starts, words, lengths, logs, marks)
