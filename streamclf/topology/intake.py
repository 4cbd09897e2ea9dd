"""From a message on the documents topic to an id, a text and meta."""

import base64
import binascii
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Annotated, Any, NamedTuple

import msgspec
from confluent_kafka import Message
from pydantic import ValidationError

from streamclf.documents import Extractor, Limits
from streamclf.documents.limits import too_large
from streamclf.errors import ExtractionError
from streamclf.kafka.headers import Headers, headers_of
from streamclf.kafka.source import Source
from streamclf.topology.messages import MAX_ID_CHARS, TRACE_HEADERS, Document, describe, is_json
from streamclf.topology.settings import Settings

NO_META = b"{}"
# Files can be slow, so a batch stops after this long, and the worker commits and answers its group.
_SLICE_SECONDS = 3.0
_MAX_DEPTH = 100
_UNUSUAL = (msgspec.MsgspecError, TypeError, ValueError, RecursionError)


class Received(NamedTuple):
    id: str
    text: str
    meta: bytes
    """As JSON."""


@dataclass
class Columns:
    """A batch's documents. `rows` is where each stands in it, and `done` how far it was read."""

    done: int
    rows: Sequence[int]
    ids: list[str]
    texts: list[str]
    metas: list[bytes]
    refused: list[tuple[Message, ExtractionError]] = field(default_factory=list)


class Intake:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._max_bytes = settings.max_document_bytes
        self._extractor = Extractor(Limits(max_bytes=self._max_bytes, seconds=settings.extract_seconds))
        names = {f"text{number}": name for number, name in enumerate(settings.text_fields)}
        usual = msgspec.defstruct(
            "Usual",
            [
                *((name, str) for name in names),
                ("id", Annotated[str, msgspec.Meta(max_length=MAX_ID_CHARS)] | int | None, None),
                ("meta", msgspec.Raw, msgspec.Raw(NO_META)),
            ],
            rename={**names, "id": settings.id_field},
            gc=False,
        )
        self._decode_usual = msgspec.json.Decoder(usual).decode
        self._texts_of = attrgetter(*names)

    def read(self, message: Message) -> Received:
        """Any message that has a value. Raises ExtractionError with the reason for its dead letter."""
        value = message.value() or b""
        if not is_json(value):
            return Received(_fallback_id(message), self._extractor.extract(value), NO_META)
        document = self._document(value)
        text = document.text
        if document.content_base64 and not (text and text.strip()):
            text = self._extractor.extract(_unpacked(document.content_base64))
        elif text is None:
            fields = ", ".join(f'"{name}"' for name in self._settings.text_fields)
            raise ExtractionError(
                "invalid_message",
                f'the JSON has no {fields} and no "content_base64"; see the setting text_fields',
            )
        elif not text.strip():
            raise ExtractionError("no_text", "the message's text is empty")
        elif len(value) > self._max_bytes and len(text.encode()) > self._max_bytes:
            raise too_large("the text", self._max_bytes)
        return Received(document.id or _fallback_id(message), text, msgspec.json.encode(document.meta))

    def read_batch(self, messages: list[Message]) -> Columns:
        """What `read` gives for each message, less tombstones, but several times faster."""
        if usual := self._read_usual(messages):
            return usual
        rows: list[int] = []
        columns = Columns(0, rows, [], [], [])
        deadline = time.monotonic() + _SLICE_SECONDS
        for row, message in enumerate(messages):
            columns.done = row + 1
            value = message.value()
            if value is None:
                continue
            try:
                if value[:1] == b"{" and (one := self._read_usual([message])):
                    name, text, meta = one.ids[0], one.texts[0], one.metas[0]
                else:
                    name, text, meta = self.read(message)
            except ExtractionError as error:
                columns.refused.append((message, error))
            else:
                rows.append(row)
                columns.ids.append(name)
                columns.texts.append(text)
                columns.metas.append(meta)
            if time.monotonic() > deadline:
                break
        return columns

    def close(self) -> None:
        self._extractor.close()

    def _read_usual(self, messages: list[Message]) -> Columns | None:
        """Clean JSON with its text inline, with no Python loop over the messages. None for anything else."""
        values: list[Any] = list(map(Message.value, messages))
        try:
            if max(map(len, values)) > self._max_bytes:
                return None
            documents = list(map(self._decode_usual, values))
            metas = list(map(attrgetter("meta"), documents))
            # Raw JSON is checked for its syntax alone.
            b"".join(metas).decode()
            if max(map(len, metas)) > 2 * _MAX_DEPTH and any(map(_may_be_deep, metas)):
                return None
        except _UNUSUAL:
            return None
        texts: list[Any] = list(map(self._texts_of, documents))
        if len(self._settings.text_fields) > 1:
            texts = list(map("\n".join, texts))
        if not all(texts) or any(map(str.isspace, texts)):
            return None
        ids = list(map(attrgetter("id"), documents))
        if not all(ids) or set(map(type, ids)) != {str}:
            ids = [
                _fallback_id(message) if name in (None, "") else str(name)
                for name, message in zip(ids, messages, strict=True)
            ]
        return Columns(len(messages), range(len(messages)), ids, texts, metas)

    def _document(self, value: bytes) -> Document:
        given = parse_json(value)
        texts = [given[name] for name in self._settings.text_fields if given.get(name) is not None]
        if not all(isinstance(text, str) for text in texts):
            raise ExtractionError("invalid_message", "a text field of the JSON is not a string")
        renamed = {"id": given.get(self._settings.id_field), "text": "\n".join(texts) if texts else None}
        try:
            return Document.model_validate(given | renamed)
        except ValidationError as error:
            raise ExtractionError("invalid_message", describe(error)) from None


def parse_json(value: bytes) -> dict[str, Any]:
    """A JSON object as programs really write it: with a BOM, raw line breaks, NaN, or half an emoji."""
    try:
        try:
            given = msgspec.json.decode(value)
        except msgspec.DecodeError:
            lenient = json.loads(value.decode("utf-8-sig"), strict=False)
            given = json.loads(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))
    except UnicodeDecodeError:
        raise ExtractionError("invalid_message", "the message starts as JSON but is not UTF-8") from None
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise ExtractionError("invalid_message", f"the JSON is cut off or malformed: {error}") from None
    if not isinstance(given, dict):
        raise ExtractionError("invalid_message", "the JSON is not an object")
    level = [given.get("meta")]
    for _ in range(_MAX_DEPTH):
        lists = [
            item.values() if isinstance(item, dict) else item
            for item in level
            if isinstance(item, dict | list)
        ]
        if not (level := [inner for items in lists for inner in items]):
            return given
    raise _too_deep()


def trace_of(message: Message) -> Headers:
    return [
        (name, data)
        for name, data in headers_of(message)
        if name in TRACE_HEADERS and data and len(data) <= 1024
    ][:4]


def _too_deep() -> ExtractionError:
    return ExtractionError("invalid_message", f"the JSON is nested more than {_MAX_DEPTH} deep")


def _may_be_deep(meta: msgspec.Raw) -> bool:
    text = bytes(meta)
    return text.count(b"[") + text.count(b"{") >= _MAX_DEPTH


def _unpacked(content: str) -> bytes:
    try:
        return base64.b64decode("".join(content.split()), altchars=b"-_", validate=True)
    except (binascii.Error, ValueError):
        raise ExtractionError("invalid_message", "content_base64 is not base64") from None


def _fallback_id(message: Message) -> str:
    key = message.key()
    if not key or len(key) > MAX_ID_CHARS // 2:
        return str(Source.of(message))
    try:
        return key.decode()
    except UnicodeDecodeError:
        return key.hex()
