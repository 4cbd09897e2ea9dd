"""Avro messages as JSON. A schema becomes a short program, which one compiled pass runs over a batch.

A union is written as its value, bytes in Base64, and a decimal as a number. Other logical types stay the
numbers or strings that they are stored as.
"""

import json
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import partial
from io import BytesIO
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from streamclf.errors import ExtractionError
from streamclf.jit.arrays import Array
from streamclf.topology.codec import avro_kernel as op
from streamclf.topology.codec.json_numbers import double_json, float_json

_LONGEST_DECIMAL = 1000
_encode = msgspec.json.Encoder(decimal_format="number").encode
_REFUSALS = {
    op.DAMAGED: ("corrupt", "the Avro message is cut off, or does not fit its schema"),
    op.TOO_LARGE: ("too_large", "the Avro message is too large, or nested too deep, to be written as JSON"),
}

Speller = Callable[[bytes, Array, Array], Iterable[bytes]]
"""From the data, and where values start and end in it, to their JSON."""


class AvroReader:
    def __init__(self, schema: str, references: Iterable[str], max_bytes: int) -> None:
        program = _Program([json.loads(text) for text in (*references, schema)])
        self._steps = np.array(program.steps, np.int64)
        self._literals = np.frombuffer(bytes(program.literals), np.uint8)
        self._spellers = program.spellers
        # A text within the limit may have doubled by its escapes, and stand in a change event twice.
        self._most = 4 * max_bytes + len(self._literals)

    def as_json(self, payloads: list[bytes]) -> list[bytes | ExtractionError]:
        data = b"".join(payloads)
        sizes = np.fromiter(map(len, payloads), np.int64, len(payloads))
        text, ends, gaps, outcomes = op.transcode(self._steps, self._literals, data, sizes, self._most)
        cuts = ends[:, 0]
        if len(gaps):
            spelled = self._spell(data, gaps)
            parts = [b""] * (2 * len(gaps) + 1)
            parts[::2], parts[1::2] = _cut(text, np.append(gaps[:, 3], len(text))), spelled
            added = np.fromiter(chain([0], map(len, spelled)), np.int64).cumsum()
            text, cuts = b"".join(parts), cuts + added[ends[:, 1]]
        records: list[Any] = _cut(text, cuts)
        for row in np.flatnonzero(outcomes).tolist():
            reason: Any = _REFUSALS[outcomes[row]]
            records[row] = ExtractionError(*reason)
        return records

    def _spell(self, data: bytes, gaps: Array) -> list[bytes]:
        spelled = np.empty(len(gaps), object)
        for number in np.flatnonzero(np.bincount(gaps[:, 0])).tolist():
            own = gaps[:, 0] == number
            spelled[own] = np.fromiter(self._spellers[number](data, gaps[own, 1], gaps[own, 2]), object)
        return list(spelled)


class _Program:
    """Of the last of these schemas. The others only define names."""

    def __init__(self, schemas: list[Any]) -> None:
        self.steps: list[list[int]] = []
        self.literals = bytearray()
        self.spellers: list[Speller] = []
        """For the values that the compiled pass leaves as gaps."""
        self._named: dict[str, Any] = {}
        self._calls: list[tuple[int, str]] = []
        for schema in schemas:
            self._define(schema, "")
        self._value(schemas[-1], "")
        self._add(op.RETURN)
        starts: dict[str, int] = {}
        for call, name in self._calls:  # it grows as records name others
            if name not in starts:
                starts[name] = len(self.steps)
                self._record(name)
            self.steps[call][1] = starts[name]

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

    def _record(self, name: str) -> None:
        fields = self._named[name]["fields"]
        for number, field in enumerate(fields):
            self._literal(b"%b%b:" % (b"," if number else b"{", _encode(field["name"])))
            self._value(field["type"], name.rpartition(".")[0])
        self._literal(b"}" if fields else b"{}")
        self._add(op.RETURN)

    def _value(self, schema: Any, space: str) -> None:
        if isinstance(schema, list):
            return self._choice([partial(self._value, branch, space) for branch in schema])
        schema = schema if isinstance(schema, dict) else {"type": schema}
        match kind := schema["type"]:
            case "null":
                self._literal(b"null")
            case "boolean":
                self._add(op.BOOLEAN)
            case "int" | "long":
                self._add(op.INTEGER)
            case "string":
                self._add(op.STRING)
            case "float":
                self._gap(4, _floats)
            case "double":
                self._gap(8, _doubles)
            case "bytes" | "fixed":
                is_decimal = schema.get("logicalType") == "decimal"
                spell = partial(_decimal_json, int(schema.get("scale", 0))) if is_decimal else _encode
                self._gap(
                    op.COUNTED if kind == "bytes" else max(int(schema["size"]), 0), partial(_each, spell)
                )
            case "enum":
                self._choice([partial(self._literal, _encode(symbol)) for symbol in schema["symbols"]])
            case "array" | "map":
                self._items(schema["items" if kind == "array" else "values"], kind == "map", space)
            case "record" | "error":
                self._calls.append((self._add(op.CALL), _full_name(schema, space)))
            case str():
                name = f"{space}.{kind}" if f"{space}.{kind}" in self._named else kind
                if name not in self._named:
                    raise ValueError(f"it does not define the type {kind}")
                self._value(self._named[name] | {"name": name}, "")
            case _:
                self._value(kind, space)

    def _choice(self, branches: list[Callable[[], None]]) -> None:
        self._add(op.CHOOSE, len(branches))
        exits = []
        for jump, branch in [(self._add(op.JUMP), branch) for branch in branches]:
            self.steps[jump][1] = len(self.steps)
            branch()
            exits.append(self._add(op.JUMP))
        for jump in exits:
            self.steps[jump][1] = len(self.steps)

    def _items(self, item: Any, keyed: bool, space: str) -> None:
        self._literal(b"{" if keyed else b"[")
        self._add(op.BEGIN_ITEMS)
        loop = self._add(op.NEXT_ITEM)
        if keyed:
            self._add(op.STRING)
            self._literal(b":")
        self._value(item, space)
        self._add(op.JUMP, loop)
        self.steps[loop][1] = len(self.steps)
        self._literal(b"}" if keyed else b"]")

    def _gap(self, size: int, spell: Speller) -> None:
        if spell not in self.spellers:
            self.spellers.append(spell)
        self._add(op.LEAVE_GAP, size, self.spellers.index(spell))

    def _literal(self, text: bytes) -> None:
        self._add(op.LITERAL, len(self.literals), len(text))
        self.literals += text

    def _add(self, action: int, first: int = 0, second: int = 0) -> int:
        self.steps.append([action, first, second])
        return len(self.steps) - 1


def _full_name(schema: dict[str, Any], space: str) -> str:
    name, space = schema["name"], schema.get("namespace", space)
    return f"{space}.{name}" if space and "." not in name else str(name)


def _cut(text: bytes, ends: Array) -> list[bytes]:
    return list(map(BytesIO(text).read, np.diff(ends, prepend=0).tolist()))


def _numbers(data: bytes, starts: Array, size: int) -> Array:
    return np.frombuffer(data, np.uint8)[starts[:, None] + np.arange(size)].view(f"<f{size}").ravel()


def _floats(data: bytes, starts: Array, _: Array) -> Iterable[bytes]:
    return map(float_json, _numbers(data, starts, 4))


def _doubles(data: bytes, starts: Array, _: Array) -> Iterable[bytes]:
    numbers = _numbers(data, starts, 8)
    if np.isfinite(numbers).all():
        return _encode(numbers.tolist())[1:-1].split(b",")
    return map(double_json, numbers.tolist())


def _each(spell: Callable[[bytes], bytes], data: bytes, starts: Array, ends: Array) -> Iterable[bytes]:
    return (spell(data[start:end]) for start, end in zip(starts.tolist(), ends.tolist(), strict=True))


def _decimal_json(scale: int, data: bytes) -> bytes:
    """One of thousands of digits stays in Base64: spelling it takes quadratic time."""
    if len(data) > _LONGEST_DECIMAL:
        return _encode(data)
    return _encode(Decimal(f"{int.from_bytes(data, signed=True)}E{-scale}"))
