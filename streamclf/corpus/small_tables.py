"""The small tables that people write by hand, with columns of fixed names: labels, and rules."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import Any

import msgspec

from streamclf.corpus.columns import Flaw, Wanted, as_text, listed, plain, whole_number
from streamclf.corpus.delimited import delimited_cells
from streamclf.corpus.label_names import visible
from streamclf.corpus.records import looks_like_json
from streamclf.corpus.source import InputFile
from streamclf.corpus.tables import suffix_of
from streamclf.errors import CorpusError

MOST_ROWS = 10_000
LONGEST_CELL = 10_000
# Every such table has a label, and may have a column of remarks.
_SPELLINGS = {
    "label": "label labels labelname category class name 标签 类别 分类 名称 標籤 類別 分類 名稱",
    "note": "note notes comment comments remark remarks 备注 備註 注释 註釋",
}

_Rows = list[tuple[int, list[str]]]


def read_small_table(
    path: str | os.PathLike[str], thing: str, spellings: Mapping[str, str], needed: Sequence[str] = ()
) -> list[tuple[str, dict[str, str]]]:
    """Each row's place, for messages, and its cells. A row describes one `thing`.

    `spellings` gives the columns besides `label` and `note`, each with the names that it may go by.
    """
    spellings = {"label": "", **spellings} | _SPELLINGS
    known = {spelling: column for column, names in spellings.items() for spelling in names.split()}
    with InputFile(path) as source:
        name, sheets = source.name, _sheets(source)
    tables = {title: _filled(rows, name, thing) for title, rows in sheets.items()}

    def columns_of(row: list[str]) -> list[str | None]:
        columns = [known.get(plain(cell)) for cell in row]
        return columns if {"label", *needed} <= set(columns) else []

    headed = [title for title, rows in tables.items() if any(columns_of(row) for _, row in rows)]
    if len(headed) > 1:
        raise CorpusError(f"{name}: the sheets {listed(headed)} could each hold the {thing}s; keep one")
    rows = tables[headed[0]] if headed else next(iter(tables.values()), [])
    if not headed:
        found = f", but it starts with {listed(rows[0][1])}" if rows else ""
        wanted = f"column{'s' * bool(needed)} {listed(['label', *needed])}"
        raise CorpusError(f"{name} needs a header with the {wanted}{found}")
    # A title may be the one word "标签" too, so the header is the row that names most.
    start, header = max(rows, key=lambda row: len(set(columns_of(row[1])) - {None}))
    columns, body = columns_of(header), [row for row in rows if row[0] > start and row[1] != header]
    if twice := [cell for cell, c in zip(header, columns, strict=True) if c and columns.count(c) > 1]:
        raise CorpusError(f"{name}: the columns {listed(twice)} mean the same; keep one")
    if not body:
        raise CorpusError(f"{name} has a header, but no {thing}")
    table = [_cells(columns, row, f"{name}, row {number}", spellings) for number, row in body]
    for index, title in enumerate(header):
        if not columns[index] and _says_something(["".join(row[index : index + 1]) for _, row in body]):
            which = (
                f"the column {title[:30]!r}" if title.strip() else f"column {index + 1} has no name, so it"
            )
            raise CorpusError(
                f"{name}: {which} is none of {listed(list(spellings))}; rename it, or remove it"
            )
    return table


def _sheets(source: InputFile) -> dict[str, list[tuple[int, list[str] | Flaw]]]:
    if source.kind() in ("archive", "doc"):
        from streamclf.corpus import sheets

        found = sheets._sheets(source).items()
        return {title: list(islice(sheets._cells(sheet), MOST_ROWS + 1)) for title, sheet in found}
    if looks_like_json(source.opening()):
        return {"": list(islice(_json_rows(source), MOST_ROWS + 1))}
    rows = delimited_cells(source.lines(), Wanted("label", as_written=True), suffix_of(source.name))
    return {"": list(islice(rows, MOST_ROWS + 1))}


def _json_rows(source: InputFile) -> Iterator[tuple[int, list[str] | Flaw]]:
    try:
        values = msgspec.json.Decoder(dict[str, Any] | list[dict[str, Any]]).decode_lines(
            "".join(source.lines())
        )
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise CorpusError(f"{source.name}: expected a JSON object for each row ({error})") from None
    records = [record for value in values for record in (value if isinstance(value, list) else [value])]
    records = [{plain(name): value for name, value in record.items()} for record in records]
    yield 0, (names := list(dict.fromkeys(name for record in records for name in record)))
    for number, record in enumerate(records, 1):
        labels = (record.get(name) for name in _SPELLINGS["label"].split())
        if any(isinstance(label, list) and len(label) > 1 for label in labels):
            yield number, Flaw("has several labels; a row takes one")
        else:
            yield number, [_json_cell(record.get(name)) for name in names]


def _json_cell(value: object) -> str:
    return "|".join(as_text(part) or "" for part in (value if isinstance(value, list) else [value]))


def _filled(read: list[tuple[int, list[str] | Flaw]], name: str, thing: str) -> _Rows:
    if len(read) > MOST_ROWS:
        raise CorpusError(f"{name} has over {MOST_ROWS:,} rows; is it a corpus, and not a table of {thing}s?")
    rows = []
    for number, row in read:
        if isinstance(row, Flaw):
            raise CorpusError(f"{name}, row {number} {row.why}")
        if "".join(row).strip():
            rows.append((number, row))
    return rows


def _cells(
    columns: list[str | None], row: list[str], where: str, spellings: Mapping[str, str]
) -> tuple[str, dict[str, str]]:
    if "".join(row[len(columns) :]).strip():
        raise CorpusError(
            f"{where} has more cells than the header; put a cell that holds the separator in quotes"
        )
    if max(map(len, row)) > LONGEST_CELL:
        raise CorpusError(f"{where} has a cell of over {LONGEST_CELL:,} characters")
    given = {name: cell.strip() for name, cell in zip(columns, row, strict=False) if name}
    cells = dict.fromkeys(spellings, "") | given
    if not (label := visible(whole_number(cells["label"]))):
        raise CorpusError(f"{where} has no label")
    return where, cells | {"label": label}


def _says_something(column: list[str]) -> bool:
    """Whether it is more than empty, or the rows' numbers."""
    cells = [cell.strip() for cell in column]
    if all(cell.isdecimal() and len(cell) < 6 for cell in cells):
        numbers = list(map(int, cells))
        return numbers[0] > 1 or any(later <= earlier for earlier, later in pairwise(numbers))
    return any(cells)
