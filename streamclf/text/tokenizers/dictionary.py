"""A dictionary of words and their frequencies, as a table of every word and every beginning of one."""

from typing import Any, NamedTuple

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import kernel, step
from streamclf.jit.perfect_hash import build_table, find
from streamclf.text.tokenizers.letters import END, Letters, extend

U = np.uint64

LONGEST_WORD = 100
UNSTATED = -1  # a frequency that the user left to us
# What `look_up` gives for a key that is no word; for a word it gives ln(frequency), which is 0 or more.
REMOVED, BEGINNING, ABSENT = -1.0, -2.0, -3.0


class Dictionary(NamedTuple):
    pilots: Array
    rows: Array
    logs: Array  # the rows as floats
    log_total: float
    hints: Array  # a byte of each row's key: small enough to stay in the cache and turn most misses away


@step
def hint(key: Any) -> Any:
    return np.uint8(key >> U(24))


@step
def look_up(dictionary: Any, key: Any) -> Any:
    pilots, rows, logs = dictionary[:3]
    return logs[find(pilots, rows, key), 1]


@step
def likeliest_cut(codes: Array, start: int, stop: int, dictionary: Any, best: Array, ends: Array) -> None:
    """Of the likeliest cut of codes[i:stop], best[i] gets ln P and ends[i] the end of its first word."""
    log_total = dictionary[3]
    best[stop] = 0
    for i in range(stop - 1, start - 1, -1):
        top, end, key = -np.inf, 0, U(0)
        for j in range(i, stop):
            key = extend(key, codes[U(j)])
            log = look_up(dictionary, key)
            if log == ABSENT:
                break
            if log >= 0 and log - log_total + best[U(j + 1)] >= top:
                top, end = log - log_total + best[U(j + 1)], j + 1
        best[U(i)], ends[U(i)] = (top, end) if end else (-log_total + best[U(i + 1)], i + 1)


@kernel
def _beginnings(codes: Array, kinds: Array) -> Array:
    keys, key, filled = np.empty(len(codes), np.uint64), U(0), 0
    for i in range(len(codes)):
        key = U(0) if kinds[i] == END else extend(key, codes[i])
        keys[filled] = key
        filled += key != 0
    return keys[:filled]


@kernel
def _enter(codes: Array, stops: Array, frequencies: Array, own: int, pilots: Array, rows: Array) -> float:
    """Give each word its frequency, and return ln of their sum."""
    logs, slots = rows.view(np.float64), np.empty(len(stops), np.int64)
    sums, start = np.zeros(len(rows)), 0
    for i, stop in enumerate(stops):
        key = U(0)
        for j in range(start, stop):
            key = extend(key, codes[j])
        slots[i], start = find(pilots, rows, key) if key else len(rows) - 1, stop + 1
    # Words that fold to one, as 電腦 and 电脑 do, add up.
    first_own = len(stops) - own
    for i in range(first_own):
        sums[slots[i]] += frequencies[i]
    for slot in range(len(rows)):
        logs[slot, 1] = np.log(sums[slot]) if sums[slot] >= 1 else BEGINNING
    logs[-1, 1], total = ABSENT, max(sums.sum(), 1.0)

    best, ends = np.empty(len(codes) + 1), np.empty(len(codes) + 1, np.int64)
    for i in range(first_own, len(stops)):
        frequency = float(frequencies[i])
        if slots[i] == len(rows) - 1:
            continue
        if frequency < 0:
            # Just enough to beat the likeliest cut of the word into others.
            start = stops[i - 1] + 1 if i else 0
            likeliest_cut(codes, start, stops[i], (pilots, rows, logs, np.log(total)), best, ends)
            frequency = np.floor(np.exp(best[start]) * total) + 1
        logs[slots[i], 1] = np.log(frequency) if frequency else REMOVED
        total += frequency
    return float(np.log(total))


def build_dictionary(words: Letters, frequencies: Array, own: int) -> Dictionary:
    """The last `own` words are the user's: they overrule the others, and a frequency of 0 removes one."""
    keys = np.sort(_beginnings(words.codes, words.kinds))
    table, _ = build_table(keys[np.diff(keys, prepend=U(0)) > 0], 2)
    log_total = _enter(words.codes, np.flatnonzero(words.kinds == END), frequencies, own, *table)
    hints = (table.rows[:, 0] >> U(24)).astype(np.uint8)
    return Dictionary(*table, table.rows.view(np.float64), log_total, hints)
