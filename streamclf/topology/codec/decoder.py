"""The decoder: from a message on the documents topic to an id, a text and meta."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from confluent_kafka import Message
from pydantic import ValidationError

from streamclf.documents import Extractor, Limits
from streamclf.documents.content import decode_content
from streamclf.documents.limits import too_large
from streamclf.errors import ExtractionError
from streamclf.kafka.headers import Headers, headers_of
from streamclf.kafka.reader import Reader
from streamclf.kafka.source import Source
from streamclf.topology.messages import MAX_ID_CHARS, TRACE_HEADERS, Document, describe, is_json
from streamclf.topology.settings import Settings

NO_META = b"{}"
MAX_DEPTH = 100


class DecodedDocument(NamedTuple):
    id: str
    text: str
    meta: bytes
    """As JSON."""


class Decoder:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._max_bytes = settings.max_document_bytes
        self._extractor = Extractor(
            Limits(max_bytes=self._max_bytes, seconds=settings.extract_seconds, ocr=settings.ocr)
        )

    def read(self, message: Message) -> DecodedDocument:
        """Any message that has a value. Raises ExtractionError with the reason for its dead letter."""
        document = self._read(message, self._extractor.extract)
        assert document
        return document

    def read_without_ocr(self, message: Message) -> DecodedDocument | None:
        """As `read`, but None for a scan."""
        return self._read(message, self._extractor.without_ocr)

    def read_text(self, message: Message) -> DecodedDocument | None:
        """As `read`, but None for a file, and so always quick."""
        return self._read(message, None)

    def fetch(
        self, reader: Reader, sources: Iterable[Source]
    ) -> Iterator[tuple[Message, DecodedDocument | ExtractionError]]:
        """Only the documents topic is read: a source must not open other topics to whoever sends feedback."""
        ours = [source for source in sources if source.topic == self._settings.documents_topic]
        for message in reader.pick(ours):
            try:
                yield message, self.read(message)
            except ExtractionError as error:
                yield message, error.detached()

    def close(self) -> None:
        self._extractor.close()

    def _read(
        self, message: Message, extract: Callable[[bytes], str | None] | None
    ) -> DecodedDocument | None:
        value = message.value() or b""
        if not is_json(value):
            text = (extract or self._extractor.plain)(value)
            return None if text is None else DecodedDocument(fallback_id(message), text, NO_META)
        document = self._document(value)
        text = document.text
        if document.content_base64 and not (text and text.strip()):
            if not extract or (text := extract(decode_content(document.content_base64))) is None:
                return None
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
        return DecodedDocument(document.id or fallback_id(message), text, msgspec.json.encode(document.meta))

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
    for _ in range(MAX_DEPTH):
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
    return ExtractionError("invalid_message", f"the JSON is nested more than {MAX_DEPTH} deep")


def fallback_id(message: Message) -> str:
    key = message.key()
    if not key or len(key) > MAX_ID_CHARS // 2:
        return str(Source.of(message))
    try:
        return key.decode()
    except UnicodeDecodeError:
        return key.hex()
