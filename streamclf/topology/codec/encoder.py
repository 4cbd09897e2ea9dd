"""The encoder: the messages on the results, review and label topics."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
from confluent_kafka import Message

from streamclf.jit.arrays import Array
from streamclf.kafka.headers import Headers, headers_of
from streamclf.model.classifier import Classifier
from streamclf.model.predictions import Predictions
from streamclf.model.results import Result
from streamclf.topology.codec.batch_decoder import Columns
from streamclf.topology.codec.decoder import NO_META, DecodedDocument
from streamclf.topology.codec.framing import SCHEMA_HEADER
from streamclf.topology.codec.json_results import ResultRenderer
from streamclf.topology.codec.json_reviews import render_reviews
from streamclf.topology.codec.packed import LazyBytes, Packed
from streamclf.topology.messages import CORRECTION_HEADER, TRACE_HEADERS
from streamclf.topology.settings import Settings

# They speak of the message that came in, and would be untrue of the one that goes out.
_NOT_PASSED_ON = frozenset([SCHEMA_HEADER, CORRECTION_HEADER])
_encode = msgspec.json.encode


class Encoder:
    """For one classifier's answers. Making it compiles and tries that, so that no batch has to wait."""

    def __init__(self, settings: Settings, classifier: Classifier, revision: int = 0) -> None:
        self._settings = settings
        self._renderer = ResultRenderer(classifier, settings.documents_topic, revision)
        trial, nowhere = ["试", "test"], np.zeros(2, np.int64)
        results = self._renderer.render(trial, [NO_META] * 2, classifier.classify(trial), nowhere, nowhere)
        render_reviews(results, trial, np.arange(2), np.ones(2, np.bool_))

    def results(self, documents: Columns, answers: Predictions, partitions: Array, offsets: Array) -> Packed:
        results = self._renderer.render(documents.ids, documents.metas, answers, partitions, offsets)
        if self._settings.include_text:
            return Packed.of(list(map(with_text, results, documents.texts)))
        return results

    def enriched(self, documents: Columns, results: Packed) -> LazyBytes:
        """Each result inside its record, where the document has one."""
        return _enriched(self._settings, documents.records, results)


def encode_revision(settings: Settings, document: DecodedDocument, revised: Result) -> bytes:
    """A later answer to a document, such as the one that follows a person's label."""
    result = _encode(msgspec.structs.replace(revised, meta=msgspec.Raw(document.meta)))
    result = with_text(result, document.text) if settings.include_text else result
    return _enriched(settings, [document.record], Packed.of([result]))[0]


def keys_and_headers(
    messages: list[Message], ids: list[str], records: Sequence[bytes]
) -> tuple[Sequence[str | bytes | None], Sequence[Headers | None] | None]:
    """Of the results: a record keeps its own, and any other has its id and its trace. None for no headers."""
    try:
        headers: list[Any] = list(map(Message.headers, messages))
    except (UnicodeDecodeError, SystemError):
        headers = list(map(headers_of, messages))
    if not any(records):
        return ids, traces_in(headers)
    names = _names(headers)
    if not names.isdisjoint(_NOT_PASSED_ON):
        headers = [[header for header in own or () if header[0] not in _NOT_PASSED_ON] for own in headers]
    keys: list[Any] = list(map(Message.key, messages))
    if not all(records):
        for row in (row for row, record in enumerate(records) if not record):
            keys[row], headers[row] = ids[row], _trace(headers[row])
    return keys, headers if names else None


def traces_in(headers: Sequence[Headers | None]) -> list[Headers] | None:
    return None if _names(headers).isdisjoint(TRACE_HEADERS) else list(map(_trace, headers))


def _names(headers: Sequence[Headers | None]) -> set[str]:
    return set(map(itemgetter(0), chain.from_iterable(filter(None, headers))))


def _trace(headers: Headers | None) -> Headers:
    return [
        (name, data) for name, data in headers or () if name in TRACE_HEADERS and data and len(data) <= 1024
    ][:4]


def with_text(result: bytes, text: str) -> bytes:
    return b'%b,"text":%b}' % (result[:-1], _encode(text))


def _enriched(settings: Settings, records: Sequence[bytes], results: Packed) -> LazyBytes:
    return _Enriched(records, b",%b:" % _encode(settings.enrich), results) if any(records) else results


class _Enriched(LazyBytes):
    """The result goes last, which is where `read_result` looks for it."""

    def __init__(self, records: Sequence[bytes], field: bytes, results: Packed) -> None:
        self._records, self._field, self._results = records, field, results

    def __len__(self) -> int:
        return len(self._results)

    def __iter__(self) -> Iterator[bytes]:
        if not all(self._records):
            return map(self.item, range(len(self)))
        return self._spliced(self._records, self._results)

    def item(self, row: int) -> bytes:
        record, result = self._records[row], self._results.item(row)
        return next(self._spliced([record], [result])) if record else result

    def longest(self) -> int:
        return max(map(len, self._records)) + len(self._field) + self._results.longest()

    def _spliced(self, records: Sequence[bytes], results: Sequence[bytes]) -> Iterator[bytes]:
        unclosed = map(itemgetter(slice(-1)), records)
        return map(b"".join, zip(unclosed, repeat(self._field), results, repeat(b"}")))
