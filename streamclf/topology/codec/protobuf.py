"""Protobuf messages as JSON, by the descriptors that the registry holds."""

import base64
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

# The import also loads every file that a registry takes as known: Google's types and Confluent's.
from confluent_kafka.schema_registry.protobuf import protobuf_to_decimal
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError

from streamclf.errors import ExtractionError
from streamclf.topology.codec.json_numbers import double_json, float_json

_ROOT = "streamclf/root.proto"
_encode = msgspec.json.Encoder(decimal_format="number").encode

Convert = Callable[[Any], Any]


class ProtobufReader:
    """Protobuf's own JSON mapping, but with the schema's field names, default values written out, and
    64-bit integers as numbers. `schema` and `references` are serialized descriptors in Base64.
    """

    def __init__(self, schema: str, references: Mapping[str, str]) -> None:
        self._pool = descriptor_pool.DescriptorPool()
        self._add(_ROOT, {**references, _ROOT: schema}, set())
        self._types = list(self._pool.FindFileByName(_ROOT).message_types_by_name.values())
        self._fields: dict[str, list[tuple[str, bool, Convert | None]]] = {}

    def as_json(self, payloads: list[bytes]) -> list[bytes | ExtractionError]:
        return list(map(self._as_json, payloads))

    def _add(self, name: str, given: Mapping[str, str], added: set[str]) -> None:
        if name in added:
            return
        added.add(name)
        known = None if name in given else descriptor_pool.Default().FindFileByName(name)
        try:
            file = descriptor_pb2.FileDescriptorProto.FromString(
                known.serialized_pb if known else base64.b64decode(given[name], validate=True)
            )
        except DecodeError as error:
            raise ValueError(error) from None
        file.name = name
        for needed in file.dependency:
            self._add(needed, given, added)
        self._pool.Add(file)

    def _as_json(self, payload: bytes) -> bytes | ExtractionError:
        try:
            indexes, start = _indexes(payload)
            kind = self._types[indexes[0]]
            for index in indexes[1:]:
                kind = kind.nested_types[index]
            return _encode(self._message(message_factory.GetMessageClass(kind).FromString(payload[start:])))
        except (DecodeError, json_format.Error, IndexError, ValueError, TypeError):
            return ExtractionError("corrupt", "the Protobuf message is cut off, or does not fit its schema")

    def _message(self, message: Any) -> Any:
        kind = message.DESCRIPTOR
        if (fields := self._fields.get(kind.full_name)) is None:
            if kind.full_name == "confluent.type.Decimal":
                return protobuf_to_decimal(message)
            if kind.file.name == "google/protobuf/wrappers.proto":
                convert = self._converter(kind.fields[0])
                return convert(message.value) if convert else message.value
            if kind.full_name == "google.protobuf.Any":
                # Its content's schema is not among the references.
                return {"type_url": message.type_url, "value": message.value}
            if kind.file.package == "google.protobuf":
                return json_format.MessageToDict(message, preserving_proto_field_name=True)
            fields = [(field.name, field.has_presence, self._field(field)) for field in kind.fields]
            self._fields[kind.full_name] = fields
        return {
            name: convert(getattr(message, name)) if convert else getattr(message, name)
            for name, optional, convert in fields
            if not optional or message.HasField(name)
        }

    def _field(self, field: Any) -> Convert | None:
        if field.message_type and field.message_type.GetOptions().map_entry:
            item = self._converter(field.message_type.fields_by_name["value"])
            return lambda pairs: {
                str(key).lower() if type(key) is bool else key: item(pairs[key]) if item else pairs[key]
                for key in sorted(pairs)
            }
        convert = self._converter(field)
        if field.is_repeated:
            return (lambda items: list(map(convert, items))) if convert else list
        return convert

    def _converter(self, field: Any) -> Convert | None:
        """None for a value that is written as it is."""
        if field.message_type:
            return self._message
        if field.enum_type:
            names = {value.number: value.name for value in reversed(field.enum_type.values)}
            return lambda number: names.get(number, number)
        spell = {FieldDescriptor.TYPE_FLOAT: float_json, FieldDescriptor.TYPE_DOUBLE: double_json}.get(
            field.type
        )
        return (lambda number: msgspec.Raw(spell(number))) if spell else None


def _indexes(payload: bytes) -> tuple[list[int], int]:
    """Which of the file's messages this is, and where it starts: a count, then that many zigzag varints."""
    numbers: list[int] = []
    number = shift = 0
    for at, byte in enumerate(payload[:1000], 1):
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            if number & 1:
                break
            numbers.append(number >> 1)
            number = shift = 0
            if len(numbers) > numbers[0]:
                return numbers[1:] or [0], at
    raise ValueError
