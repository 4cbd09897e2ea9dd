"""JSON for the values that the compiled pass leaves as gaps. A number has the fewest digits."""

import math
from collections.abc import Callable
from functools import partial

import msgspec
import numpy as np

from streamclf.jit.arrays import Array

Speller = Callable[[bytes, Array, Array], bytes]
"""From the data, and where values start and end in it, to their JSON with a NUL between."""

encode = msgspec.json.Encoder(decimal_format="number").encode


def double_json(number: float) -> bytes:
    """JSON has no NaN or infinity, so those are strings, as in Protobuf's own mapping."""
    if math.isfinite(number):
        return encode(number)
    return b'"NaN"' if math.isnan(number) else b'"Infinity"' if number > 0 else b'"-Infinity"'


def float_json(number: float) -> bytes:
    """Of 32 bits: 0.1, and not 0.10000000149011612."""
    return double_json(float(str(np.float32(number))))


def text_json(data: bytes) -> bytes:
    """A string of these very bytes. Their UTF-8 is checked by whoever reads the JSON."""
    return encode(data.decode("latin-1")).decode().encode("latin-1")


def each(spell: Callable[[bytes], bytes]) -> Speller:
    def speller(data: bytes, starts: Array, ends: Array) -> bytes:
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        return b"\0".join([spell(data[start:end]) for start, end in spans])

    return speller


def _numbers(kind: "np.dtype[np.generic]", data: bytes, starts: Array, _: Array) -> bytes:
    numbers = np.ndarray(len(data) - kind.itemsize + 1, kind, data, strides=1)[starts]
    if kind == "<f4":
        return b"\0".join(map(float_json, numbers))
    if np.isfinite(numbers).all():
        return encode(numbers.tolist())[1:-1].replace(b",", b"\0")
    return b"\0".join(map(double_json, numbers.tolist()))


BASE64, TEXT = each(encode), each(text_json)
NUMBERS: dict[str, Speller] = {
    f"{letter}{size}": partial(_numbers, np.dtype(f"<{letter}{size}")) for letter in "fiu" for size in (4, 8)
}
"""By numpy's name for their type."""
