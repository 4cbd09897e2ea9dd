"""The CSV that `classify --keep-columns` writes: the inputs' columns, and then the result's."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from typing import IO, Any

import msgspec

from streamclf.corpus.writer import csv_header, csv_lines
from streamclf.errors import CorpusError

MOST_COLUMNS = 16_000  # with the result's, what a spreadsheet opens
_BATCH_BYTES = 1 << 20
_is_decimal = re.compile(r"[+-]?[0-9]+\.[0-9]+").fullmatch
_encode = msgspec.json.encode
_decode = msgspec.json.Decoder(
    tuple[dict[str, Any], list[str | int | float | None]], float_hook=msgspec.Raw
).decode


class _Amount(str):
    """A cell such as -10.50, which is no formula. `csv_lines` guards a plain `str` alone."""


class WideTable:
    """The last row may bring a new column, so rows wait in a nameless file until the header is known."""

    def __init__(self, result_columns: Sequence[str]) -> None:
        self._result_columns = result_columns
        self._names: dict[str, Any] = {}
        self._waiting = tempfile.TemporaryFile()  # noqa: SIM115

    def add(self, rows: Iterable[tuple[dict[str, Any], list[object]]]) -> None:
        """Each row's own columns, and its result's cells."""
        for columns, cells in rows:
            self._names |= columns
            if len(self._names) > MOST_COLUMNS:
                raise CorpusError(
                    f"the inputs have over {MOST_COLUMNS:,} different columns; write JSON Lines"
                )
            self._waiting.write(_encode((columns, cells)) + b"\n")

    def write(self, out: IO[bytes]) -> None:
        with self._waiting as waiting:
            if waiting.tell():
                out.write(csv_header([*self._titles(), *self._result_columns]))
            waiting.seek(0)
            while lines := waiting.readlines(_BATCH_BYTES // (len(self._names) // 50 + 1)):
                rows = map(_decode, lines)
                out.write(csv_lines([*map(_cell, map(own.get, self._names)), *cells] for own, cells in rows))

    def _titles(self) -> list[str]:
        """A result's column keeps its name, and the input's `label` becomes `input_label`."""
        results = set(self._result_columns)
        taken, titles = results | {name.casefold() for name in self._names}, []
        for name in self._names:
            if name.casefold() in results:
                while name.casefold() in taken:
                    name = f"input_{name}"
                taken.add(name.casefold())
            titles.append(name)
        return titles


def _cell(value: Any) -> object:
    if type(value) is str:
        return _Amount(value) if _is_decimal(value) else value
    if type(value) is int:
        return value
    if type(value) is msgspec.Raw:
        return _Amount(bytes(value).decode())
    return "" if value is None else _encode(value).decode()
