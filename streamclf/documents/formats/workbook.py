"""A workbook as one document: the visible sheets, a row a line."""

from io import BytesIO

from streamclf.errors import ExtractionError


def text_of(data: bytes) -> str:
    import python_calamine as calamine

    lines = []
    try:
        book = calamine.CalamineWorkbook.from_filelike(BytesIO(data))
        for entry in book.sheets_metadata:
            if (
                entry.visible == calamine.SheetVisibleEnum.Visible
                and entry.typ == calamine.SheetTypeEnum.WorkSheet
            ):
                for row in book.get_sheet_by_name(entry.name).to_python():
                    lines.append("\t".join([_shown(cell) for cell in row if cell != ""]))
    except calamine.PasswordError:
        raise ExtractionError("encrypted", "the workbook needs a password; save a copy without one") from None
    except calamine.CalamineError as error:
        raise ExtractionError("corrupt", f"the workbook is damaged: {str(error)[:200]}") from None
    return "\n".join(filter(None, lines))


def _shown(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)
