"""Many short byte strings in one, which is how compiled code writes them."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import Self, overload

import numpy as np

from streamclf.jit.arrays import Array


class Packed(Sequence[bytes]):
    """Item i is `data[ends[i] : ends[i + 1]]`. It is cut out only when it is asked for."""

    def __init__(self, data: bytes, ends: Array) -> None:
        self.data, self.ends = data, ends
        self.sizes: Array = ends[1:] - ends[:-1]

    @classmethod
    def of(cls, items: Sequence[bytes]) -> Self:
        ends = np.zeros(len(items) + 1, np.int64)
        np.fromiter(map(len, items), np.int64, len(items)).cumsum(out=ends[1:])
        return cls(b"".join(items), ends)

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[bytes]:
        # The quickest way to cut bytes at known places.
        return map(BytesIO(self.data).read, self.sizes.tolist())

    @overload
    def __getitem__(self, index: int) -> bytes: ...

    @overload
    def __getitem__(self, index: slice) -> list[bytes]: ...

    def __getitem__(self, index: int | slice) -> bytes | list[bytes]:
        rows = range(len(self))[index]
        if isinstance(rows, range):
            return [self[row] for row in rows]
        return self.data[self.ends[rows] : self.ends[rows + 1]]
