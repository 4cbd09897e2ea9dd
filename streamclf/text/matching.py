"""Words by maximum matching. A word is whole units, so a run of letters or digits is never cut."""

from typing import Any

import numpy as np

from streamclf.text.compiled import kernel, step
from streamclf.text.dictionary import ABSENT, Dictionary, look_up
from streamclf.text.folding import Array
from streamclf.text.letters import GAP, Letters, extend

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
    and ln of their frequencies. Where no word has two units, the length is 1."""
    units = len(starts) - 1
    lengths, logs = np.ones((2, units), np.int32), np.empty((2, units), np.float32)
    # All the pairs first: these look-ups do not wait for each other.
    keys, pairs = np.empty(units, np.uint64), np.empty(units)
    for i in range(units - 1):
        key, keys[i] = _add_unit(_add_unit(U(0), codes, kinds, starts, i)[1], codes, kinds, starts, i + 1)
        pairs[i] = look_up(dictionary, key)
    for i in range(units - 2, -1, -1):
        last, onward, log = i + 1, keys[i], pairs[i]
        while log != ABSENT:
            if log >= 0:
                lengths[0, i] = lengths[1, last] = last - i + 1
                logs[0, i] = logs[1, last] = log
            last += 1
            if last == units:
                break
            key, onward = _add_unit(onward, codes, kinds, starts, last)
            log = look_up(dictionary, key)
    return lengths, logs


@kernel
def _cut_backward(lengths: Array, starts: Array, marks: Array) -> None:
    left = 0
    for i in range(len(lengths) - 1, -1, -1):
        left = (left if left else lengths[i]) - 1
        marks[starts[i]] = left == 0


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
    _cut_backward(lengths[1], starts, marks)
    if both_ways:
        _cut_both(codes, kinds, starts, words, lengths, logs, marks)
