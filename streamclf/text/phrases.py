"""Finding many phrases in texts at once, after folding.

A text and a phrase are both read as *symbols*: folded characters without the white space, and an EDGE on each
side of a word, a number or a Tibetan syllable. So "sue" is not in "issue", and a line break parts no phrase.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel, step
from streamclf.jit.perfect_hash import build_table, find
from streamclf.text.code_points import code_points, spell
from streamclf.text.folding import CODE_POINTS, LONGEST_FOLD, Folding, Kind

U = np.uint64

EDGE, _START = 0x20, 0x0A  # white space, so no text has them as symbols
# An entry of the character table is a class in the top byte and a code point below it.
_SHIFT, _CODE = U(24), U(0xFFFFFF)
_ALONE, _LETTER, _DIGIT, _TIBETAN, _SPACE, _SKIP, _EXPAND = map(U, range(7))
_CLASSES = {
    Kind.IGNORED: _SKIP,
    Kind.SPACE: _SPACE,
    Kind.TSHEG: _SPACE,
    Kind.CJK: _ALONE,
    Kind.PUNCTUATION: _ALONE,
    Kind.LETTER: _LETTER,
    Kind.DIGIT: _DIGIT,
    Kind.TIBETAN: _TIBETAN,
}
# Thai and Lao, Burmese, Khmer and Korean, in which a space does not stand around every word.
_UNSPACED = (slice(0x0E00, 0x0F00), slice(0x1000, 0x10A0), slice(0x1780, 0x1800), slice(0xAC00, 0xD7A4))
# Editors change these as people type.
_TYPOGRAPHY = {"'": "‘’ʼ", '"': "“”„", "-": "‐‑‒–—−"}

# A window is window << 8 + symbol, for each symbol in turn: its lowest n bytes follow from the last n alone.
_WINDOW, _BYTE, _ENDING = 8, U(8), U(0x3FFF)
_FILTER_BITS = 19
_ONE, _HALF = U(1), U(32)
_FACTOR = U(0x9E3779B97F4A7C15)
_BLOCK = 1024

# A last syllable that ends in a vowel, with or without its silent letter.
_OPEN_SYLLABLE = re.compile(r"(?:(?<= )[ཀ-ཬ]|[\u0f71-\u0f7d\u0f90-\u0fbc]|(?=འ $))(?=འ? $)")


class Symbols:
    """Reads phrases as `find_phrases` reads texts."""

    def __init__(self, folding: Folding) -> None:
        classes = np.array([_CLASSES[kind] for kind in Kind], np.uint32)[folding.all_kinds()]
        for script in _UNSPACED:
            classes[script][classes[script] == _LETTER] = _ALONE
        table = classes << 24 | np.arange(CODE_POINTS, dtype=np.uint32)
        for typed, set_in_type in _TYPOGRAPHY.items():
            table[code_points(set_in_type)] = table[ord(typed)]
        # A character that folds to several points at LONGEST_FOLD entries past the code points.
        sizes = folding.fold_sizes.astype(np.int64)
        folds = np.full((len(sizes), LONGEST_FOLD), _SKIP << _SHIFT, np.uint32)
        folds[np.arange(LONGEST_FOLD) < sizes[:, None]] = table[folding.fold_to]
        places = int(_EXPAND) << 24 | CODE_POINTS + LONGEST_FOLD * np.arange(len(sizes))
        table[folding.fold_from] = np.where(sizes == 1, folds[:, 0], places)
        self.table: Array = np.concatenate([table, folds.ravel()])

    def forms(self, phrase: str, open_ended: bool) -> list[str]:
        """The runs of symbols that count as this phrase. None, if nothing in it can be seen."""
        codes = code_points(phrase)
        out = np.empty(_room(len(codes)), np.uint32)
        symbols = spell(out[1 : _read_phrase(codes, self.table, out)])
        # A Tibetan word is written with a shad when it stands alone, and without one in a sentence.
        symbols = symbols.rstrip("།༎") or symbols
        if open_ended:
            symbols = symbols.rstrip(" ")
        elif last := _OPEN_SYLLABLE.search(symbols):
            # Case particles join such a syllable. After a lone one, ས and ར mostly make another word: ལ, ལས.
            stem, lone = symbols[: last.end()], len(symbols.split()) == 1
            particles = ["འི", "འོ", "འང", "འམ", "འིའོ", "འིས", *("" if lone else "སར")]
            return [symbols, *(f"{stem}{particle} " for particle in particles)]
        return [symbols] if symbols else []


class PhraseTable:
    """Distinct runs of symbols: a filter says where one may end, and a trie is read backwards from there.

    Threads may share it.
    """

    def __init__(self, symbols: Symbols, forms: Sequence[str]) -> None:
        branches: dict[int, int] = {}
        ends = []
        for form in forms:
            node = 0
            for code in map(ord, reversed(form)):
                node = branches.setdefault(node << 21 | code, len(branches) + 1)
            ends.append(node)
        # A branch's row holds the node that it leads to, and above that 1 + the phrase that ends there.
        values = np.arange(1, len(branches) + 1, dtype=U)
        values[np.array(ends, np.intp) - 1] |= np.arange(1, len(ends) + 1, dtype=U) << _HALF
        keys = np.array(list(branches), U) * _FACTOR
        order = np.argsort(keys)
        trie, slots = build_table(keys[order], 2)
        trie.rows[slots, 1] = values[order]
        self.arguments = (symbols.table, *_filter(forms), *trie)
        self._count = len(forms)

    def scratch(self, characters: int) -> tuple[Array, ...]:
        """For texts of up to that length: symbols, walks in the trie, and a mark for each phrase."""
        return (
            np.empty(_room(characters), np.uint32),
            np.empty(_BLOCK + 1, U),
            np.zeros(self._count, np.bool_),
        )


def _filter(forms: Sequence[str]) -> tuple[Array, Array]:
    """For each ending of a window, the bits to shift out to leave it no longer than any phrase that ends so.

    And a bit for the hash of each phrase's window, when it is shortened in that way.
    """
    last = code_points("".join(form[-_WINDOW:].rjust(_WINDOW, "\0") for form in forms)).reshape(-1, _WINDOW)
    windows = (last.astype(U) << _BYTE * np.arange(_WINDOW, dtype=U)[::-1]).sum(axis=1, dtype=U)
    endings, spare = windows & _ENDING, (last == 0).sum(axis=1).astype(np.uint8) * np.uint8(8)
    shifts = np.zeros(int(_ENDING) + 1, np.uint8)
    np.maximum.at(shifts, endings, spare)
    # Any symbol may stand before a phrase that has only one.
    shifts.reshape(-1, 256)[:, endings[last[:, -2] == 0] & U(255)] = 56
    marks = np.zeros(1 << _FILTER_BITS, np.bool_)
    marks[(windows << shifts[endings]) * _FACTOR >> U(64 - _FILTER_BITS)] = True
    return shifts, np.packbits(marks, bitorder="little")


def _room(characters: int) -> int:
    return 2 * LONGEST_FOLD * characters + 3


@step
def _put(entry: Any, out: Array, size: Any, last: Any, spaced: Any) -> tuple[Any, Any, Any]:
    """`last` is the class of the last symbol, and `spaced` whether a space has followed. Nothing branches."""
    kind = entry >> _SHIFT
    seen = kind < _SPACE
    out[size] = EDGE
    size += U(seen & ((kind != last) | (spaced & (kind != _ALONE))))
    out[size] = entry & _CODE
    return size + U(seen), kind if seen else last, (kind == _SPACE) | (spaced & (kind == _SKIP))


@step
def _read(codes: Array, table: Array, out: Array) -> Any:
    size, last, spaced, at, end = _ONE, _ALONE, False, U(0), U(len(codes))
    out[0] = _START
    while at < end:
        entry = U(table[codes[at]])
        at += _ONE
        if entry >> _SHIFT == _EXPAND:
            for i in range(LONGEST_FOLD):
                size, last, spaced = _put(U(table[(entry & _CODE) + U(i)]), out, size, last, spaced)
        else:
            size, last, spaced = _put(entry, out, size, last, spaced)
        # Most of a Chinese text passes through this loop alone.
        while last == _ALONE and at < end and table[codes[at]] <= _CODE:
            out[size] = table[codes[at]]
            size, at = size + _ONE, at + _ONE
    out[size] = EDGE
    return size + U(last != _ALONE)


@lean_kernel
def _read_phrase(codes: Array, table: Array, out: Array) -> Any:
    return _read(codes, table, out)


@step
def find_phrases(codes: Array, phrases: Any, scratch: Any, found: Array) -> int:
    """Put the numbers of the phrases that a text holds in `found`, each once, and say how many.

    A walk is a place in the text and a node of the trie. All walks take each step together, so that the
    processor overlaps their look-ups and has no branch to guess.
    """
    table, shifts, marks, pilots, rows = phrases
    symbols, walks, marked = scratch
    size, count = int(np.int64(_read(codes, table, symbols))), 0
    window = U(0)
    for block in range(1, size, _BLOCK):
        alive = U(0)
        for place in range(block, min(block + _BLOCK, size)):
            window = (window << _BYTE) + symbols[U(place)]
            mark = (window << shifts[window & _ENDING]) * _FACTOR >> U(64 - _FILTER_BITS)
            walks[alive] = U(place) << _HALF
            alive += U(marks[mark >> U(3)]) >> (mark & U(7)) & _ONE
        while alive:
            going, alive = alive, U(0)
            for i in range(going):
                at, node = walks[i] >> _HALF, U(np.uint32(walks[i]))
                branch = rows[find(pilots, rows, (node << U(21) | symbols[at]) * _FACTOR), 1]
                walks[alive] = (at - _ONE) << _HALF | U(np.uint32(branch))
                alive += U(branch != 0)
                phrase = np.int64(branch >> _HALF) - 1
                if phrase >= 0 and not marked[phrase]:
                    found[count], marked[phrase] = phrase, True
                    count += 1
    for i in range(count):
        marked[found[i]] = False
    return count
