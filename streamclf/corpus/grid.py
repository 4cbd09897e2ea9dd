"""Rows of cells, from CSV or a sheet: find the header, or do without one."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from statistics import mean
from typing import Any

from streamclf.corpus.columns import Flaw, Row, Wanted, absent, choose, is_garbled, listed, matches, undecided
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
        text = matches(row, "text", None if _number(wanted.text) else wanted.text)
        second = matches(row, wanted.second_role, None if _number(wanted.second) else wanted.second)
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
        start, has_header, text, second = _without_names(rows, wanted, file)
        names = rows[start] if has_header else []
        if has_header:
            note(f"{file}: took row {readable[start][0]} for a header, and {names[text]!r} for the text")
        elif start:
            note(f"{file}: took what is above row {readable[start][0]} for a title")
    else:
        start, names = header, rows[header]
        text, second = _by_name(names, rows[header + 1 :], wanted, file, note)
        if any(_cell(row, text) and _cell(row, second or 0) for row in rows[:header]):
            note(f"{file}: took what is above row {readable[header][0]} for a title")
    first = readable[start][0] + bool(names)
    body = ((number, row) for number, row in chain(sample, cells) if number >= first)
    meta = None if wanted.labelled else choose(names, "meta", None, wanted, file)
    return _rows(body, names, len(names) or _width(rows[start:]), text, second, meta)


def _rows(
    body: Cells, names: list[str], width: int, text: int, second: int | None, meta: int | None
) -> Iterator[Row]:
    needed = max(width, text + 1, (second or 0) + 1)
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
        if row != names:  # joined files repeat their header
            yield number, row[text], None if second is None else row[second], _meta(row, meta)


def _meta(row: list[str], column: int | None) -> Any:
    if column is None or not row[column].strip():
        return None
    with suppress(ValueError, RecursionError):
        meta = json.loads(row[column])
        if isinstance(meta, dict) and not is_garbled(json.dumps(meta, ensure_ascii=False)):
            return meta
    return {"meta": row[column]}


def _by_name(
    names: list[str], rows: list[list[str]], wanted: Wanted, file: str, note: Callable[[str], object]
) -> tuple[int, int | None]:
    def column(role: str, given: str | None) -> int | None:
        if given not in names and _number(given):
            return _numbered(given, len(names), role, file)
        return choose(names, role, given, wanted, file)

    text, second = column("text", wanted.text), column(wanted.second_role, wanted.second)
    taken = (text, second, *matches(names, "id", None), *matches(names, "label", None))
    others = [index for index in _used([names, *rows]) if index not in taken and _cell(names, index)]
    guessed = text is None or (second is None and wanted.labelled)
    passed_over = wanted.text is None and matches([names[index] for index in others], "text", None)
    if text is None and len(others) == 1:
        text = others[0]
    elif second is None and wanted.labelled and len(others) == 1:
        second = others[0]
    if text is None or text == second or (second is None and wanted.labelled):
        raise undecided(names, wanted, file)
    if guessed or passed_over:
        label = f" and {names[second]!r} for the label" if wanted.labelled and second is not None else ""
        note(f"{file}: took {names[text]!r} for the text{label}; to change that, give {wanted.flags}")
    return text, second


def _without_names(rows: list[list[str]], wanted: Wanted, file: str) -> tuple[int, bool, int, int | None]:
    """Where the table starts, whether with a header, and its two columns."""
    usual = Counter(map(_filled, rows)).most_common(1)[0][0]
    start = next(index for index, row in enumerate(rows) if _filled(row) >= min(usual, 2))
    rows = rows[start:]
    width = _width(rows)
    for role, given in (("text", wanted.text), (wanted.second_role, wanted.second)):
        if given is not None and not _number(given):
            raise absent(given, role, rows[0], file)
    text = _numbered(wanted.text, width, "text", file)
    second = _numbered(wanted.second, width, wanted.second_role, file)
    free = [index for index in _used(rows) if index < width and index not in (text, second)]
    if text is None and second is None and len(free) == 2:
        text, label = _text_and_label(rows, *free)
        second = label if wanted.labelled else None
    elif len(free) == 1 and text is None:
        text = free[0]
    elif len(free) == 1 and second is None and wanted.labelled:
        second = free[0]
    if text is None or text == second or (second is None and wanted.labelled):
        raise undecided(rows[0], wanted, file) if usual > 1 else _one_column(rows[0], file)
    return start, _is_header(rows, text), text, second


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
        f"{file}: found one column ({listed(row)}) where a text and a label are needed; separate them with "
        "a tab or a comma, or name them with --text-column and --label-column"
    )


def _number(given: str | None) -> bool:
    return given is not None and given.isdecimal()


def _numbered(given: str | None, width: int, role: str, file: str) -> int | None:
    if given is None or not _number(given):
        return None
    if not 1 <= int(given) <= width:
        raise CorpusError(f"{file}: --{role}-column {given} is not among the columns, which are 1 to {width}")
    return int(given) - 1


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
