"""A batch of messages as columns: what `Decoder.read_text` gives for each, but several times faster."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import compress, pairwise
from typing import Any, Self

import numpy as np
from confluent_kafka import Message

from streamclf.errors import ExtractionError
from streamclf.text.code_points import CodePoints, spell
from streamclf.topology.codec.decoder import NO_META, DecodedDocument, Decoder, PassedOver, fallback_id
from streamclf.topology.codec.framing import PREFIX_BYTES, SchemaKey, frame_of
from streamclf.topology.codec.json_records import without_field
from streamclf.topology.codec.json_scanner import LEFT, UNTIDY, JsonScanner
from streamclf.topology.codec.packed import Packed
from streamclf.topology.codec.records.avro import AvroReader
from streamclf.topology.settings import Settings

_MOST_SCANNED_BYTES = 24 * 2**20


@dataclass
class Columns:
    """`rows` is where each document stands in the batch. `files` are left for the caller to read."""

    rows: Sequence[int]
    ids: list[str]
    texts: Sequence[str]
    metas: list[bytes]
    records: list[bytes] = field(default_factory=list)
    """As in `DecodedDocument`. It may be empty where no document has one."""
    refused: list[tuple[Message, ExtractionError]] = field(default_factory=list)
    files: list[Message] = field(default_factory=list)

    @classmethod
    def of(cls, messages: Sequence[Message], outcomes: Iterable[DecodedDocument | Exception]) -> Self:
        """From what reading each message gave or raised. An error that is no refusal is raised again."""
        documents, refused = {}, []
        for row, (message, outcome) in enumerate(zip(messages, outcomes, strict=True)):
            if isinstance(outcome, ExtractionError):
                refused.append((message, outcome))
            elif isinstance(outcome, Exception):
                raise outcome
            else:
                documents[row] = outcome
        return cls(list(documents), *_transposed(documents.values()), refused)


class BatchDecoder:
    """For one thread. A batch's texts last until the next batch is read."""

    def __init__(self, settings: Settings, decoder: Decoder) -> None:
        self._decoder, self._enrich = decoder, settings.enrich
        self._max_bytes = settings.max_document_bytes
        self._scanner = JsonScanner(settings.id_field, settings.text_fields, settings.enrich)

    def warm_up(self) -> None:
        self._scanner.scan([], np.zeros(0, np.int64))
        if self._decoder.schemas:
            AvroReader('"double"', (), 8).as_json([bytes(8)])

    def read(self, messages: list[Message]) -> Columns:
        """Tombstones and deletions are left out."""
        values, refusals = self._unframed(messages)
        columns, left = self._scan(messages, values)
        others: dict[int, DecodedDocument] = {}
        for row in left:
            message = messages[row]
            if row in refusals:
                columns.refused.append((message, refusals[row]))
            elif message.value() is not None:
                try:
                    if document := self._decoder.read_text(message):
                        others[row] = document
                    else:
                        columns.files.append(message)
                except PassedOver:
                    pass
                except ExtractionError as error:
                    columns.refused.append((message, error.detached()))
        return _merged(columns, others) if others else columns

    def _unframed(self, messages: list[Message]) -> tuple[Sequence[Any], dict[int, ExtractionError]]:
        """The values, with JSON in the place of each that a registry's schema wrote; and rows that fail."""
        values: list[Any] = list(map(Message.value, messages))
        refusals: dict[int, ExtractionError] = {}
        if not (schemas := self._decoder.schemas):
            return values, refusals
        for schema, (rows, payloads) in _by_schema(messages, values).items():
            records = schemas.as_json(schema, payloads)
            if len(rows) == len(values) and isinstance(records, Packed):
                return records, refusals
            for row, record in zip(rows, records, strict=True):
                if isinstance(record, bytes):
                    values[row] = record
                else:
                    values[row], refusals[row] = b"", record
        return values, refusals

    def _scan(self, messages: list[Message], values: Sequence[Any]) -> tuple[Columns, list[int]]:
        """The usual JSON, with no Python loop over the messages; and the rows that are left."""
        try:
            sizes = (
                values.sizes
                if isinstance(values, Packed)
                else np.fromiter(map(len, values), np.int64, len(values))
            )
        except TypeError:
            return self._scan(messages, [value or b"" for value in values])
        if np.add.reduce(sizes) > min(self._max_bytes, _MOST_SCANNED_BYTES):
            fits = (sizes <= self._max_bytes) & (sizes.cumsum() <= _MOST_SCANNED_BYTES)
            values, sizes = (
                [value if fit else b"" for value, fit in zip(values, fits.tolist(), strict=True)],
                sizes * fits,
            )
        outcomes, ids, texts, spans = self._scanner.scan(values, sizes)
        rows: Sequence[int] = range(len(values))
        if left := np.flatnonzero(outcomes == LEFT).tolist() if len(ids) < len(values) else []:
            rows = np.flatnonzero(outcomes).tolist()
            values, outcomes = list(compress(values, outcomes.tolist())), outcomes[outcomes != LEFT]
        if not all(ids):
            ids = [name or fallback_id(messages[row]) for name, row in zip(ids, rows, strict=True)]
        metas = [NO_META] * len(rows)
        if spans is not None:
            metas = [value[a:b] or NO_META for value, a, b in zip(values, *spans.T.tolist(), strict=True)]
        if not self._enrich:
            return Columns(rows, ids, texts, metas), left
        records = list(values)
        for place in np.flatnonzero(outcomes == UNTIDY).tolist():
            records[place] = without_field(records[place], self._enrich)
        return Columns(rows, ids, texts, metas, records), left


def _by_schema(messages: list[Message], values: list[Any]) -> dict[SchemaKey, tuple[Any, Any]]:
    """The rows and the payloads of the framed messages."""
    with suppress(UnicodeDecodeError, SystemError):
        frame = (
            frame_of(messages[0])
            if messages and all(values) and not any(map(Message.headers, messages))
            else None
        )
        if frame and (alike := Packed.of(values).less_shared_prefix(PREFIX_BYTES)):
            return {frame[0]: (range(len(values)), alike)}
    groups: dict[SchemaKey, tuple[Any, list[bytes]]] = defaultdict(lambda: ([], []))
    for row, frame in enumerate(map(frame_of, messages)):
        if frame:
            rows, payloads = groups[frame[0]]
            rows.append(row)
            payloads.append(frame[1])
    return groups


def _merged(scanned: Columns, others: dict[int, DecodedDocument]) -> Columns:
    assert isinstance(scanned.texts, CodePoints)
    ends = scanned.texts.ends.tolist()
    joined = spell(scanned.texts.codes[: ends[-1]])
    texts = (joined[start:end] for start, end in pairwise(ends))
    usual = zip(scanned.ids, texts, scanned.metas, scanned.records or [b""] * len(scanned.ids), strict=True)
    documents = dict(zip(scanned.rows, usual, strict=True)) | others
    rows = sorted(documents)
    return Columns(rows, *_transposed(map(documents.__getitem__, rows)), scanned.refused, scanned.files)


def _transposed(
    documents: Iterable[tuple[str, str, bytes, bytes]],
) -> tuple[list[str], list[str], list[bytes], list[bytes]]:
    ids, texts, metas, records = [list(column) for column in zip(*documents, strict=True)] or ([], [], [], [])
    return ids, texts, metas, records
