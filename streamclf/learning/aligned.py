"""Tables whose rows are read in random order."""

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.lanes import LANES


def aligned_zeros(rows: int) -> Array:
    """Each row is one cache line, where numpy would lay it across two."""
    space = np.zeros((rows + 1) * LANES, np.float32)
    start = -space.ctypes.data // space.itemsize % LANES
    return space[start : start + rows * LANES].reshape(rows, LANES)
