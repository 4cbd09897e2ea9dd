"""What each character folds to, and what kind of character that is.

A model stores these arrays, so that a new Unicode or OpenCC release cannot change its answers.
"""

import unicodedata
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from streamclf.jit.arrays import Array

CODE_POINTS = 0x110000
LONGEST_FOLD = 4


class Kind(IntEnum):
    IGNORED = 0
    SPACE = 1
    TSHEG = 2
    CJK = 3
    PUNCTUATION = 4
    LETTER = 5
    DIGIT = 6
    TIBETAN = 7


class Folding(NamedTuple):
    """Character `fold_from[i]` becomes the next `fold_sizes[i]` of `fold_to`; the others stay.

    Characters from `kind_starts[i]` up to the next start are of `kinds[i]`.
    """

    fold_from: Array
    fold_sizes: Array
    fold_to: Array
    kind_starts: Array
    kinds: Array

    def translation(self) -> dict[int, str]:
        """The folding as a table for `str.translate`."""
        folded = "".join(map(chr, self.fold_to.tolist()))
        ends = np.cumsum(self.fold_sizes, dtype=np.int64).tolist()
        spans = zip(self.fold_from.tolist(), self.fold_sizes.tolist(), ends, strict=True)
        return {code: folded[end - size : end] for code, size, end in spans}

    def all_kinds(self) -> Array:
        """The kind of every code point."""
        return np.repeat(self.kinds, np.ediff1d(self.kind_starts, to_end=CODE_POINTS - self.kind_starts[-1:]))


_HAN = (range(0x3400, 0xA000), range(0x20000, 0x323B0))
_HANGUL = range(0xAC00, 0xD7A4)
_ASSIGNED = 0x20000  # past here there are only ideographs, invisible tags and private use
_COMPATIBILITY_HAN = range(0x2F800, 0x2FA1E)
_BY_CATEGORY = {"L": Kind.LETTER, "M": Kind.LETTER, "N": Kind.DIGIT, "Z": Kind.SPACE, "C": Kind.SPACE}


def _kinds() -> Array:
    categories = list(map(unicodedata.category, map(chr, range(_ASSIGNED))))
    kind_of = {name: _BY_CATEGORY.get(name[0], Kind.PUNCTUATION) for name in set(categories)}
    # Characters newer than this Python's Unicode are mostly emoji.
    kind_of |= {"Cf": Kind.IGNORED, "Cn": Kind.PUNCTUATION}
    kinds = np.full(CODE_POINTS, Kind.SPACE, np.uint8)
    kinds[:_ASSIGNED] = np.frombuffer(bytes(map(kind_of.__getitem__, categories)), np.uint8)
    for start, stop, kind in (
        (0x0F00, 0x1000, Kind.TIBETAN),
        (0x3005, 0x3200, Kind.CJK),  # kana, bopomofo
        (0x3400, 0xA4D0, Kind.CJK),  # Han, Yi
        (0xF900, 0xFB00, Kind.CJK),
    ):
        block = kinds[start:stop]
        block[(block == Kind.LETTER) | (block == Kind.DIGIT)] = kind
    kinds[_ASSIGNED:0x40000] = Kind.CJK
    kinds[0x0F0B:0x0F0D] = Kind.TSHEG
    kinds[0x200B] = Kind.SPACE  # the zero-width space parts words in Thai and Khmer
    kinds[0xFE00:0xFE10] = kinds[0xE0000:0xE1000] = Kind.IGNORED  # variation selectors, tags
    return kinds


def _folds() -> dict[int, str]:
    import opencc

    han = [chr(code) for block in _HAN for code in block]
    simple = opencc.OpenCC("t2s").convert("\n".join(han)).split("\n")
    folds = {ord(old): new for old, new in zip(han, simple, strict=True) if old != new}
    folds = {code: new.translate(folds) for code, new in folds.items()}
    simplified = dict(folds)
    # Decomposing makes é and e + ´ the same, one character at a time, which composing cannot.
    for block in (range(_HANGUL.start), range(_HANGUL.stop, _ASSIGNED), _COMPATIBILITY_HAN):
        for code in block:
            old = chr(code)
            new = unicodedata.normalize("NFKD", old).casefold()
            if new != old and len(new := unicodedata.normalize("NFKD", new)) <= LONGEST_FOLD:
                folds[code] = new.translate(simplified)
    return folds


@cache
def current_folding() -> Folding:
    """Compatibility forms, case, and traditional to simplified, by the installed Unicode and OpenCC."""
    folds, kinds = dict(sorted(_folds().items())), _kinds()
    starts = np.flatnonzero(np.diff(kinds, prepend=np.uint8(255)))
    return Folding(
        np.array(list(folds), np.uint32),
        np.array([len(new) for new in folds.values()], np.uint8),
        np.array([ord(character) for new in folds.values() for character in new], np.uint32),
        starts.astype(np.uint32),
        kinds[starts],
    )
