"""Texts as the word tokenizers read them: folded, in one array, and marked where each unit starts.

A tokenizer only moves those marks. Stored models hold keys made by `extend`, so it is part of the
file format.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import kernel, step
from streamclf.text.code_points import code_points
from streamclf.text.features import LONGEST_TEXT
from streamclf.text.folding import CODE_POINTS, LONGEST_FOLD, Folding, Kind

U = np.uint64

# Ignored characters are dropped, which frees their kind to stand for the end of a text.
END, GAP, PUNCTUATION, TIBETAN = int(Kind.IGNORED), int(Kind.SPACE), int(Kind.PUNCTUATION), int(Kind.TIBETAN)
_TSHEG, _CJK, _LETTER, _DIGIT = int(Kind.TSHEG), int(Kind.CJK), int(Kind.LETTER), int(Kind.DIGIT)
_GAP_CODE, _END_CODE = 0x0F0B, 0x0A
_TIBETAN_ZERO, _TIBETAN_LAST_DIGIT = 0x0F20, 0x0F33  # they are written onto syllables with no tsheg
_FACTOR = U(0x9E3779B97F4A7C15)


class Letters(NamedTuple):
    """Each text closes with an END. White space and tshegs between two units are one GAP, written as a
    tsheg, which belongs to the unit before it. `origin` is each letter's place in its own text."""

    codes: Array
    kinds: Array
    marks: Array
    origin: Array


@step
def extend(key: Any, code: Any) -> Any:
    return ((key << U(27) | key >> U(37)) ^ U(code)) * _FACTOR


@step
def key_of(codes: Array, start: int, stop: int) -> Any:
    key = U(0)
    for i in range(start, stop):
        key = extend(key, codes[U(i)])
    return key


@kernel
def _fold(texts: Array, sizes: Array, folds: Array, starts: Array, targets: Array, kind_of: Array) -> Any:
    room = LONGEST_FOLD * np.minimum(sizes, LONGEST_TEXT).sum() + len(sizes)
    codes, origin = np.empty(room, np.uint32), np.empty(room, np.int32)
    kinds, marks = np.empty(room, np.uint8), np.empty(room, np.bool_)
    first = 0
    filled = U(0)
    for size in sizes:
        before: Any = END
        for at in range(min(size, LONGEST_TEXT)):
            code = texts[U(first + at)]
            fold = folds[code]
            for j in range(starts[fold], starts[fold + 1]):
                if fold:
                    code = targets[j]
                kind: Any = np.int64(kind_of[code])
                if kind == END or (kind <= _TSHEG and before <= GAP):
                    continue
                is_digit = kind == _DIGIT or _TIBETAN_ZERO <= code <= _TIBETAN_LAST_DIGIT
                kind = GAP if kind == _TSHEG else _LETTER if is_digit else kind
                codes[filled], kinds[filled], origin[filled] = _GAP_CODE if kind == GAP else code, kind, at
                marks[filled] = kind != GAP and (kind != before or kind in (_CJK, PUNCTUATION))
                filled += U(1)
                before = kind
        filled -= U(before == GAP)
        codes[filled], kinds[filled], marks[filled], origin[filled] = _END_CODE, END, True, size
        filled += U(1)
        first += size
    return codes[:filled], kinds[:filled], marks[:filled], origin[:filled]


class Folder:
    def __init__(self, folding: Folding) -> None:
        # Fold 0 is "stays as it is", with one target that is never read.
        folds = np.zeros(CODE_POINTS, np.uint32)
        folds[folding.fold_from] = np.arange(1, len(folding.fold_from) + 1)
        starts = np.cumsum(np.concatenate([[0, 1], folding.fold_sizes]), dtype=np.int64)
        self._tables = folds, starts, np.insert(folding.fold_to, 0, 0), folding.all_kinds()

    def fold(self, codes: Array, sizes: Array) -> Letters:
        return Letters(*_fold(codes, sizes, *self._tables))

    def fold_texts(self, texts: Sequence[str]) -> Letters:
        return self.fold(code_points("".join(texts)), np.fromiter(map(len, texts), np.int64, len(texts)))

    def fold_lines(self, lines: str) -> Letters:
        """Each line that ends in a line feed as a text, without making a string of each."""
        codes = code_points(lines)
        return self.fold(codes, np.diff(np.flatnonzero(codes == ord("\n")), prepend=-1))
