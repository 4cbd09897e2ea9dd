"""A word tokenizer: fold, mark the words, drop stop words and punctuation, join the rest with spaces."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from streamclf.text.compiled import kernel
from streamclf.text.features import chunks
from streamclf.text.folding import Array
from streamclf.text.letters import END, GAP, PUNCTUATION, Folder, Letters, key_of
from streamclf.text.lookup import build_table, find

U = np.uint64
_SPACE = 0x20


@kernel
def _line_keys(codes: Array, stops: Array) -> Array:
    keys = np.empty(len(stops), np.uint64)
    for i, stop in enumerate(stops):
        keys[i] = key_of(codes, stops[i - 1] + 1 if i else 0, stop)
    return keys


@kernel
def _join(letters: Any, starts: Array, texts: int, pilots: Array, rows: Array) -> Any:
    codes, kinds, _, origin = letters
    room = len(codes) + len(starts)
    joined, places, ends = np.empty(room, np.uint32), np.empty(room, np.int32), np.zeros(texts + 1, np.int64)
    filled, text = U(0), 0
    for i in range(len(starts)):
        start = starts[i]
        if kinds[U(start)] == END:
            text += 1
            ends[text] = filled
            continue
        stop = starts[i + 1] - (kinds[U(starts[i + 1] - 1)] == GAP)
        at, wanted = filled, False
        for j in range(start, stop):
            joined[at], places[at] = codes[U(j)], origin[U(j)]
            wanted |= kinds[U(j)] != PUNCTUATION
            at += U(1)
        joined[at], places[at] = _SPACE, places[at - U(1)]
        wanted &= find(pilots, rows, key_of(codes, start, stop)) == len(rows) - 1
        filled = at + U(1) if wanted else filled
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
        joined: tuple[Array, Array, Array]
        joined = _join(tuple(letters), np.flatnonzero(letters.marks), len(sizes), *self._stop_words)
        return joined

    def __call__(self, texts: Sequence[str]) -> list[str]:
        """Each text as its words."""
        found = []
        for _, codes, sizes in chunks(texts):
            codes, sizes, _ = self.cut(codes, sizes)
            words = _spell(codes)
            found += [words[start:stop] for start, stop in pairwise([0, *np.cumsum(sizes).tolist()])]
        return found

    def locate(self, text: str) -> tuple[str, Array]:
        """A text's words, and the place in the text of each of their letters."""
        _, codes, sizes = next(chunks([text]))
        codes, _, places = self.cut(codes, sizes)
        return _spell(codes), places


def _spell(codes: Array) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")
