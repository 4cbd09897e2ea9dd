"""Many short byte strings in one, which is how compiled code writes them."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import overload

import numpy as np

from streamclf.jit.arrays import Array


class LazyBytes(Sequence[bytes]):
    """Each item is made when it is asked for, so a batch's worth never crowds the processor's cache."""

    @abstractmethod
    def item(self, row: int) -> bytes: ...

    @abstractmethod
    def longest(self) -> int:
        """No item is longer."""

    @overload
    def __getitem__(self, index: int) -> bytes: ...

    @overload
    def __getitem__(self, index: slice) -> list[bytes]: ...

    def __getitem__(self, index: int | slice) -> bytes | list[bytes]:
        rows = range(len(self))[index]
        return list(map(self.item, rows)) if isinstance(rows, range) else self.item(rows)


class Packed(LazyBytes):
    """Item i is `data[ends[i] + skip : ends[i + 1]]`."""

    def __init__(self, data: bytes, ends: Array, skip: int = 0) -> None:
        self.data, self.ends, self.skip = data, ends, skip
        self.sizes: Array = ends[1:] - ends[:-1]
        if skip:
            self.sizes -= skip

    @staticmethod
    def of(items: Sequence[bytes]) -> "Packed":
        if isinstance(items, Packed):
            return items
        ends = np.zeros(len(items) + 1, np.int64)
        np.fromiter(map(len, items), np.int64, len(items)).cumsum(out=ends[1:])
        return Packed(b"".join(items), ends)

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[bytes]:
        if self.skip:
            return map(self.item, range(len(self)))
        # The quickest way to cut bytes at known places.
        return map(BytesIO(self.data).read, self.sizes.tolist())

    def item(self, row: int) -> bytes:
        return self.data[self.ends[row] + self.skip : self.ends[row + 1]]

    def longest(self) -> int:
        return int(self.sizes.max(initial=0))

    def less_shared_prefix(self, size: int) -> "Packed | None":
        """None unless all items start with the same so many bytes."""
        if not len(self) or self.sizes.min() < size:
            return None
        starts = np.ndarray(len(self.data) - size + 1, f"V{size}", self.data, strides=1)[
            self.ends[:-1] + self.skip
        ]
        return (
            Packed(self.data, self.ends, self.skip + size)
            if starts.tobytes() == starts[0].tobytes() * len(self)
            else None
        )
