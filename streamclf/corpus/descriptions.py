"""The table that describes labels."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec

from streamclf.corpus.columns import Flaw, Wanted, as_text, listed, plain
from streamclf.corpus.delimited import delimited_cells
from streamclf.corpus.label_names import label_key, visible
from streamclf.corpus.records import looks_like_json
from streamclf.corpus.source import InputFile
from streamclf.corpus.tables import suffix_of
from streamclf.errors import CorpusError

MOST_ROWS = 10_000
LONGEST_CELL = 10_000
_SPELLINGS = {
    "label": "label labels labelname category class name 标签 类别 分类 名称 標籤 類別 分類 名稱",
    "description": "description descriptions definition 描述 说明 定义 說明 定義",
    "keywords": "keywords keyword 关键词 关键字 關鍵詞 關鍵字",
    "precision": "precision 精度 精确率 准确率 精確率 準確率",
}
_COLUMNS = {spelling: column for column, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_BETWEEN_KEYWORDS = re.compile(r"[|｜,，;；、\r\n]")


class LabelDescription(msgspec.Struct, frozen=True, omit_defaults=True):
    """With these, a label needs no example. `precision` is this label's own, in place of the model's."""

    label: str
    description: str = ""
    keywords: tuple[str, ...] = ()
    precision: float | None = None


def _json_rows(source: InputFile) -> Iterator[tuple[int, list[str]]]:
    try:
        values = msgspec.json.Decoder(dict[str, Any] | list[dict[str, Any]]).decode_lines(
            "".join(source.lines())
        )
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise CorpusError(f"{source.name}: expected a JSON object for each label ({error})") from None
    records = [record for value in values for record in (value if isinstance(value, list) else [value])]
    records = [{plain(name): value for name, value in record.items()} for record in records]
    yield 0, (names := list(dict.fromkeys(name for record in records for name in record)))
    for number, record in enumerate(records, 1):
        cells = (value if isinstance(value, list) else [value] for value in map(record.get, names))
        yield number, ["|".join(as_text(part) or "" for part in parts) for parts in cells]


def _rows(source: InputFile) -> Iterable[tuple[int, list[str] | Flaw]]:
    if source.kind() in ("archive", "doc"):
        from streamclf.corpus.sheets import _cells, _sheets

        tables = (list(islice(_cells(sheet), MOST_ROWS + 1)) for sheet in _sheets(source).values())
        return next((rows for rows in tables if any(_header(row) for _, row in rows)), [])
    if looks_like_json(source.opening()):
        return _json_rows(source)
    return delimited_cells(source.lines(), Wanted("label"), suffix_of(source.name))


def _header(row: list[str]) -> list[str | None]:
    """What each column is, if this row names the label's."""
    columns = [_COLUMNS.get(plain(cell)) for cell in row]
    return columns if "label" in columns else []


def _precision(cell: str, where: str) -> float | None:
    if not cell:
        return None
    try:
        share = float(cell.rstrip("%％").replace(",", ".")) / (100 if cell[-1] in "%％" else 1)
    except ValueError:
        share = 0
    if not 0 < share <= 1:
        raise CorpusError(f"{where}: the precision {cell[:20]!r} is no share; write it as 0.95 or 95%")
    return share


def _described(columns: list[str | None], row: list[str], where: str) -> LabelDescription:
    if "".join(row[len(columns) :]).strip():
        raise CorpusError(
            f"{where} has more cells than the header; put a cell that holds the separator in quotes"
        )
    if max(map(len, row)) > LONGEST_CELL:
        raise CorpusError(f"{where} has a cell of over {LONGEST_CELL:,} characters")
    cells = dict.fromkeys(_SPELLINGS, "") | {
        name: cell.strip() for name, cell in zip(columns, row, strict=False) if name
    }
    if not (label := visible(cells["label"])):
        raise CorpusError(f"{where} has no label")
    keywords = dict.fromkeys(filter(None, map(str.strip, _BETWEEN_KEYWORDS.split(cells["keywords"]))))
    return LabelDescription(
        label, cells["description"], tuple(keywords), _precision(cells["precision"], where)
    )


def read_descriptions(path: str | os.PathLike[str]) -> list[LabelDescription]:
    """A table with the column `label`, and perhaps `description`, `keywords` and `precision`."""
    with InputFile(path) as source:
        name, read = source.name, list(islice(_rows(source), MOST_ROWS + 1))
    if len(read) > MOST_ROWS:
        raise CorpusError(f"{name} has over {MOST_ROWS:,} rows; is it a corpus, and not a table of labels?")
    rows = []
    for number, row in read:
        if isinstance(row, Flaw):
            raise CorpusError(f"{name}, row {number} {row.why}")
        if "".join(row).strip():
            rows.append((number, row))
    # A title may be the one word "标签" too, so the header is the row that names most.
    header = max((row for _, row in rows), key=lambda row: len(set(_header(row)) - {None}), default=[])
    if not (columns := _header(header)):
        found = f", but it starts with {listed(rows[0][1])}" if rows else ""
        raise CorpusError(f"{name} needs a header with the column 'label'{found}")
    if twice := [
        cell for cell, column in zip(header, columns, strict=True) if column and columns.count(column) > 1
    ]:
        raise CorpusError(f"{name}: the columns {listed(twice)} mean the same; keep one")
    start = next(number for number, row in rows if row is header)
    described: dict[str, LabelDescription] = {}
    for number, row in rows:
        if number > start and row != header:
            each = _described(columns, row, where := f"{name}, row {number}")
            if described.setdefault(label_key(each.label), each) != each:
                raise CorpusError(f"{where} describes {each.label!r} a second time; give each label one row")
    if not described:
        raise CorpusError(f"{name} has a header, but no label")
    return list(described.values())
