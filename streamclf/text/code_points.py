"""Text to and from code points, the form that the kernels read."""

import sys
from collections.abc import Sequence
from typing import Self, overload

import numpy as np

from streamclf.jit.arrays import Array

_CODE = np.dtype(np.uint32)


def code_points(text: str) -> Array:
    # Python has a fast path for this codec, which writes in the machine's byte order after a mark.
    return np.frombuffer(text.encode("utf-32", "surrogatepass"), _CODE, -1, 4)


def spell(codes: Array) -> str:
    return str(codes.data, f"utf-32-{sys.byteorder[0]}e", "surrogatepass")


class CodePoints(Sequence[str]):
    """Text i is `codes[ends[i] : ends[i + 1]]`. No code point may be past U+10FFFF."""

    def __init__(self, codes: Array, ends: Array) -> None:
        self.codes = codes
        self.ends = ends

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        return cls(code_points("".join(texts)), np.cumsum([0, *map(len, texts)]))

    def __len__(self) -> int:
        return len(self.ends) - 1

    @overload
    def __getitem__(self, index: int) -> str: ...

    @overload
    def __getitem__(self, index: slice) -> list[str]: ...

    def __getitem__(self, index: int | slice) -> str | list[str]:
        rows = range(len(self))[index]
        if isinstance(rows, range):
            return [self[row] for row in rows]
        return spell(self.codes[self.ends[rows] : self.ends[rows + 1]])
