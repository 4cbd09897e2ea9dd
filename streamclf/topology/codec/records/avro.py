"""Avro messages as JSON.

A union is written as its value, a decimal as a number, and bytes in Base64 unless they are a text field.
Other logical types stay the numbers or strings that they are stored as.
"""

import json
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from streamclf.errors import ExtractionError
from streamclf.topology.codec.records import kernel as op
from streamclf.topology.codec.records.program import Program
from streamclf.topology.codec.records.read_paths import EVERYTHING, ReadPaths
from streamclf.topology.codec.records.spellers import BASE64, NUMBERS, TEXT, each, encode

_LONGEST_DECIMAL = 1000
_REFUSALS: dict[int, Any] = {
    op.DAMAGED: ("corrupt", "the Avro message is cut off, or does not fit its schema"),
    op.TOO_LARGE: ("too_large", "the Avro message is too large, or nested too deep, to be written as JSON"),
}


class AvroReader(Program):
    """`references` only define names."""

    def __init__(
        self, schema: str, references: Iterable[str], max_bytes: int, wanted: ReadPaths = EVERYTHING
    ) -> None:
        super().__init__(True, max_bytes)
        self._named: dict[str, Any] = {}
        schemas = [json.loads(text) for text in (*references, schema)]
        self._define(schemas, "")
        self._value(schemas[-1], "", wanted)
        self.finish()

    def as_json(self, payloads: Sequence[bytes]) -> Sequence[bytes | ExtractionError]:
        records, outcomes = self.run(payloads)
        if not np.count_nonzero(outcomes):
            return records
        pairs = zip(records, outcomes.tolist(), strict=True)
        return [ExtractionError(*_REFUSALS[outcome]) if outcome else record for record, outcome in pairs]

    def _define(self, schema: Any, space: str) -> None:
        if isinstance(schema, list):
            for branch in schema:
                self._define(branch, space)
        elif isinstance(schema, dict):
            if schema["type"] in ("record", "error", "enum", "fixed"):
                self._named[name := _full_name(schema, space)] = schema
                space = name.rpartition(".")[0]
            inner = [schema["type"], schema.get("items"), schema.get("values")]
            self._define([*inner, *(field["type"] for field in schema.get("fields", ()))], space)

    def _record(self, name: str, wanted: ReadPaths) -> None:
        fields = self._named[name]["fields"]
        for number, field in enumerate(fields):
            self.literal(b"%b%b:" % (b"," if number else b"{", encode(field["name"])))
            self._value(field["type"], name.rpartition(".")[0], wanted.field(field["name"]))
        self.literal(b"}" if fields else b"{}")

    def _value(self, schema: Any, space: str, wanted: ReadPaths) -> None:
        if isinstance(schema, list):
            return self.choice([partial(self._value, branch, space, wanted) for branch in schema])
        schema = schema if isinstance(schema, dict) else {"type": schema}
        match kind := schema["type"]:
            case "null":
                self.literal(b"null")
            case "boolean":
                self.add(op.BOOLEAN)
            case "int" | "long":
                self.add(op.INTEGER, op.ZIGZAG, 64)
            case "string":
                self.add(op.STRING)
            case "float":
                self.gap(4, NUMBERS["f4"], wanted)
            case "double":
                self.gap(8, NUMBERS["f8"], wanted)
            case "bytes" | "fixed":
                self._bytes(schema, wanted)
            case "enum":
                self.choice([partial(self.literal, encode(symbol)) for symbol in schema["symbols"]])
            case "array":
                self._items(schema["items"], False, space, wanted.item())
            case "map":
                self._items(schema["values"], True, space, wanted.entry())
            case "record" | "error":
                name = _full_name(schema, space)
                self.call((name, wanted), partial(self._record, name, wanted))
            case str():
                name = f"{space}.{kind}" if f"{space}.{kind}" in self._named else kind
                if name not in self._named:
                    raise ValueError(f"it does not define the type {kind}")
                self._value(self._named[name] | {"name": name}, "", wanted)
            case _:
                self._value(kind, space, wanted)

    def _bytes(self, schema: dict[str, Any], wanted: ReadPaths) -> None:
        size = op.COUNTED if schema["type"] == "bytes" else max(int(schema["size"]), 0)
        if schema.get("logicalType") == "decimal":
            self.gap(size, each(partial(_decimal_json, int(schema.get("scale", 0)))), wanted)
        elif wanted.as_text and size == op.COUNTED:
            self.add(op.STRING)
        else:
            self.gap(size, TEXT if wanted.as_text else BASE64, wanted)

    def _items(self, item: Any, keyed: bool, space: str, wanted: ReadPaths) -> None:
        self.literal(b"{" if keyed else b"[")
        self.add(op.BEGIN_ITEMS)
        loop = self.add(op.NEXT_ITEM)
        self.add(op.COMMA)
        if keyed:
            self.add(op.STRING)
            self.literal(b":")
        self._value(item, space, wanted)
        self.add(op.JUMP, loop)
        self.land(loop)
        self.literal(b"}" if keyed else b"]")


def _full_name(schema: dict[str, Any], space: str) -> str:
    name, space = schema["name"], schema.get("namespace", space)
    return f"{space}.{name}" if space and "." not in name else str(name)


def _decimal_json(scale: int, data: bytes) -> bytes:
    """One of thousands of digits stays in Base64: spelling it takes quadratic time."""
    if len(data) > _LONGEST_DECIMAL:
        return encode(data)
    return encode(Decimal(f"{int.from_bytes(data, signed=True)}E{-scale}"))
