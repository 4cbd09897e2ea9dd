"""Protobuf messages as JSON, by the descriptors that the registry holds."""

import base64
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
import numpy as np

# The import also loads every file that a registry takes as known: Google's types and Confluent's.
from confluent_kafka.schema_registry.protobuf import protobuf_to_decimal
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError

from streamclf.errors import ExtractionError
from streamclf.topology.codec.records.protobuf_program import ProtobufProgram, in_order, is_map, is_well_known
from streamclf.topology.codec.records.read_paths import EVERYTHING, ReadPaths
from streamclf.topology.codec.records.spellers import double_json, encode, float_json, text_json

_ROOT = "streamclf/root.proto"
_UNREADABLE = (DecodeError, json_format.Error, IndexError, ValueError, TypeError)

Convert = Callable[[Any], Any]


class ProtobufReader:
    """Protobuf's own JSON mapping, but with the schema's field names, default values written out, and
    64-bit integers as numbers. `schema` and `references` are serialized descriptors in Base64.

    A compiled program reads the usual messages, and Protobuf's own parser all that it leaves.
    """

    def __init__(
        self, schema: str, references: Mapping[str, str], max_bytes: int, wanted: ReadPaths = EVERYTHING
    ) -> None:
        self._max_bytes, self._wanted = max_bytes, wanted
        self._pool = descriptor_pool.DescriptorPool()
        self._add(_ROOT, {**references, _ROOT: schema}, set())
        self._types = list(self._pool.FindFileByName(_ROOT).message_types_by_name.values())
        self._fields: dict[tuple[str, ReadPaths], list[tuple[str, bool, Convert | None]]] = {}
        self._programs: dict[str, ProtobufProgram] = {}

    def as_json(self, payloads: Sequence[bytes]) -> Sequence[bytes | ExtractionError]:
        with suppress(*_UNREADABLE):
            records, outcomes = self._program(payloads[0]).run(payloads)
            if not np.count_nonzero(outcomes):
                return records
            return [record or self.parsed(payload) for record, payload in zip(records, payloads, strict=True)]
        return list(map(self.parsed, payloads))

    def parsed(self, payload: bytes) -> bytes | ExtractionError:
        try:
            prefix, start = _prefix(payload)
            return self._spelled(self._kind(prefix), self._wanted, payload[start:])
        except _UNREADABLE:
            return ExtractionError("corrupt", "the Protobuf message is cut off, or does not fit its schema")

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

    def _kind(self, prefix: list[int]) -> Any:
        first, *inner = [number >> 1 for number in prefix[1:]] or [0]
        kind = self._types[first]
        for index in inner:
            kind = kind.nested_types[index]
        return kind

    def _program(self, payload: bytes) -> ProtobufProgram:
        kind = self._kind(prefix := _prefix(payload)[0])
        if is_well_known(kind):
            raise TypeError
        if kind.full_name not in self._programs:
            program = ProtobufProgram(prefix, kind, self._wanted, self._spelled, self._max_bytes)
            self._programs[kind.full_name] = program
        return self._programs[kind.full_name]

    def _spelled(self, kind: Any, wanted: ReadPaths, data: bytes) -> bytes:
        return encode(self._message(wanted, message_factory.GetMessageClass(kind).FromString(data)))

    def _message(self, wanted: ReadPaths, message: Any) -> Any:
        kind = message.DESCRIPTOR
        if (fields := self._fields.get((kind.full_name, wanted))) is None:
            if kind.full_name == "confluent.type.Decimal":
                return protobuf_to_decimal(message)
            if kind.file.name == "google/protobuf/wrappers.proto":
                convert = self._converter(kind.fields[0], wanted)
                return convert(message.value) if convert else message.value
            if kind.full_name == "google.protobuf.Any":
                # Its content's schema is not among the references.
                return {"type_url": message.type_url, "value": message.value}
            if is_well_known(kind):
                # A value that the mapping cannot spell, such as a time past the year 9999, keeps its fields.
                with suppress(json_format.Error, ValueError):
                    return json_format.MessageToDict(message, preserving_proto_field_name=True)
            fields = [
                (field.name, field.has_presence, self._field(field, wanted.field(field.name)))
                for field in in_order(kind)
            ]
            if not is_well_known(kind):
                self._fields[kind.full_name, wanted] = fields
        return {
            name: convert(getattr(message, name)) if convert else getattr(message, name)
            for name, optional, convert in fields
            if not optional or message.HasField(name)
        }

    def _field(self, field: Any, wanted: ReadPaths) -> Convert | None:
        if is_map(field):
            item = self._converter(field.message_type.fields_by_name["value"], wanted.entry())
            return lambda pairs: {
                str(key).lower() if type(key) is bool else key: item(pairs[key]) if item else pairs[key]
                for key in sorted(pairs)
            }
        convert = self._converter(field, wanted.item() if field.is_repeated else wanted)
        if field.is_repeated:
            return (lambda items: list(map(convert, items))) if convert else list
        return convert

    def _converter(self, field: Any, wanted: ReadPaths) -> Convert | None:
        """None for a value that is written as it is."""
        if field.message_type:
            return partial(self._message, wanted)
        if field.enum_type:
            names = {value.number: value.name for value in reversed(field.enum_type.values)}
            return lambda number: names.get(number, number)
        spell: Any = {
            FieldDescriptor.TYPE_FLOAT: float_json,
            FieldDescriptor.TYPE_DOUBLE: double_json,
            FieldDescriptor.TYPE_BYTES: text_json if wanted.as_text else None,
        }.get(field.type)
        return (lambda value: msgspec.Raw(spell(value))) if spell else None


def _prefix(payload: bytes) -> tuple[list[int], int]:
    """The varints that say which of the file's messages this is, and where it starts after them.

    They are a count and then that many indexes, each doubled.
    """
    numbers: list[int] = []
    number = shift = 0
    for at, byte in enumerate(payload[:1000], 1):
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            if number & 1:
                break
            numbers.append(number)
            number = shift = 0
            if len(numbers) > numbers[0] >> 1:
                return numbers, at
    raise ValueError
