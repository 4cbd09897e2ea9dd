"""A word tokenizer: fold, mark the words, drop stop words and punctuation, join the rest with spaces."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import kernel
from streamclf.jit.perfect_hash import build_table, find
from streamclf.text.code_points import spell
from streamclf.text.features import chunks
from streamclf.text.tokenizers.letters import END, GAP, PUNCTUATION, Folder, Letters, extend, key_of

U = np.uint64
_SPACE = 0x20


@kernel
def _line_keys(codes: Array, stops: Array) -> Array:
    keys = np.empty(len(stops), np.uint64)
    for i, stop in enumerate(stops):
        keys[i] = key_of(codes, stops[i - 1] + 1 if i else 0, stop)
    return keys


@kernel
def _join(letters: Any, texts: int, pilots: Array, rows: Array) -> tuple[Array, Array, Array]:
    """Words have no usual length, so these loops go by letters and do not branch where a word ends."""
    codes, kinds, marks, origin = letters
    keys, wanted = np.empty(len(codes), np.uint64), np.empty(len(codes), np.bool_)
    word, key, wordy = U(0), U(0), False
    for i in range(len(codes) - 1):
        kind, is_last = kinds[i], marks[i + 1]
        longer = extend(key, codes[i])
        keys[word] = key if kind == GAP else longer
        wanted[word] = wordy = wordy | ((kind > GAP) & (kind != PUNCTUATION))
        key, wordy = longer * U(not is_last), wordy & (not is_last)
        word += U(is_last)
    for i in range(word):
        wanted[i] &= find(pilots, rows, keys[i]) == len(rows) - 1

    joined, places = np.empty(2 * len(codes), np.uint32), np.empty(2 * len(codes), np.int32)
    ends, filled, word, text = np.zeros(texts + 1, np.int64), U(0), U(0), U(1)
    for i in range(len(codes) - 1):
        kind, is_last, keep = kinds[i], marks[i + 1], wanted[word]
        joined[filled], places[filled] = codes[i], origin[i]
        filled += U(keep & ((kind != GAP) | (not is_last)))
        joined[filled], places[filled] = _SPACE, origin[i]
        filled += U(keep & is_last)
        word += U(is_last)
        ends[text] = filled
        text += U(kind == END)
    ends[texts] = filled
    return joined[:filled], ends[1:] - ends[:-1], places[:filled]


class Tokenizer:
    """`mark` moves the marks from where units start to where words do. `stop_words` has one a line."""

    def __init__(self, folder: Folder, mark: Callable[[Letters], None], stop_words: str) -> None:
        self._folder, self._mark = folder, mark
        codes, kinds, _, _ = folder.fold_lines(stop_words)
        keys = np.unique(_line_keys(codes, np.flatnonzero(kinds == END)))
        self._stop_words, _ = build_table(keys[keys > 0], 1)

    def cut(self, codes: Array, sizes: Array) -> tuple[Array, Array, Array]:
        """The words of a chunk, each with a space after it; each text's new size; each letter's old place."""
        letters = self._folder.fold(codes, sizes)
        self._mark(letters)
        return _join(tuple(letters), len(sizes), *self._stop_words)

    def __call__(self, texts: Sequence[str]) -> list[str]:
        """Each text as its words."""
        found = []
        for _, codes, sizes in chunks(texts):
            codes, sizes, _ = self.cut(codes, sizes)
            words = spell(codes)
            found += [words[start:stop] for start, stop in pairwise([0, *np.cumsum(sizes).tolist()])]
        return found

    def locate(self, text: str) -> tuple[str, Array]:
        """A text's words, and the place in the text of each of their letters."""
        _, codes, sizes = next(chunks([text]))
        codes, _, places = self.cut(codes, sizes)
        return spell(codes), places
