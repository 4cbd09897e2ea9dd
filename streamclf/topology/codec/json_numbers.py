"""Binary numbers in JSON, each with the fewest digits that read back as the same number."""

import math

import msgspec
import numpy as np


def double_json(number: float) -> bytes:
    """JSON has no NaN or infinity, so those are strings, as in Protobuf's own mapping."""
    if math.isfinite(number):
        return msgspec.json.encode(number)
    return b'"NaN"' if math.isnan(number) else b'"Infinity"' if number > 0 else b'"-Infinity"'


def float_json(number: float) -> bytes:
    """Of 32 bits: 0.1, and not 0.10000000149011612."""
    return double_json(float(str(np.float32(number))))
