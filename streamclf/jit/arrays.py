"""The type of an array whose items and shape its own code states, and tables that suit the cache."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
CACHE_LINE = 64


def aligned_zeros(rows: int, width: int = CACHE_LINE // 4, dtype: type[np.generic] = np.float32) -> Array:
    """A table that starts on a cache line, so that its rows cross the fewest. By default a row is one."""
    size = rows * width * np.dtype(dtype).itemsize
    space = np.zeros(size + CACHE_LINE, np.uint8)
    return space[-space.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(rows, width)
