"""Rows of cells, from CSV or a sheet: find the header, or do without one."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from operator import itemgetter
from statistics import mean
from typing import Any

from streamclf.corpus.columns import (
    Flaw,
    Row,
    Wanted,
    WholeRow,
    absent,
    choose,
    is_garbled,
    listed,
    matches,
    plain,
    undecided,
    whole_number,
)
from streamclf.corpus.exports import refuse_imported_label
from streamclf.corpus.layout import Layout, layout_of, numbered
from streamclf.errors import CorpusError

SAMPLE = 1000
_TITLE_ROWS = 20

Cells = Iterator[tuple[int, list[str] | Flaw]]


def header_row(rows: list[list[str]], wanted: Wanted) -> int | None:
    """The first row that names the most of the wanted columns. Rows above it are a title."""
    best, best_score = None, 0
    fullest = max(map(_filled, rows[:_TITLE_ROWS]), default=0)
    seen_data = False
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        text = matches(row, "text", _name(wanted.text))
        second = matches(row, wanted.second_role, _name(wanted.second))
        score = bool(text) + bool(second)
        # One known word is weak evidence: a label may be "review", and a title may be "文本".
        if score == 1 and (
            seen_data or _filled(row) < min(2, fullest) or _recurs(rows, index, (text or second)[0])
        ):
            score = 0
        if score > best_score:
            best, best_score = index, score
        seen_data |= _filled(row) == fullest > 1
    return best


def grid_rows(cells: Cells, wanted: Wanted, file: str, note: Callable[[str], object]) -> Iterator[Row]:
    """Settle the columns now, and return the rows to come."""
    cells = ((number, row) for number, row in cells if isinstance(row, Flaw) or "".join(row).strip())
    sample = list(islice(cells, SAMPLE))
    readable = [(number, row) for number, row in sample if isinstance(row, list)]
    if not readable:
        return ((number, row, None, None) for number, row in chain(sample, cells))
    rows = [row for _, row in readable]
    header = header_row(rows, wanted)
    if header is None:
        start, has_header, layout = _without_names(rows, wanted, file)
        names = rows[start] if has_header else []
        if has_header and not _is_numbered(names):
            name = names[layout.text[0]]
            note(f"{file}: took row {readable[start][0]} for a header, and {name!r} for the text")
        elif start:
            note(f"{file}: took what is above row {readable[start][0]} for a title")
    else:
        start, names = header, rows[header]
        below = [row + [""] * (len(names) - len(row)) for row in rows[header + 1 :] if row != names]
        refuse_imported_label(names, below, wanted, file)
        layout = layout_of(names, below, wanted, file, note)
        if any(
            _cell(row, layout.text[-1]) and _cell(row, max(layout.second, default=0)) for row in rows[:header]
        ):
            note(f"{file}: took what is above row {readable[header][0]} for a title")
    first = readable[start][0] + bool(names)
    body = ((number, row) for number, row in chain(sample, cells) if number >= first)
    meta = None if wanted.labelled else choose(names, "meta", None, wanted, file)
    return _rows(body, names, len(names) or _width(rows[start:]), layout, meta, wanted.as_written)


def _rows(
    body: Cells, names: list[str], width: int, layout: Layout, meta: int | None, whole: bool
) -> Iterator[Row]:
    needed = max(width - 1, *layout.text, *layout.second) + 1
    text = itemgetter(*layout.text) if len(layout.text) == 1 else layout.text_of
    second = itemgetter(*layout.second) if len(layout.second) == 1 else layout.second_of
    kept = _kept(names, needed, layout, meta)
    for number, row in body:
        if isinstance(row, Flaw):
            yield number, row, None, None
            continue
        if len(row) != needed:
            if "".join(row[needed:]).strip():
                why = f"has {len(row)} cells, not {needed}; put a text that holds the separator in quotes"
                yield number, Flaw(why), None, None
                continue
            row += [""] * (needed - len(row))
        if row == names:  # joined files repeat their header
            continue
        if whole:
            columns = {name: row[index] for name, index in kept.items()}
            yield number, text(row), whole_number(second(row) or ""), WholeRow(_meta(row, meta), columns)
        else:
            yield number, text(row), second(row), _meta(row, meta)


def _kept(names: list[str], width: int, layout: Layout, meta: int | None) -> dict[str, int]:
    """A name of its own for each column, but for those that become a result's `id` and `meta`."""
    kept: dict[str, int] = {}
    for index in range(width):
        name = _cell(names, index) or f"column {index + 1}"
        if index != meta and not (index in layout.second and plain(name) == "id"):
            while name in kept:
                name += f" ({index + 1})"
            kept[name] = index
    return kept


def _meta(row: list[str], column: int | None) -> Any:
    if column is None or not row[column].strip():
        return None
    with suppress(ValueError, RecursionError):
        meta = json.loads(row[column])
        if isinstance(meta, dict) and not is_garbled(json.dumps(meta, ensure_ascii=False)):
            return meta
    return {"meta": row[column]}


def _without_names(rows: list[list[str]], wanted: Wanted, file: str) -> tuple[int, bool, Layout]:
    """Where the table starts, whether with a header, and its columns."""
    usual = Counter(map(_filled, rows)).most_common(1)[0][0]
    by_pandas = _is_numbered(rows[0])
    start = 0 if by_pandas else next(n for n, row in enumerate(rows) if _filled(row) >= min(usual, 2))
    rows = rows[start:]
    width = _width(rows)

    def columns(role: str, given: tuple[str, ...]) -> list[int]:
        for name in given:
            if not name.isdecimal():
                raise absent(name, role, rows[0], file)
        return [numbered(name, width, role, file) for name in given]

    text, second = columns("text", wanted.text), columns(wanted.second_role, wanted.second)
    free = [index for index in _used(rows) if index < width and index not in (*text, *second)]
    has_index = len(rows) > 1 and not rows[0][0] and all(row[0].isdecimal() for row in rows[1:])
    if has_index and 0 in free:
        free.remove(0)
    if not text and not second and len(free) == 2:
        found, label = _text_and_label(rows[by_pandas:] or rows, *free)
        if found is not None and label is not None:
            text, second = [found], [label] * wanted.labelled
    elif len(free) == 1 and not text:
        text = free
    elif len(free) == 1 and not second and wanted.labelled:
        second = free
    if not text or set(text) & set(second) or (not second and wanted.labelled):
        raise undecided(rows[0], wanted, file) if usual > 1 else _one_column(rows[0], file)
    return start, by_pandas or _is_header(rows, text[0]), Layout(text, second)


def _is_numbered(row: list[str]) -> bool:
    """Whether this is the header that pandas gives columns without names."""
    names = row[1:] if row[:1] == [""] else row
    return bool(names) and names == [str(number) for number in range(len(names))]


def _text_and_label(rows: list[list[str]], left: int, right: int) -> tuple[int | None, int | None]:
    """Labels repeat and texts hardly do. In a file too small to show that, texts are longer."""
    columns = {index: [_cell(row, index) for row in rows] for index in (left, right)}
    kinds = {index: len(set(cells)) for index, cells in columns.items()}
    length = {index: mean(len(cell.encode()) for cell in cells) for index, cells in columns.items()}
    for text, label in ((left, right), (right, left)):
        repeats = kinds[label] * 2 <= kinds[text] and len(rows) >= 10
        if repeats and not all(cell.isdigit() for cell in columns[text][1:]):
            return text, label
    for text, label in ((left, right), (right, left)):
        if length[text] >= 1.5 * length[label] and kinds[label] <= kinds[text]:
            return text, label
    return None, None


def _is_header(rows: list[list[str]], text: int) -> bool:
    """A header's cells occur nowhere below, and its name for the text is far shorter than the texts."""
    if len(rows) < 3 or len(rows[0]) < 2 or any(_recurs(rows, 0, index) for index in _used(rows[:1])):
        return False
    lengths = sorted(len(_cell(row, text).encode()) for row in rows[1:])
    name = len(_cell(rows[0], text).encode())
    return name <= 20 and name <= lengths[len(lengths) // 20] and name * 2 <= lengths[len(lengths) // 2]


def _one_column(row: list[str], file: str) -> CorpusError:
    return CorpusError(
        f"{file} has no label column: found one column ({listed(row)}); separate each text from its label "
        "with a tab or a comma"
    )


def _name(given: tuple[str, ...]) -> str | None:
    return next((name for name in given if not name.isdecimal()), None)


def _cell(row: list[str], index: int) -> str:
    return row[index].strip() if index < len(row) else ""


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell and not cell.isspace())


def _used(rows: list[list[str]]) -> list[int]:
    return sorted({index for row in rows for index, cell in enumerate(row) if cell.strip()})


def _width(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]


def _recurs(rows: list[list[str]], index: int, column: int) -> bool:
    header = rows[index]
    return any(_cell(row, column) == _cell(header, column) and row != header for row in rows[index + 1 :])
