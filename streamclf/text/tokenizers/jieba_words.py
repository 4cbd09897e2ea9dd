"""jieba's words: the likeliest cut by its dictionary, then its hidden Markov model over what is left.

The method is compiled here and runs on jieba's own tables, which a model stores. The tests hold it to
the words that jieba gives. Scripts that jieba would cut into single letters stay in units.
"""

from typing import Any, NamedTuple

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import kernel, step
from streamclf.text.tokenizers.dictionary import REMOVED, Dictionary, likeliest_cut, look_up
from streamclf.text.tokenizers.letters import GAP, Letters, key_of

FIRST_HAN, LAST_HAN = 0x4E00, 0x9FD5
STATES = "BEMS"  # a character begins a word, ends it, is in its middle, or is a single
_B, _E, _M, _S = range(4)
# The two states that each may follow; the second wins a tie.
_BEFORE = ((_E, _S), (_B, _M), (_B, _M), (_E, _S))
_JOINING = tuple(b"+#&._%-")
_POINT, _PERCENT = b".%"


class Markov(NamedTuple):
    """ln P of the first state, of each step from a state to a state, and of each Han character in a state."""

    first: Array
    steps: Array
    characters: Array


@step
def _is_han(code: Any) -> Any:
    return FIRST_HAN <= code <= LAST_HAN


@step
def _is_digit(code: Any) -> Any:
    return 0x30 <= code <= 0x39


@step
def _is_alphanumeric(code: Any) -> Any:
    return 0x61 <= code <= 0x7A or _is_digit(code)


@step
def _follow(scores: Any, steps: Array, emitted: Array, state: int, back: Array) -> Any:
    low, high = _BEFORE[state]
    one = scores[low] + steps[low, state] + emitted[state]
    other = scores[high] + steps[high, state] + emitted[state]
    back[state] = low if one > other else high
    return max(one, other)


@step
def _guess_words(
    codes: Array, start: int, stop: int, dictionary: Any, markov: Any, back: Array, marks: Array
) -> None:
    """Viterbi over a run of Han characters."""
    first, steps, characters = markov
    emitted = characters[codes[start] - FIRST_HAN]
    scores = first[0] + emitted[0], first[1] + emitted[1], first[2] + emitted[2], first[3] + emitted[3]
    for i in range(start + 1, stop):
        emitted = characters[codes[i] - FIRST_HAN]
        scores = (
            _follow(scores, steps, emitted, _B, back[i]),
            _follow(scores, steps, emitted, _E, back[i]),
            _follow(scores, steps, emitted, _M, back[i]),
            _follow(scores, steps, emitted, _S, back[i]),
        )
    state, end = _E if scores[_E] > scores[_S] else _S, stop
    for i in range(stop - 1, start - 1, -1):
        marks[i] = i == start or state in (_B, _S)
        if marks[i]:
            if end - i > 1 and look_up(dictionary, key_of(codes, i, end)) == REMOVED:
                for j in range(i, end):
                    marks[j] = True
            end = i
        if i > start:
            state = back[i, state]


@step
def _join_singles(
    codes: Array, start: int, stop: int, dictionary: Any, markov: Any, back: Array, marks: Array
) -> None:
    if stop - start < 2 or look_up(dictionary, key_of(codes, start, stop)) >= 0:
        return
    while start < stop:
        end = start + 1
        if _is_han(codes[start]):
            while end < stop and _is_han(codes[end]):
                end += 1
            _guess_words(codes, start, end, dictionary, markov, back, marks)
        elif _is_alphanumeric(codes[start]):
            # [a-z0-9]+(\.[0-9]+)?%?
            while end < stop and _is_alphanumeric(codes[end]):
                end += 1
            if end + 1 < stop and codes[end] == _POINT and _is_digit(codes[end + 1]):
                end += 1
                while end < stop and _is_digit(codes[end]):
                    end += 1
            end += end < stop and codes[end] == _PERCENT
            for i in range(start + 1, end):
                marks[i] = False
        start = end


@step
def _block_end(codes: Array, kinds: Array, marks: Array, start: int) -> int:
    """Where the run of units that jieba cuts, from `start` on, ends. The last letter is always an END."""
    stop = at = start
    while _is_han(codes[at]) or _is_alphanumeric(codes[at]) or codes[at] in _JOINING:
        at += 1
        if marks[at] or kinds[at] == GAP:
            stop = at
    return stop


@kernel
def _cut(codes: Array, kinds: Array, marks: Array, dictionary: Any, markov: Any) -> None:
    best, ends = np.empty(len(codes)), np.empty(len(codes), np.int32)
    back = np.empty((len(codes), len(STATES)), np.uint8)
    start = 0
    while start < len(codes):
        stop = _block_end(codes, kinds, marks, start) if marks[start] else start
        if stop == start:
            start += 1
            continue
        likeliest_cut(codes, start, stop, dictionary, best, ends)
        singles = start
        while start < stop:
            end = ends[start]
            for i in range(start, end):
                marks[i] = i == start
            if end - start > 1:
                _join_singles(codes, singles, start, dictionary, markov, back, marks)
                singles = end
            start = end
        _join_singles(codes, singles, stop, dictionary, markov, back, marks)


def mark_words(letters: Letters, dictionary: Dictionary, markov: Markov) -> None:
    _cut(*letters[:3], tuple(dictionary), tuple(markov))
