"""A batch of messages as columns: what `Decoder.read_text` gives for each, but several times faster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Annotated, Any

import msgspec
from confluent_kafka import Message

from streamclf.errors import ExtractionError
from streamclf.topology.codec.decoder import MAX_DEPTH, NO_META, Decoder, fallback_id
from streamclf.topology.codec.json_texts import TextScanner
from streamclf.topology.messages import MAX_ID_CHARS
from streamclf.topology.settings import Settings

# A batch with anything unusual in it is split this many ways, until its parts are short.
_WAYS, _SHORT = 12, 48
_MOST_SCANNED_BYTES = 24 * 2**20
_UNUSUAL = (msgspec.MsgspecError, TypeError, ValueError, RecursionError)


@dataclass
class Columns:
    """`rows` is where each document stands in the batch. `files` are left for the caller to read."""

    rows: Sequence[int]
    ids: list[str]
    texts: Sequence[str]
    metas: list[bytes]
    refused: list[tuple[Message, ExtractionError]] = field(default_factory=list)
    files: list[Message] = field(default_factory=list)


class BatchDecoder:
    """For one thread. A batch's texts last until the next batch is read."""

    def __init__(self, settings: Settings, decoder: Decoder) -> None:
        self._decoder = decoder
        self._max_bytes = settings.max_document_bytes
        self._fields = [f"text{number}" for number in range(len(settings.text_fields))]
        self._scanner = TextScanner(settings.text_fields[0]) if len(self._fields) == 1 else None

        def parser(text: type) -> Callable[[bytes], Any]:
            fields: list[Any] = [
                *((name, text) for name in self._fields),
                ("id", Annotated[str, msgspec.Meta(max_length=MAX_ID_CHARS)] | int | None, None),
                ("meta", msgspec.Raw, msgspec.Raw(NO_META)),
            ]
            names = dict(zip(self._fields, settings.text_fields, strict=True), id=settings.id_field)
            return msgspec.json.Decoder(msgspec.defstruct("Usual", fields, rename=names, gc=False)).decode

        self._decode_whole, self._decode_rest = parser(str), parser(int)

    def warm_up(self) -> None:
        if self._scanner:
            self._scanner.scan([b"{}"])

    def read(self, messages: list[Message]) -> Columns:
        """Tombstones are left out."""
        if usual := self._usual(messages, self._scanner):
            return usual
        rows: list[int] = []
        texts: list[str] = []
        columns = Columns(rows, [], texts, [])
        for part, usual in self._parts(messages, range(len(messages))):
            if usual:
                rows += part
                texts += usual.texts
                columns.ids += usual.ids
                columns.metas += usual.metas
            elif (message := messages[part.start]).value() is not None:
                try:
                    document = self._decoder.read_text(message)
                except ExtractionError as error:
                    columns.refused.append((message, error.detached()))
                    continue
                if document is None:
                    columns.files.append(message)
                else:
                    rows.append(part.start)
                    texts.append(document.text)
                    columns.ids.append(document.id)
                    columns.metas.append(document.meta)
        return columns

    def _parts(self, messages: list[Message], rows: range) -> Iterator[tuple[range, Columns | None]]:
        """In order: runs of usual messages with their columns, and single other messages."""
        step = 1 if len(rows) < _SHORT else -(-len(rows) // _WAYS)
        for first in range(0, len(rows), step):
            part = rows[first : first + step]
            if len(part) == 1:
                yield part, None
            elif usual := self._usual(messages[part.start : part.stop], None):
                yield part, usual
            else:
                yield from self._parts(messages, part)

    def _usual(self, messages: list[Message], scanner: TextScanner | None) -> Columns | None:
        """Clean JSON with its text inline, with no Python loop over the messages. None for anything else."""
        values: list[Any] = list(map(Message.value, messages))
        try:
            size = sum(map(len, values))
            if size > self._max_bytes and max(map(len, values)) > self._max_bytes:
                return None
            scanned = scanner.scan(values) if scanner and size <= _MOST_SCANNED_BYTES else None
            documents = list(
                map(self._decode_rest, scanned[1]) if scanned else map(self._decode_whole, values)
            )
            metas = list(map(attrgetter("meta"), documents))
            # The parser checks raw JSON for its syntax alone.
            b"".join(metas).decode()
            if max(map(len, metas)) > 2 * MAX_DEPTH and any(map(_may_be_deep, metas)):
                return None
        except _UNUSUAL:
            return None
        texts = scanned[0] if scanned else self._texts(documents)
        if texts is None:
            return None
        ids = list(map(attrgetter("id"), documents))
        if not all(ids) or set(map(type, ids)) != {str}:
            ids = [
                fallback_id(message) if name in (None, "") else str(name)
                for name, message in zip(ids, messages, strict=True)
            ]
        return Columns(range(len(messages)), ids, texts, metas)

    def _texts(self, documents: list[Any]) -> Sequence[str] | None:
        texts: list[Any] = list(map(attrgetter(*self._fields), documents))
        if len(self._fields) > 1:
            texts = list(map("\n".join, texts))
        return texts if all(texts) and not any(map(str.isspace, texts)) else None


def _may_be_deep(meta: msgspec.Raw) -> bool:
    text = bytes(meta)
    return text.count(b"[") + text.count(b"{") >= MAX_DEPTH
