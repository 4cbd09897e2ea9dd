"""CSV and TSV: find the separator, and cut lines into cells so that a stray quote spoils no other row."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice

from streamclf.corpus.columns import GARBLED, Flaw, Wanted, is_garbled, whole_number
from streamclf.corpus.grid import SAMPLE, Cells, header_row
from streamclf.corpus.source import MAX_ROW

_SEPARATORS = "\t,;|，"
# What a spreadsheet would run as a formula, or turn from 1.0 into 1, unless an apostrophe stands before it.
_needs_guard = re.compile(r"(?![+-]?\d+(?:\.\d*[1-9])?\Z)'*(?:[\t\r]|\s*[=+\-@＝＋－＠]|\d+\.0+\Z)").match


def defuse(cell: str) -> str:
    return f"'{cell}" if _needs_guard(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell, 1) else cell


def delimited_cells(lines: Iterator[str], wanted: Wanted, suffix: str) -> Cells:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    sample = list(islice(lines, SAMPLE))
    if sample and (hint := re.fullmatch(r'"?sep=(.)"?\s*', sample[0])):
        separator, sample[0] = hint[1], ""
    else:
        separator = max(_SEPARATORS, key=lambda separator: _fit(sample[:100], separator, wanted, suffix))
    padded = all(f"{separator} " in line for line in sample if line.strip())
    return _cells(chain(sample, lines), separator, padded, wanted.as_written)


def _fit(sample: list[str], separator: str, wanted: Wanted, suffix: str) -> tuple[float, ...]:
    found = _cells(iter(sample), separator, padded=True)
    rows = [cells for _, cells in found if isinstance(cells, list) and any(cells)]
    width, count = next(iter(Counter(map(len, rows)).most_common(1)), (0, 0))
    header = header_row(rows, wanted)
    named = 0 if header is None else min(len(rows[header]), 2)
    regular = count / len(rows) if width > 1 and named != 1 else 0
    # Prose has commas of its own, and hardly ever a tab: so a single column is best cut at tabs too.
    if separator == "\t" and regular > 0.5:
        regular += 1
    usual = "," if regular and suffix == ".csv" else "\t"
    return named, regular * (separator != "，"), separator == usual


def _cells(lines: Iterator[str], separator: str, padded: bool, as_written: bool = False) -> Cells:
    returned: deque[str] = deque()
    taken: list[str] = []

    def rest_of_row() -> Iterator[str]:
        yield taken[0]
        while line := returned.popleft() if returned else next(lines, ""):
            taken.append(line)
            yield line

    number = 0
    while (line := returned.popleft() if returned else next(lines, None)) is not None:
        number += 1
        first = number
        cells: list[str] | Flaw | None = None
        if '"' in line:
            taken = [line]
            cells = _quoted(rest_of_row(), separator, padded)
            if cells is None or (separator == "\t" and _are_rows(taken)):
                returned.extendleft(reversed(taken[1:]))
                cells = None
            elif len(taken) > 1:
                number, line = number + len(taken) - 1, "".join(taken)
        if cells is None:
            cells = line.rstrip("\r\n\x1a").split(separator)
            if padded:
                cells = [cell.lstrip(" ") for cell in cells]
        if is_garbled(line):
            cells = Flaw(GARBLED)
        elif ("'" in line or ".0" in line) and isinstance(cells, list):
            cells = [_unguarded(cell if as_written else whole_number(cell)) for cell in cells]
        yield first, cells


def _quoted(lines: Iterator[str], separator: str, padded: bool) -> list[str] | None:
    try:
        return next(csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=padded))
    except csv.Error:
        return None


def _are_rows(lines: list[str]) -> bool:
    """Most TSV is written without quoting, where one text may open a quotation and a later one close it."""
    return len(lines) > 1 and all("\t" in line for line in lines)
