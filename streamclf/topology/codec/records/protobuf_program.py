"""A Protobuf message's type as a program. It reads what serializers write: known fields, in order."""

from collections.abc import Callable
from functools import partial
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field

from streamclf.topology.codec.records import kernel as op
from streamclf.topology.codec.records.program import Program
from streamclf.topology.codec.records.read_paths import ReadPaths
from streamclf.topology.codec.records.spellers import BASE64, NUMBERS, each, encode

_VARINT, _EIGHT_BYTES, _COUNTED, _FOUR_BYTES = 0, 1, 2, 5  # wire types
_INTEGERS = {
    Field.TYPE_SINT32: (op.ZIGZAG, 32),
    Field.TYPE_SINT64: (op.ZIGZAG, 64),
    Field.TYPE_INT32: (op.SIGNED, 32),
    Field.TYPE_INT64: (op.SIGNED, 64),
    Field.TYPE_UINT32: (op.UNSIGNED, 32),
    Field.TYPE_UINT64: (op.UNSIGNED, 64),
}
_FIXED = {
    Field.TYPE_FLOAT: "f4",
    Field.TYPE_SFIXED32: "i4",
    Field.TYPE_FIXED32: "u4",
    Field.TYPE_DOUBLE: "f8",
    Field.TYPE_SFIXED64: "i8",
    Field.TYPE_FIXED64: "u8",
}
_MOST_SYMBOLS = 256


def in_order(kind: Any) -> list[Any]:
    return sorted(kind.fields, key=lambda field: field.number)


def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def is_well_known(kind: Any) -> bool:
    """Whether its JSON is something else than its fields."""
    return bool(kind.file.package == "google.protobuf" or kind.full_name == "confluent.type.Decimal")


class ProtobufProgram(Program):
    """For payloads that start with these varints. `parsed` spells a message that it cannot read itself."""

    def __init__(
        self, prefix: list[int], kind: Any, wanted: ReadPaths, parsed: Callable[..., bytes], max_bytes: int
    ) -> None:
        super().__init__(False, max_bytes)
        self._parsed = parsed
        others = [self.add(op.EXPECT, 0, number) for number in prefix]
        self._fields(kind, wanted)
        self.add(op.RETURN)
        for jump in others:
            self.land(jump)
        self._give_up()
        self.finish()

    def _give_up(self) -> None:
        self.choice([])

    def _fields(self, kind: Any, wanted: ReadPaths) -> None:
        self.literal(b"{")
        if has_oneofs := any(map(_oneof_bit, kind.fields)):
            self.add(op.BEGIN_ONEOFS)
        for field in in_order(kind):
            inner = wanted.field(field.name)
            if field.type == Field.TYPE_GROUP:
                self._give_up()
            elif is_map(field):
                self._map(field, inner)
            elif field.is_repeated:
                self._repeated(field, inner.item())
            else:
                self._single(field, inner)
        if has_oneofs:
            self.add(op.END_ONEOFS)
        self.literal(b"}")

    def _name(self, field: Any, start: bytes = b"") -> None:
        self.add(op.COMMA)
        self.literal(b"%b:%b" % (encode(field.name), start))

    def _single(self, field: Any, wanted: ReadPaths) -> None:
        absent = self._expect(field, _wire_type(field))
        if bit := _oneof_bit(field):
            # A second member overrides the first, which is already written.
            self.add(op.MEMBER, bit)
        self._name(field)
        self._value(field, wanted)
        if not field.has_presence:
            done = self.add(op.JUMP)
            self.land(absent)
            self._name(field, encode(field.enum_type.values[0].name if field.enum_type else _zero(field)))
            absent = done
        self.land(absent)

    def _repeated(self, field: Any, wanted: ReadPaths) -> None:
        self._name(field, b"[")
        if field.is_packed:
            absent = self._expect(field, _COUNTED)
            self.add(op.ENTER)
        loop = self.add(op.IF_ENDED) if field.is_packed else self._expect(field, _wire_type(field))
        self.add(op.COMMA)
        self._value(field, wanted)
        self.add(op.JUMP, loop)
        self.land(loop)
        if field.is_packed:
            self.add(op.LEAVE)
            self.land(absent)
        self.literal(b"]")

    def _map(self, field: Any, wanted: ReadPaths) -> None:
        """Its entries come in any order, and so are passed over, or else left to the parser."""
        self._name(field, b"{}")
        if not wanted:
            loop = self._expect(field, _COUNTED)
            self.add(op.SKIP, op.COUNTED)
            self.add(op.JUMP, loop)
            self.land(loop)

    def _expect(self, field: Any, wire_type: int) -> int:
        return self.add(op.EXPECT, 0, field.number << 3 | wire_type)

    def _value(self, field: Any, wanted: ReadPaths) -> None:
        if (kind := field.message_type) and is_well_known(kind):
            self.gap(op.COUNTED, each(partial(self._parsed, kind, wanted)), wanted)
        elif kind:
            self.add(op.ENTER)
            self.call((kind.full_name, wanted), partial(self._fields, kind, wanted))
            self.add(op.LEAVE)
        elif field.enum_type:
            names = {value.number: encode(value.name) for value in reversed(field.enum_type.values)}
            numbers = range(min(max(names) + 1, _MOST_SYMBOLS))
            self.choice([partial(self.literal, names[n]) if n in names else self._give_up for n in numbers])
        elif field.type in _INTEGERS:
            self.add(op.INTEGER, *_INTEGERS[field.type])
        elif field.type in _FIXED:
            self.gap(int(_FIXED[field.type][1]), NUMBERS[_FIXED[field.type]], wanted)
        elif field.type == Field.TYPE_BOOL:
            self.add(op.BOOLEAN)
        elif field.type == Field.TYPE_STRING or wanted.as_text:
            self.add(op.STRING)
        else:
            self.gap(op.COUNTED, BASE64, wanted)


def _oneof_bit(field: Any) -> int:
    """0 for a field that excludes no other. Oneofs that share a bit only leave more to the parser."""
    oneof = field.containing_oneof
    return 1 << oneof.index % 63 if oneof and len(oneof.fields) > 1 else 0


def _zero(field: Any) -> Any:
    return 0.0 if field.type in (Field.TYPE_FLOAT, Field.TYPE_DOUBLE) else field.default_value


def _wire_type(field: Any) -> int:
    if field.type in _FIXED:
        return _FOUR_BYTES if _FIXED[field.type][1] == "4" else _EIGHT_BYTES
    return _COUNTED if field.type in (Field.TYPE_STRING, Field.TYPE_BYTES, Field.TYPE_MESSAGE) else _VARINT
