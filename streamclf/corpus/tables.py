"""Tell a table's format from its content, and read its rows."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import PurePath

from streamclf.corpus.columns import GARBLED, Flaw, Row, Wanted, is_garbled
from streamclf.corpus.delimited import delimited_cells
from streamclf.corpus.grid import grid_rows
from streamclf.corpus.records import json_rows, looks_like_json
from streamclf.corpus.sheets import sheet_rows
from streamclf.corpus.source import Source
from streamclf.errors import CorpusError

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (*_JSON_SUFFIXES, ".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_FASTTEXT_LABEL = re.compile(r"(?:^|(?<=\s))__label__(\S+)(?:\s+,(?=\s))?")


def suffix_of(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def table_rows(
    source: Source, wanted: Wanted, note: Callable[[str], object], a_text_a_line: bool = False
) -> Iterator[Row]:
    kind = source.kind()
    if kind in ("archive", "doc"):
        return sheet_rows(source, wanted, note)
    if kind in ("foreign", "pdf", "rtf"):
        raise CorpusError(
            f"{source.name} is not a table; give JSON Lines, JSON, CSV, TSV, xlsx or fastText lines, "
            "or a folder that has a folder of documents for each label"
        )
    lines = source.lines()
    start = list(islice(lines, 1 if source.live else 20))
    lines, suffix = chain(start, lines), suffix_of(source.name)
    # One broken line at the top does not make JSON Lines something else.
    json_lines = sum(line.startswith('{"') for line in start)
    opening = "".join(line[:1000] for line in start)
    if kind == "json" or looks_like_json(opening) or json_lines * 2 > len(start) or suffix in _JSON_SUFFIXES:
        return json_rows(source, lines, wanted)
    if a_text_a_line:
        return _plain_rows(lines)
    labelled_lines = sum(bool(_FASTTEXT_LABEL.search(line)) for line in start)
    if wanted.labelled and labelled_lines * 2 >= sum(not line.isspace() for line in start) > 0:
        return _fasttext_rows(lines)
    return grid_rows(delimited_cells(lines, wanted, suffix), wanted, source.name, note)


def _plain_rows(lines: Iterator[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if not line.isspace():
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
            yield number, parts[1].removeprefix(", ").strip(), parts[0][9:], None
        else:
            parts = _FASTTEXT_LABEL.split(line)
            yield number, "".join(parts[::2]).strip(), parts[1::2] or None, None
