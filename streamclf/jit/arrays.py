"""The type of an array whose items and shape its own code states."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
