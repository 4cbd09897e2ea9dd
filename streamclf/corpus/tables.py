"""Tell a table's format from its content, and read its rows."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePath

from streamclf.corpus.columns import GARBLED, Flaw, Row, Wanted, is_garbled, matches
from streamclf.corpus.delimited import delimited_cells
from streamclf.corpus.grid import grid_rows
from streamclf.corpus.records import json_rows, looks_like_json
from streamclf.corpus.source import InputFile
from streamclf.errors import CorpusError

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (*_JSON_SUFFIXES, ".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_FASTTEXT_LABEL = re.compile(r"(?:^|(?<=\s))__label__(\S+)(?:\s+,(?=\s))?")


def suffix_of(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def table_rows(
    source: InputFile, wanted: Wanted, note: Callable[[str], object], a_text_a_line: bool = False
) -> Iterator[Row]:
    kind = source.kind()
    if kind in ("archive", "doc"):
        from streamclf.corpus.sheets import sheet_rows

        return sheet_rows(source, wanted, note)
    if kind in ("foreign", "image", "mail", "pdf", "rtf"):
        raise CorpusError(
            f"{source.name} is not a table; give JSON Lines, JSON, CSV, TSV, xlsx or fastText lines, "
            "or a folder that has a folder of documents for each label"
        )
    opening, suffix = source.opening(), suffix_of(source.name)
    if looks_like_json(opening) or suffix in _JSON_SUFFIXES:
        return json_rows(source, wanted, note)
    if a_text_a_line and not _starts_with_header(opening):
        return _plain_rows(source.lines())
    marked = [bool(_FASTTEXT_LABEL.search(line)) for line in opening.splitlines()[:20] if line.strip()]
    if wanted.labelled and sum(marked) * 2 >= len(marked) > 0:
        return _fasttext_rows(source.lines())
    return grid_rows(delimited_cells(source.lines(), wanted, suffix), wanted, source.name, note)


def _starts_with_header(opening: str) -> bool:
    names = re.split(r'["\t,;]+', opening.partition("\n")[0][:1000])
    return bool(
        matches(names, "text", None) and (matches(names, "id", None) or matches(names, "label", None))
    )


def _plain_rows(lines: Iterator[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line and not line.isspace():
            yield number, Flaw(GARBLED) if is_garbled(line) else line.rstrip("\r\n"), None, None


def _fasttext_rows(lines: Iterator[str]) -> Iterator[Row]:
    for number, line, _, _ in _plain_rows(lines):
        if isinstance(line, Flaw):
            yield number, line, None, None
        elif (
            line.startswith("__label__")
            and line.count("__label__") == 1
            and len(parts := line.split(None, 1)) == 2
        ):
            yield number, parts[1].removeprefix(", ").strip(), parts[0][9:].rstrip(","), None
        else:
            parts = _FASTTEXT_LABEL.split(line)
            yield (
                number,
                "".join(parts[::2]).strip(),
                [name.rstrip(",") for name in parts[1::2]] or None,
                None,
            )
