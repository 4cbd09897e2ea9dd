"""Text to 64-bit feature keys. Training and serving both count with `scan`.

Stored models hold these keys, so the arithmetic here is part of the file format.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel, step
from streamclf.text.code_points import CodePoints, code_points
from streamclf.text.folding import CODE_POINTS, LONGEST_FOLD, Folding, Kind

U = np.uint64

LONGEST_TEXT = 1_000_000  # characters that are read; the rest of a longer text is passed over
CHUNK = 1 << 15  # characters in one kernel call: few enough to stay in the processor's cache


class Features(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Which features a model uses.

    With both units and pairs, the first and the last unit also pair with the text's edge.
    With `cut`, the text is words that a tokenizer has joined with spaces, and each is one unit.
    """

    units: bool = True
    pairs: bool = True
    grams: bool = True
    punctuation: bool = True
    cut: bool = False

    @property
    def flags(self) -> int:
        return self.units * _UNITS | self.pairs * _PAIRS | self.grams * _GRAMS


_UNITS, _PAIRS, _GRAMS = 1, 2, 4
PAIR, GRAM, END = -1, -2, -3

# An entry of the character table is an action in the top byte and a code point below it.
_ACTION_SHIFT, _CODE = U(24), U(0xFFFFFF)
_ALONE, _BREAK, _WORD, _SYLLABLE, _SKIP, _EXPAND, _RETURN = range(7)

_UNIT_FACTOR = U(0x9E3779B97F4A7C15)
_PAIR_FACTOR = U(0xD6E8FEB86659FD93)
_GRAM_FACTOR = U(0xA0761D6478BD642F)
_EDGE = U(0x20)  # stands around a word in its 4-grams, and around the text in its pairs
_ONE = U(1)


def character_table(folding: Folding, features: Features) -> Array:
    """An entry for each code point, then the characters of those that fold to several."""
    actions = np.full(len(Kind), _WORD, np.uint32)
    actions[[Kind.IGNORED, Kind.SPACE]] = _SKIP, _BREAK
    if not features.cut:
        actions[[Kind.TSHEG, Kind.CJK, Kind.TIBETAN]] = _BREAK, _ALONE, _SYLLABLE
        actions[Kind.PUNCTUATION] = _ALONE if features.punctuation else _BREAK
    table = (actions << 24)[folding.all_kinds()]
    table |= np.arange(CODE_POINTS, dtype=np.uint32)
    sizes = folding.fold_sizes.astype(np.int64)
    ends = np.cumsum(sizes)
    expansions = np.insert(table[folding.fold_to], ends, _RETURN << 24)
    starts = ends - sizes + np.arange(len(sizes))
    table[folding.fold_from] = np.where(sizes == 1, expansions[starts], _EXPAND << 24 | CODE_POINTS + starts)
    return np.concatenate([table, expansions])


def room(characters: int) -> int:
    """The size of a buffer that `scan` cannot overrun on a text of this length."""
    return 3 * (LONGEST_FOLD * min(characters, LONGEST_TEXT) + 2)


def chunks(texts: Sequence[str], most: int = CHUNK) -> Iterator[tuple[int, Array, Array]]:
    """Yield (index of the first text, code points, each text's length) for runs of up to `most` texts."""
    if isinstance(texts, CodePoints):
        yield from _ready_chunks(texts, most)
        return
    try:
        if len(texts) == 1:
            codes = code_points("".join(texts))
            yield 0, codes, np.array([len(codes)])
            return
        # A run at a time, so that its texts are still in the processor's cache when they are joined.
        for first in range(0, len(texts), most):
            run, start = texts[first : first + most], 0
            sizes = np.fromiter(map(len, run), np.int64, len(run))
            while start < len(run):
                stop = _chunk_end(sizes, start)
                yield first + start, code_points("".join(run[start:stop])), sizes[start:stop]
                start = stop
    except TypeError:
        index, text = next((i, text) for i, text in enumerate(texts) if not isinstance(text, str))
        raise TypeError(f"text {index} is {type(text).__name__}, not str") from None


def _ready_chunks(texts: CodePoints, most: int) -> Iterator[tuple[int, Array, Array]]:
    sizes, start = texts.ends[1:] - texts.ends[:-1], 0
    while start < len(sizes):
        stop = _chunk_end(sizes[: start + most], start)
        yield start, texts.codes[texts.ends[start] : texts.ends[stop]], sizes[start:stop]
        start = stop


@lean_kernel
def _chunk_end(sizes: Array, start: int) -> int:
    total, stop = sizes[start], start + 1
    while stop < len(sizes) and total + sizes[stop] <= CHUNK:
        total += sizes[stop]
        stop += 1
    return stop


@step
def _join(left: Any, right: Any, factor: Any) -> Any:
    return ((left << U(27) | left >> U(37)) ^ right) * factor


@step
def _note(spans: Any, at: Any, start: Any, stop: Any) -> None:
    if spans is not None:
        spans[at, 0], spans[at, 1] = start, stop


@step
def scan(codes: Array, table: Array, flags: int, keys: Array, spans: Any) -> tuple[int, int]:
    """Write the keys of a text's 4-grams, units and pairs into `keys`, and say from where to where.

    Units and then pairs grow up from a point in the buffer and 4-grams grow down from it, so that
    they end as one run. `spans`, unless None, gets for a unit its start and end in the text, for a
    4-gram (the number of its unit, GRAM), and for a pair (the number of its first unit, PAIR).
    """
    end = U(min(len(codes), LONGEST_TEXT))
    middle = U(LONGEST_FOLD) * end + _ONE
    low = high = middle
    at = expansion = began = word = gram = letters = U(0)
    inside: Any = _BREAK
    while True:
        if expansion:
            entry = U(table[expansion])
            expansion += _ONE
        elif at < end:
            entry = U(table[codes[at]])
            at += _ONE
        elif inside != _BREAK:
            entry = U(_BREAK) << _ACTION_SHIFT
            at += _ONE
        else:
            break
        action, code = np.int64(entry >> _ACTION_SHIFT), entry & _CODE
        if action >= _SKIP:
            if action != _SKIP:
                expansion = code if action == _EXPAND else U(0)
            continue
        if action != inside and inside != _BREAK:
            keys[low - _ONE] = (gram << U(16) ^ _EDGE) * _GRAM_FACTOR
            _note(spans, low - _ONE, high - middle, GRAM)
            low -= U(letters >= U(3))
            keys[high] = word
            _note(spans, high, began, max(at - _ONE, began + _ONE))
            high += _ONE
            inside = _BREAK
        if action == _ALONE:
            keys[high] = code * _UNIT_FACTOR
            _note(spans, high, at - _ONE, at)
            high += _ONE
            # Most of a Chinese text passes through this loop alone.
            while not expansion and at < end and table[codes[at]] <= _CODE:
                keys[high] = U(table[codes[at]]) * _UNIT_FACTOR
                _note(spans, high, at, at + _ONE)
                high += _ONE
                at += _ONE
        elif action != _BREAK:
            if inside == _BREAK:
                inside, began, word, gram, letters = action, at - _ONE, U(0), _EDGE, U(0)
            while True:
                word = _join(word, code, _UNIT_FACTOR)
                if action == _WORD:
                    gram = gram << U(16) ^ code
                    letters += _ONE
                    keys[low - _ONE] = gram * _GRAM_FACTOR
                    _note(spans, low - _ONE, high - middle, GRAM)
                    low -= U(letters >= U(3))
                if expansion or at == end or U(table[codes[at]]) >> _ACTION_SHIFT != U(action):
                    break
                code = table[codes[at]] & _CODE
                at += _ONE
    stop = high
    if flags & _PAIRS and high > middle:
        units, pairs = keys[middle:high], keys[high:]
        for i in range(len(units) - 1):
            pairs[i] = _join(units[i], units[U(i + 1)], _PAIR_FACTOR)
            _note(spans, high + U(i), i, PAIR)
        stop += U(len(units) - 1)
        if flags & _UNITS:
            keys[stop] = _join(_EDGE, units[0], _PAIR_FACTOR)
            keys[stop + _ONE] = _join(units[-1], _EDGE, _PAIR_FACTOR)
            _note(spans, stop, 0, END)
            _note(spans, stop + _ONE, len(units) - 1, END)
            stop += U(2)
    if not flags & _GRAMS:
        low = middle
    if not flags & _UNITS:
        low = high
    return int(np.int64(low)), int(np.int64(stop))


@step
def is_space(code: Any) -> Any:
    """What `str.strip` removes."""
    if code < 0x85:
        return 9 <= code <= 13 or 28 <= code <= 32
    if code > 0x3000:
        return False
    return 0x2000 <= code <= 0x200A or code in (0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)


@step
def text_hash(codes: Array) -> Any:
    """A hash of the exact text, outer white space aside. It is a sum, so that it runs in vector lanes."""
    start, stop = 0, len(codes)
    while start < stop and is_space(codes[start]):
        start += 1
    while start < stop and is_space(codes[stop - 1]):
        stop -= 1
    kept = codes[start:stop]
    total = _PAIR_FACTOR
    for i in range(len(kept)):
        mixed = (U(i + 1) << U(21) | U(kept[i])) * _UNIT_FACTOR
        mixed = (mixed ^ mixed >> U(32)) * _GRAM_FACTOR
        total += mixed ^ mixed >> U(29)
    return total


@lean_kernel
def hash_each(codes: Array, sizes: Array, hashes: Array) -> None:
    start = 0
    for i in range(len(sizes)):
        hashes[i] = text_hash(codes[start : start + sizes[i]])
        start += sizes[i]


def text_hashes(texts: Sequence[str]) -> Array:
    hashes = np.empty(len(texts), np.uint64)
    for first, codes, sizes in chunks(texts):
        hash_each(codes, sizes, hashes[first:])
    return hashes
