"""A batch's reviews as JSON, written by one compiled pass. A new topology flags nearly every result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel
from streamclf.text.code_points import CodePoints
from streamclf.topology.codec.json_tokens import U
from streamclf.topology.codec.json_writing import LONGEST_ESCAPE, write_bytes, write_code_points
from streamclf.topology.codec.packed import Packed
from streamclf.topology.messages import EXCERPT_CHARS

_EXCERPT, _UNSAMPLED, _SAMPLED = (
    np.frombuffer(piece, np.uint8) for piece in (b',"excerpt":', b',"sampled":false}', b',"sampled":true}')
)
_MOST_ADDED = len(_EXCERPT) + len(_UNSAMPLED) + 2 + LONGEST_ESCAPE * EXCERPT_CHARS


def render_reviews(results: Packed, texts: Sequence[str], rows: Array, sampled: Array) -> Packed:
    """Of these rows, each once. `results`, `texts` and `sampled` have an entry for every row."""
    places = rows
    if not isinstance(texts, CodePoints):
        texts = CodePoints.of([texts[row][:EXCERPT_CHARS] for row in rows.tolist()])
        places = np.arange(len(rows))
    out = np.empty(len(results.data) + len(rows) * _MOST_ADDED, np.uint8)
    ends, data = np.zeros(len(rows) + 1, np.int64), np.frombuffer(results.data, np.uint8)
    _write_reviews((data, results.ends, rows), (texts.codes, texts.ends, places), sampled, out, ends)
    return Packed(out[: ends[-1]].tobytes(), ends)


@lean_kernel
def _write_reviews(results: Any, texts: Any, sampled: Array, out: Array, ends: Array) -> None:
    (data, result_ends, rows), (codes, text_ends, places) = results, texts
    at = U(0)
    for i in range(len(rows)):
        row, start = rows[i], text_ends[places[i]]
        unclosed = result_ends[row + 1] - result_ends[row] - 1
        at = write_bytes(data, result_ends[row], unclosed, out, at)
        at = write_bytes(_EXCERPT, 0, len(_EXCERPT), out, at)
        at = write_code_points(codes[start : min(text_ends[places[i] + 1], start + EXCERPT_CHARS)], out, at)
        last = _SAMPLED if sampled[row] else _UNSAMPLED
        at = ends[i + 1] = write_bytes(last, 0, len(last), out, at)
