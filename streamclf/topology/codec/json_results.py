"""A batch's results as JSON, written by one compiled pass. The fields and their order come from `Result`."""

from io import BytesIO
from typing import Any, Literal, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamclf.jit.compiler import kernel
from streamclf.model.classifier import Classifier
from streamclf.model.predictions import Predictions
from streamclf.model.results import DECIMALS, By, Result

Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int64]

# The fixed stretches of a result, in the order of the renderer's list. The labels follow them, and then
# the rules' matches.
ID, LABEL, NULL, CONFIDENCE, SURE, UNSURE, BY_MODEL, BY_HUMAN, BY_RULE, META = range(10)
END, END_UNCERTAIN, END_UNFAMILIAR, RULE, END_RULE, FIRST_LABEL = range(10, 16)
# Neither byte can stand in JSON as msgspec writes an id, and NUL cannot stand in any JSON.
NEWLINE, NUL = 10, 0
ZERO, POINT, COMMA, COLON, SLASH = b"0.,:/"
_SCALE = 10**DECIMALS
_MOST_DIGITS = 19
_NUMBERS_BYTES = 80

_encode = msgspec.json.encode


class ResultRenderer:
    def __init__(self, classifier: Classifier, topic: str, revision: int = 0) -> None:
        def stretches(reason: Literal["uncertain", "unfamiliar"] | None, by: By) -> list[bytes]:
            """A result's JSON, cut wherever something of the document's own goes."""
            gap, scores, source = (cast(Any, msgspec.Raw(raw)) for raw in (b"\0", b"{\0}", f'"{topic}/\0"'))
            result = Result(
                gap, gap, gap, bool(reason), scores, by, classifier.version, source, gap, revision
            )
            result.review_reason, result.rule = reason, gap if by == "rule" else None
            return _encode(result).split(b"\0")

        start, label, confidence, sure, by_model, meta, end = stretches(None, "model")
        *_, unsure, by_human, _, uncertain = stretches("uncertain", "human")
        *_, unfamiliar = stretches("unfamiliar", "model")
        *_, by_rule, _, rule, end_rule = stretches(None, "rule")
        pieces = [start, label, b"null", confidence, sure, unsure, by_model, by_human, by_rule, meta]
        pieces += end, uncertain, unfamiliar, rule, end_rule
        labels, matches = list(map(_encode, classifier.labels)), list(map(_encode, classifier.matches))
        self._first_match = FIRST_LABEL + len(labels)
        self._most = sum(map(len, pieces)) + _NUMBERS_BYTES
        self._most += 4 * max(map(len, labels)) + max(map(len, matches), default=0)
        pieces += labels + matches
        self._pieces = np.frombuffer(b"".join(pieces), np.uint8)
        self._starts = np.cumsum([0, *map(len, pieces)], dtype=np.int64)
        self._encode_lines = msgspec.json.Encoder().encode_lines

    def render(
        self, ids: list[str], metas: list[bytes], answers: Predictions, partitions: Numbers, offsets: Numbers
    ) -> list[bytes]:
        id_lines = np.frombuffer(self._encode_lines(ids), np.uint8)
        meta_lines = np.frombuffer(b"\0".join([*metas, b""]), np.uint8)
        out = np.empty(len(ids) * self._most + len(id_lines) + len(meta_lines), np.uint8)
        verdicts = answers.top, answers.top_scores, answers.review, answers.unfamiliar, answers.human
        rules, sizes = (answers.matched, self._first_match), np.empty(len(ids), np.int64)
        given = self._pieces, self._starts, id_lines, meta_lines
        size = _write_results(out, *given, *verdicts, *rules, partitions, offsets, sizes)
        # The quickest way to cut bytes at known places.
        return list(map(BytesIO(out[:size].tobytes()).read, sizes.tolist()))


@kernel
def _write_results(
    out: Bytes,
    pieces: Bytes,
    starts: Numbers,
    ids: Bytes,
    metas: Bytes,
    top: NDArray[np.int32],
    scores: NDArray[np.float32],
    review: NDArray[np.bool_],
    unfamiliar: NDArray[np.bool_],
    human: NDArray[np.bool_],
    matched: NDArray[np.int32],
    first_match: int,
    partitions: Numbers,
    offsets: Numbers,
    sizes: Numbers,
) -> int:
    """Write the results and their sizes, and return the number of bytes."""

    def piece(at: int, number: int) -> int:
        start = starts[number]
        size = starts[number + 1] - start
        for step in range(size):
            out[np.uint64(at + step)] = pieces[np.uint64(start + step)]
        return at + size  # type: ignore[no-any-return]

    def line(at: int, lines: Bytes, start: int, end_mark: int) -> tuple[int, int]:
        while lines[np.uint64(start)] != end_mark:
            out[np.uint64(at)] = lines[np.uint64(start)]
            at, start = at + 1, start + 1
        return at, start + 1

    def byte(at: int, value: int) -> int:
        out[np.uint64(at)] = value
        return at + 1

    def digits(at: int, value: int, width: int) -> int:
        rest = np.uint64(value)
        for place in range(width - 1, -1, -1):
            out[np.uint64(at + place)] = np.uint64(ZERO) + rest % np.uint64(10)
            rest //= np.uint64(10)
        return at + width

    def integer(at: int, value: int) -> int:
        width, bound = 1, 10
        while width < _MOST_DIGITS and value >= bound:
            width, bound = width + 1, bound * 10
        return digits(at, value, width)

    def fraction(at: int, value: float) -> int:
        scaled = int(min(value, 1.0) * _SCALE + 0.5) if value > 0 else 0
        return digits(byte(byte(at, ZERO + scaled // _SCALE), POINT), scaled % _SCALE, DECIMALS)

    at = next_id = next_meta = 0
    for row in range(len(offsets)):
        known, begun = top[row, 0] >= 0, at
        at, next_id = line(piece(at, ID), ids, next_id, NEWLINE)
        at = piece(piece(at, LABEL), FIRST_LABEL + top[row, 0] if known else NULL)
        at = fraction(piece(at, CONFIDENCE), scores[row, 0] if known else 0.0)
        at = piece(at, UNSURE if review[row] else SURE)
        for rank in range(top.shape[1]):
            if top[row, rank] >= 0:
                if rank:
                    at = byte(at, COMMA)
                at = fraction(byte(piece(at, FIRST_LABEL + top[row, rank]), COLON), scores[row, rank])
        at = piece(at, BY_HUMAN if human[row] else BY_RULE if matched[row] >= 0 else BY_MODEL)
        at = integer(byte(integer(at, partitions[row]), SLASH), offsets[row])
        at, next_meta = line(piece(at, META), metas, next_meta, NUL)
        if matched[row] >= 0:
            at = piece(piece(piece(at, RULE), first_match + matched[row]), END_RULE)
        else:
            flagged = END_UNFAMILIAR if unfamiliar[row] else END_UNCERTAIN
            at = piece(at, flagged if review[row] else END)
        sizes[row] = at - begun
    return at
