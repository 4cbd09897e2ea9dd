"""A batch's results as JSON, written by one compiled pass. The fields and their order come from `Result`."""

from typing import Any, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamclf.corpus.label_sets import Parent, parent_of
from streamclf.jit.compiler import lean_kernel
from streamclf.model.classifier import Classifier
from streamclf.model.predictions import Predictions
from streamclf.model.results import DECIMALS, By, Result
from streamclf.topology.codec.json_tokens import U
from streamclf.topology.codec.json_writing import write_byte, write_bytes, write_digits, write_whole
from streamclf.topology.codec.packed import Packed

Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int64]

# The fixed stretches of a result, in the order of the renderer's list. The labels follow them, then the
# labels' parents, and then the rules' matches.
ID, LABEL, NULL, CONFIDENCE, SURE, UNSURE, BY_MODEL, BY_HUMAN, BY_RULE, META = range(10)
REVISION, UNCERTAIN, UNFAMILIAR, RULE, LABELS, PARENT_SURE, PARENT_UNSURE, FIRST_LABEL = range(10, 18)
# Neither byte can stand in JSON as msgspec writes an id, and NUL cannot stand in any JSON.
NEWLINE, NUL = 10, 0
ZERO, POINT, COMMA, COLON, SLASH, END_OF_LIST, END = b"0.,:/]}"
_SCALE = 10**DECIMALS
_NUMBERS_BYTES, _SCORE_BYTES = 80, 10

_NONE = np.empty(0, np.int32)
_NO_PARENTS = _NONE, np.empty(0, np.float32), np.empty(0, np.bool_)
_encode = msgspec.json.encode


class ResultRenderer:
    def __init__(self, classifier: Classifier, topic: str, revision: int = 0) -> None:
        gap, scores, source = (cast(Any, msgspec.Raw(raw)) for raw in (b"\0", b"{\0}", f'"{topic}/\0"'))

        def stretches(review: bool = False, by: By = "model", **optional: Any) -> list[bytes]:
            """A result's JSON, less its last brace, cut wherever something of the document's own goes."""
            result = Result(gap, gap, gap, review, scores, by, classifier.version, source, gap, revision)
            return _encode(msgspec.structs.replace(result, **optional))[:-1].split(b"\0")

        def field(**optional: Any) -> list[bytes]:
            """The stretches of one that not every result has."""
            first, *rest = stretches(**optional)[len(plain) - 1 :]
            return [first.removeprefix(plain[-1]), *rest]

        start, label, confidence, sure, by_model, meta, end = plain = stretches()
        *_, unsure, by_human, _, _ = stretches(True, "human")
        pieces = [
            start,
            label,
            b"null",
            confidence,
            sure,
            unsure,
            by_model,
            by_human,
            stretches(by="rule")[4],
        ]
        pieces += meta, end, *field(review_reason="uncertain"), *field(review_reason="unfamiliar")
        pieces += field(rule=gap)[0], field(labels=[gap])[0]
        pieces += (field(parent=Parent("", gap, review))[1] for review in (False, True))
        labels, matches = list(map(_encode, classifier.labels)), list(map(_encode, classifier.matches))
        # A label with no parent has an empty stretch.
        names = list(map(parent_of, classifier.labels))
        starts = {name: field(parent=Parent(name, gap, False))[0] for name in set(names) if name}
        parents = [starts[name] if name else b"" for name in names]
        self._firsts = FIRST_LABEL + len(labels), FIRST_LABEL + 2 * len(labels)
        self._has_parents, self._has_rules = bool(starts), bool(matches)
        self._label_bytes = max(map(len, labels)) + _SCORE_BYTES
        self._most = sum(map(len, pieces)) + _NUMBERS_BYTES + self._label_bytes
        self._most += max(map(len, parents)) + max(map(len, matches), default=0)
        pieces += labels + parents + matches
        self._pieces = np.frombuffer(b"".join(pieces), np.uint8)
        self._starts = np.cumsum([0, *map(len, pieces)], dtype=np.int64)
        self._encode_lines = msgspec.json.Encoder().encode_lines

    def render(
        self, ids: list[str], metas: list[bytes], answers: Predictions, partitions: Numbers, offsets: Numbers
    ) -> Packed:
        id_lines = np.frombuffer(self._encode_lines(ids), np.uint8)
        meta_lines = np.frombuffer(b"\0".join([*metas, b""]), np.uint8)
        most = self._most + answers.top.shape[1] * (1 + answers.multi_label) * self._label_bytes
        out = np.empty(len(ids) * most + len(id_lines) + len(meta_lines), np.uint8)
        verdicts = answers.top, answers.top_scores, answers.review, answers.unfamiliar, answers.human
        matched = answers.matched if self._has_rules else _NONE
        sets = answers.sizes if answers.multi_label else _NONE
        more: Any = matched, sets, *(answers.parent_columns if self._has_parents else _NO_PARENTS)
        ends = np.zeros(len(ids) + 1, np.int64)
        more += *self._firsts, partitions, offsets, ends
        given = self._pieces, self._starts, id_lines, meta_lines
        size = _write_results(out, *given, *verdicts, *more)
        return Packed(out[:size].tobytes(), ends)


@lean_kernel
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
    chosen: NDArray[np.int32],
    child: NDArray[np.int32],
    parent_confidence: NDArray[np.float32],
    parent_review: NDArray[np.bool_],
    first_parent: int,
    first_match: int,
    partitions: Numbers,
    offsets: Numbers,
    ends: Numbers,
) -> int:
    """Write the results and where each ends, and return the number of bytes.

    `matched` is empty without rules, `chosen` without sets, and `child` without parents.
    """

    def piece(at: Any, number: int) -> Any:
        start = starts[U(number)]
        return write_bytes(pieces, start, starts[U(number + 1)] - start, out, at)

    def line(at: Any, lines: Bytes, start: Any, end_mark: int) -> tuple[Any, Any]:
        while lines[start] != end_mark:
            at, start = write_byte(lines[start], out, at), start + U(1)
        return at, start + U(1)

    def byte(at: Any, value: int) -> Any:
        return write_byte(value, out, at)

    def integer(at: Any, value: int) -> Any:
        return write_whole(U(value), out, at)

    def fraction(at: Any, value: float) -> Any:
        scaled = int(min(value, 1.0) * _SCALE + 0.5) if value > 0 else 0
        return write_digits(U(scaled % _SCALE), DECIMALS, out, byte(byte(at, ZERO + scaled // _SCALE), POINT))

    at = next_id = next_meta = U(0)
    for row in range(len(offsets)):
        known = chosen[row] > 0 if len(chosen) else top[row, 0] >= 0
        ruled = len(matched) > 0 and matched[row] >= 0
        at, next_id = line(piece(at, ID), ids, next_id, NEWLINE)
        at = piece(piece(at, LABEL), FIRST_LABEL + top[row, 0] if known else NULL)
        at = fraction(piece(at, CONFIDENCE), scores[row, 0] if known else 0.0)
        at = piece(at, UNSURE if review[row] else SURE)
        for rank in range(top.shape[1]):
            if top[row, rank] >= 0:
                if rank:
                    at = byte(at, COMMA)
                at = fraction(byte(piece(at, FIRST_LABEL + top[row, rank]), COLON), scores[row, rank])
        at = piece(at, BY_HUMAN if human[row] else BY_RULE if ruled else BY_MODEL)
        at = integer(byte(integer(at, partitions[row]), SLASH), offsets[row])
        at, next_meta = line(piece(at, META), metas, next_meta, NUL)
        at = piece(at, REVISION)
        if review[row]:
            at = piece(at, UNFAMILIAR if unfamiliar[row] else UNCERTAIN)
        if ruled:
            at = piece(piece(at, RULE), first_match + matched[row])
        if len(chosen):
            at = piece(at, LABELS)
            for rank in range(chosen[row]):
                at = piece(byte(at, COMMA) if rank else at, FIRST_LABEL + top[row, rank])
            at = byte(at, END_OF_LIST)
        opened = piece(at, first_parent + child[row]) if len(child) and child[row] >= 0 else at
        if opened > at:
            at = fraction(opened, parent_confidence[row])
            at = piece(at, PARENT_UNSURE if parent_review[row] else PARENT_SURE)
        at = ends[row + 1] = byte(at, END)
    return int(np.int64(at))
