"""Excel and OpenDocument workbooks."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BytesIO
from itertools import islice
from typing import Any
from zipfile import BadZipFile, ZipFile

import python_calamine as calamine
from python_calamine import MergedCellsNotSupported

from streamclf.corpus.columns import Row, Wanted, as_text
from streamclf.corpus.grid import SAMPLE, grid_rows, header_row
from streamclf.corpus.source import InputFile
from streamclf.errors import CorpusError

# A workbook cannot be streamed: a sheet and the strings that it shares are held whole.
_MAX_UNPACKED = 2 << 30


def sheet_rows(source: InputFile, wanted: Wanted, note: Callable[[str], object]) -> Iterator[Row]:
    """Every visible sheet that has the columns. With no header anywhere, the first sheet alone."""
    sheets = _sheets(source)
    named = {}
    for name, sheet in sheets.items():
        with_header = header_row([row for _, row in islice(_cells(sheet), SAMPLE)], wanted) is not None
        if with_header:
            named[name] = sheet
    chosen = named or dict(islice(sheets.items(), 1))
    for name in sheets:
        if name not in chosen:
            note(f"{source.name}: left out the sheet {name!r}, which has no header that names the columns")
    for name, sheet in chosen.items():
        file = source.name if len(sheets) == 1 else f"{source.name}, sheet {name!r}"
        for number, text, second, meta in grid_rows(_cells(sheet), wanted, file, note):
            yield number if len(chosen) == 1 else f"{name}!{number}", text, second, meta


def _sheets(source: InputFile) -> dict[str, Any]:
    data = source.stream().read()
    with suppress(BadZipFile), ZipFile(BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED:
            raise CorpusError(f"{source.name}: the workbook unpacks to over 2 GiB; save it as CSV")
    try:
        book = calamine.CalamineWorkbook.from_filelike(BytesIO(data))
        sheets = {
            sheet.name: _sheet(book, sheet.name)
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
        }
    except calamine.CalamineError as error:
        if isinstance(error, calamine.PasswordError) or "EncryptedPackage".encode("utf-16-le") in data:
            raise CorpusError(
                f"{source.name}: the workbook needs a password; save a copy without one"
            ) from None
        raise CorpusError(f"{source.name}: this is not a workbook, or it is damaged ({error})") from None
    return {name: sheet for name, sheet in sheets.items() if sheet.start is not None}


def _sheet(book: Any, name: str) -> Any:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _cells(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    # Rows count from the top of the sheet, but start at its first used column.
    margin = [""] * sheet.start[1]
    # A label merged down over its texts is stored in the top cell alone.
    merged = defaultdict(list)
    with suppress(MergedCellsNotSupported):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            merged[top + 1].append((left, bottom + 1))
    carried: dict[int, tuple[str, int]] = {}
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = margin + [cell if type(cell) is str else as_text(cell) or "" for cell in row]
        if any(cells):
            for column, (value, last) in carried.items():
                if number <= last:
                    cells[column] = value
            for column, last in merged.get(number, ()):
                if column < len(cells):
                    carried[column] = cells[column], last
            yield number, cells
