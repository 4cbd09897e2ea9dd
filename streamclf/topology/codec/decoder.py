"""The decoder: from a message on the documents topic to an id, a text and meta."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from confluent_kafka import Message
from pydantic import ValidationError

from streamclf.corpus.columns import as_text
from streamclf.corpus.paths import fields_of, has_path, is_deletion, text_pieces, value_at
from streamclf.documents import Extractor, Limits
from streamclf.documents.content import decode_content
from streamclf.documents.limits import too_large
from streamclf.errors import ExtractionError, SettingsError
from streamclf.kafka.reader import Reader
from streamclf.kafka.source import Source
from streamclf.topology.codec.framing import frame_of
from streamclf.topology.codec.json_records import (
    UNSENT,
    as_utf8,
    is_json_in_a_string,
    not_utf8,
    parse_record,
    too_deep,
    unescaped,
    without_field,
)
from streamclf.topology.messages import MAX_ID_CHARS, Document, describe, is_json
from streamclf.topology.settings import Settings

if TYPE_CHECKING:
    from streamclf.topology.codec.schemas import SchemaReader

NO_META = b"{}"
_NULL = b"null"
_REPLACED = "\ufffd".encode()

Extract = Callable[[bytes], str | None]


class DecodedDocument(NamedTuple):
    id: str
    text: str
    meta: bytes
    """As JSON."""
    record: bytes = b""
    """With the setting enrich, the message as a JSON object, less that field. Empty for a file or a text."""


class PassedOver(ExtractionError):
    """A message that rightly holds no document. It counts as a tombstone, and is no dead letter."""


class Decoder:
    """Besides ExtractionError, a read may raise SchemaRegistryUnavailable, which is no message's fault."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._max_bytes = settings.max_document_bytes
        self._extractor = Extractor(
            Limits(max_bytes=self._max_bytes, seconds=settings.extract_seconds, ocr=settings.ocr)
        )

    @cached_property
    def schemas(self) -> "SchemaReader | None":
        """Made on first use, since its libraries take half a second to import."""
        if not self._settings.schema_registry_url:
            return None
        try:
            from streamclf.topology.codec.schemas import SchemaReader
        except ImportError as error:
            raise SettingsError(
                f"schema_registry_url needs an extra ({error}): pip install 'streamclf[registry]'"
            ) from None
        return SchemaReader(self._settings)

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

    def record(self, message: Message) -> bytes | None:
        """The message as JSON, or None for a file or a text. A serializer's null is PassedOver."""
        value = message.value() or b""
        frame = frame_of(message)
        if frame and self.schemas:
            [record] = self.schemas.as_json(frame[0], [frame[1]])
            if isinstance(record, ExtractionError):
                raise record.detached()
            if record == _NULL:
                raise PassedOver("no_text", "the message is null")
            return record
        if is_json(value := as_utf8(value)):
            return value
        # Where the messages may be plain texts, this is one of them.
        if value == _NULL and self._settings.expects_records:
            raise PassedOver("no_text", "the message is null")
        if frame:
            raise ExtractionError(
                "unsupported",
                "this seems to be a message in Schema Registry framing (Avro, Protobuf or JSON Schema); "
                "to read it, give the setting schema_registry_url",
                code="needs_registry",
            )
        if is_json_in_a_string(value):
            raise ExtractionError(
                "invalid_message",
                "the message is a JSON string that holds JSON; have its producer encode the object only once",
                code="encoded_twice",
            )
        return None

    def close(self) -> None:
        self._extractor.close()

    def _read(self, message: Message, extract: Extract | None) -> DecodedDocument | None:
        if (value := self.record(message)) is None:
            text = (extract or self._extractor.plain)(unescaped(message.value() or b""))
            return None if text is None else DecodedDocument(fallback_id(message), text, NO_META)
        try:
            return self._read_json(message, value, extract)
        except RecursionError:
            raise too_deep() from None

    def _read_json(self, message: Message, value: bytes, extract: Extract | None) -> DecodedDocument | None:
        settings = self._settings
        mended = value if value.isascii() else value.decode(errors="replace").encode()
        given, valid = parse_record(mended)
        document, record = self._document(given), b""
        text, meta = document.text, msgspec.json.encode(document.meta)
        # Bytes of another encoding do no harm in a field that is neither read nor passed on.
        if mended != value and (
            settings.enrich or not text or _REPLACED in f"{document.id}{text}".encode() + meta
        ):
            raise not_utf8()
        if document.content_base64 and not (text and text.strip()):
            if not extract or (text := extract(decode_content(document.content_base64))) is None:
                return None
        elif text is None or not text.strip():
            raise self._without_text(given, text)
        elif len(value) > self._max_bytes and len(text.encode()) > self._max_bytes:
            raise too_large("the text", self._max_bytes)
        elif settings.enrich:
            record = without_field(valid, settings.enrich)
        return DecodedDocument(document.id or fallback_id(message), text, meta, record)

    def _document(self, given: dict[str, Any]) -> Document:
        found = {path: value_at(given, path) for path in self._settings.text_fields}
        pieces: list[str] = []
        for path, value in found.items():
            try:
                pieces += text_pieces(value)
            except TypeError as error:
                raise ExtractionError(
                    "invalid_message",
                    f'the text field "{path}" holds {error}, not a string, a number or a list of those; '
                    f"see the setting text_fields; {fields_of(given, [path])}",
                ) from None
            if value == UNSENT or (type(value) is list and UNSENT in value):
                raise ExtractionError(
                    "no_text",
                    f'the text field "{path}" holds only Debezium\'s placeholder for an unchanged value; '
                    "give the table REPLICA IDENTITY FULL",
                    code="unsent_text",
                )
        text = "\n".join(pieces) if any(value is not None for value in found.values()) else None
        try:
            return Document.model_validate(given | {"id": self._id(given), "text": text})
        except ValidationError as error:
            raise ExtractionError("invalid_message", describe(error)) from None

    def _id(self, given: dict[str, Any]) -> str | int | None:
        path = self._settings.id_field
        value = value_at(given, path)
        if value is None or type(value) is str or type(value) is int:
            return value
        # pandas, and a column of doubles or decimals, write 17 as 17.0.
        if type(value) is msgspec.Raw and (digits := as_text(value)) and digits.lstrip("-").isdecimal():
            return digits
        raise ExtractionError(
            "invalid_message",
            f'id: "{path}" is not a string or a whole number; see the setting id_field; '
            + fields_of(given, [path]),
        )

    def _without_text(self, given: dict[str, Any], text: str | None) -> ExtractionError:
        if is_deletion(given):
            return PassedOver("no_text", "the message tells of a deleted row")
        if text is not None:
            return ExtractionError("no_text", "the message's text is empty")
        wanted = self._settings.text_fields
        nulls = [path for path in wanted if has_path(given, path)]
        names = ", ".join(f'"{path}"' for path in nulls or wanted)
        fault = f"has only null at {names}" if nulls else f'has no {names} and no "content_base64"'
        return ExtractionError(
            "invalid_message",
            f"the JSON {fault}; see the setting text_fields; {fields_of(given, wanted)}",
            code="no_text_field",
            fields=names,
        )


def fallback_id(message: Message) -> str:
    key = message.key()
    if not key or len(key) > MAX_ID_CHARS // 2:
        return str(Source.of(message))
    try:
        return key.decode()
    except UnicodeDecodeError:
        return key.hex()
