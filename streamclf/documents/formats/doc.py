"""Compound files: Word 6 to 2003, and WPS Office's .wps, which is the same format. Also XLS."""

import re
import struct
from io import BytesIO

import office_oxide

from streamclf.documents.formats import workbook
from streamclf.documents.kinds import unsupported
from streamclf.documents.parsing import Parsing
from streamclf.errors import ExtractionError

# Word keeps text that has ruby inside a field's code, \s\up 9(pronunciation),base), and the parser drops it.
_RUBY = re.compile(
    rb"\\\0s\0\\\0u\0p\0(?:..){1,80}?\)\0[,;]\0((?:..){1,80}?)\)\0(?: \0)?[\x14\x15]\0", re.DOTALL
)
_OTHER_STREAMS = {
    "PowerPoint Document": "a presentation in the old PPT format, which can be saved as PPTX",
    "CONTENTS": "a Microsoft Works document",
    "MatOST": "a Microsoft Works document",
    "VisioDocument": "a Visio drawing",
    "__properties_version1.0": "an Outlook MSG file, which can be saved as EML",
}


def read(data: bytes, parsing: Parsing) -> str:
    if _is_cut_off(data):
        raise ExtractionError("corrupt", "the Office file is cut off")
    try:
        document = office_oxide.Document.from_bytes(data, "doc")
        # The parser goes by the content too, and would read a spreadsheet.
        if document.format != "doc":
            return _other(data, "it holds another kind of file")
        text = document.plain_text()
    except office_oxide.OfficeOxideError as error:
        return _other(data, str(error))
    return (text + b"".join(_RUBY.findall(data)).decode("utf-16-le", "ignore")).strip()


def _is_cut_off(data: bytes) -> bool:
    """Whether the allocation table points past the end. The parser would read what is left."""
    if len(data) < 512:
        return True
    size = 1 << int.from_bytes(data[30:32], "little")
    present = (len(data) - 1) // size  # some writers do not pad the last sector
    table_sectors = int.from_bytes(data[44:48], "little")
    for sector in struct.unpack_from("<109i", data, 76)[:table_sectors]:
        start = (sector + 1) * size
        if start + size > len(data) or max(struct.unpack_from(f"<{size // 4}i", data, start)) >= present:
            return True
    # The header lists the table's first 109 sectors only. Past 7 MB, its length must do.
    return table_sectors > 109 and (table_sectors - 1) * size // 4 > present


def _other(data: bytes, problem: str) -> str:
    """What Word's parser would not take: a workbook's text, or a refusal."""
    import olefile

    streams = {path[0] for path in olefile.OleFileIO(BytesIO(data)).listdir(storages=True)}
    if "EncryptedPackage" in streams or "encrypted" in problem:
        raise ExtractionError("encrypted", "the Office file needs a password; save a copy without one")
    if streams & {"Workbook", "Book"} and "WordDocument" not in streams:
        return workbook.text_of(data)
    if "WordDocument" in streams or not streams or len(data) % 512:
        raise ExtractionError("corrupt", f"the Word file is damaged: {problem}")
    known = (what for stream, what in _OTHER_STREAMS.items() if stream in streams)
    raise unsupported(next(known, "an Office file that is not a Word document"))
