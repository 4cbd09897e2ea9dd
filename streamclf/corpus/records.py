"""JSON Lines, and JSON arrays of any length."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from itertools import chain, islice, tee
from typing import Any

import msgspec

from streamclf.corpus.columns import (
    GARBLED,
    Flaw,
    Row,
    Verbatim,
    Wanted,
    WholeRow,
    is_garbled,
    matches,
    plain,
    undecided,
)
from streamclf.corpus.exports import as_cell, flattened_task, frame_rows, is_task, refuse_imported_label
from streamclf.corpus.grid import grid_rows
from streamclf.corpus.layout import Layout, layout_of
from streamclf.corpus.paths import fields_of, has_path, is_deletion, paths_in, value_at
from streamclf.corpus.source import MAX_ROW, InputFile
from streamclf.errors import CorpusError

_SAMPLE = 100
_TASK_SAMPLE = 10_000
_BETWEEN = re.compile(r"[\s,]*")
_ARRAY = re.compile(r'\s*(\{\s*"(?:data|rows|items|records|examples|documents|results|train)"\s*:\s*)?\[')
_PIECE = 1 << 16

Records = Iterator[tuple[int | str, Any]]
Fraction = Callable[[str], Any] | None
"""What to make of a number that is not an integer, where a float will not do."""


def looks_like_json(opening: str) -> bool:
    # One broken line at the top does not make JSON Lines something else.
    lines = opening.split("\n", 20)[:20]
    mostly = sum(line.startswith('{"') for line in lines) * 2 > len(lines)
    return mostly or re.match(r'\s*(?:\[\s*)?\{\s*"', opening) is not None


def json_rows(source: InputFile, wanted: Wanted, note: Callable[[str], object]) -> Iterator[Row]:
    opening = source.opening()
    array = _ARRAY.match(opening)
    if array and array[1] and re.search(r"\}\r?\n\{", opening):
        array = None  # JSON Lines, whose first field is a list
    spread_out = array or re.match(r"\s*\{[ \t]*[\r\n]", opening)
    lines: Any = () if spread_out else source.json_lines()
    if wanted.message_paths and not (wanted.text or wanted.second):
        first = list(islice(lines, 1 if source.live else _SAMPLE))
        lines, (id_path, *text_paths) = chain(first, lines), wanted.message_paths
        if any(
            is_deletion(each) or has_path(each, path)
            for _, each in _lines(iter(first))
            for path in text_paths
        ):
            yield from _messages(lines, id_path)
            return
    fraction = msgspec.Raw if wanted.as_written else None
    records = _values(source, array, fraction) if spread_out else _lines(lines, fraction)
    sample = list(islice(records, 1 if source.live else _SAMPLE))
    if len(sample) == 1 and not array and (frame := frame_rows(sample[0][1], wanted)):
        yield from grid_rows(iter(enumerate(frame)), wanted, source.name, note)
    elif array and sample and all(type(record) is list for _, record in sample):
        rows = (row if type(row) is list else [row] for _, row in chain(sample, records))
        yield from grid_rows(enumerate(([*map(as_cell, row)] for row in rows), 1), wanted, source.name, note)
    else:
        if any(is_task(record) for _, record in sample):
            records = (
                (at, flattened_task(each) if is_task(each) else each) for at, each in chain(sample, records)
            )
            # A project's first tasks need not be among those that were annotated.
            sample = list(islice(records, 1 if source.live else _TASK_SAMPLE))
        if paths := _paths([record for _, record in sample], wanted, source.name):
            records = _with_paths(chain(sample, records), paths, wanted)
            sample = list(islice(records, 1 if source.live else _SAMPLE))
        names, layout = _layout([record for _, record in sample], wanted, source.name, note)
        yield from _rows(chain(sample, records), names, layout, wanted, paths)


def _messages(lines: Iterator[Any], id_path: str) -> Iterator[Row]:
    lines, parsed = tee(lines)
    numbered = enumerate(lines, 1)
    for place, record in _lines(parsed):
        line = next(line for number, line in numbered if number == place)
        if type(record) is dict:
            data = line if isinstance(line, bytes) else line.encode()
            yield (
                place,
                Verbatim(data.strip().removeprefix(BOM_UTF8).rstrip(b",")),
                value_at(record, id_path),
                None,
            )
        else:
            yield place, record if type(record) is Flaw else Flaw("is not a JSON object"), None, None


def _paths(records: list[Any], wanted: Wanted, file: str) -> list[str]:
    """The given columns that lead into the records. One that leads nowhere is an error."""
    records = [record for record in records if type(record) is dict and not is_deletion(record)]
    keys = {plain(name) for record in records for name in record}
    paths = [name for name in (*wanted.text, *wanted.second) if "." in name and plain(name) not in keys]
    for path in paths if records else ():
        if not any(has_path(record, path) for record in records):
            role = "text" if path in wanted.text else wanted.second_role
            raise CorpusError(
                f"{file}: --{role}-column {path!r} is in none of the first records; as for the first, "
                + fields_of(records[0], [path])
            )
    return paths


def _with_paths(records: Records, paths: list[str], wanted: Wanted) -> Records:
    """Each path becomes a field. A Debezium event that deletes a row is left out."""
    for place, record in records:
        if type(record) is dict:
            if is_deletion(record) and all(value_at(record, name) is None for name in wanted.text):
                continue
            record |= {path: value_at(record, path) for path in paths}
        yield place, record


def _rows(
    records: Records, names: list[str], layout: Layout, wanted: Wanted, paths: list[str]
) -> Iterator[Row]:
    labelled, whole = wanted.labelled, wanted.as_written
    simple = len(layout.text) == len(layout.second) == 1
    text_key, second_key = names[layout.text[0]], names[layout.second[0]]
    for place, record in records:
        if type(record) is dict:
            text, second = record.get(text_key), record.get(second_key)
            if not simple or text is None or (second is None and labelled):
                respelt = {plain(name): value for name, value in record.items()}
                row = [record.get(name, respelt.get(plain(name))) for name in names]
                text, second = layout.text_of(row), layout.second_of(row)
                if not labelled and "content_base64" in record and row[layout.text[-1]] is None:
                    text = record
            meta = None if labelled else record.get("meta")
            if whole:
                gone = (*paths, "meta", "content_base64", "id" if second_key == "id" else "meta")
                meta = WholeRow(meta, {name: value for name, value in record.items() if name not in gone})
            yield place, text, second, meta
        elif type(record) is Flaw or (type(record) is str and not labelled):
            yield place, record, None, None
        else:
            yield place, Flaw("is not a JSON object"), None, None


def _layout(
    records: list[Any], wanted: Wanted, file: str, note: Callable[[str], object]
) -> tuple[list[str], Layout]:
    records = [record for record in records if type(record) is dict]
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(name for record in records for name in record):
        spellings.setdefault(plain(name), name)
    names = list(spellings.values())
    refuse_imported_label(names, [[record.get(name) for name in names] for record in records], wanted, file)
    if not names:
        names = [*(wanted.text or ["text"]), *(wanted.second or [wanted.second_role])]
    if "content_base64" in names and "text" not in names:
        names.append("text")
    if not (wanted.labelled or wanted.second or matches(names, "id", None)):
        names.append("id")
    # The fields of streamclf's own messages are never ambiguous: they hide their rivals.
    for role, given in (("text", wanted.text), (wanted.second_role, wanted.second)):
        if role in names and not given:
            rivals = {names[index] for index in matches(names, role, None)} - {
                role,
                *wanted.text,
                *wanted.second,
            }
            names = [name for name in names if name not in rivals]
    if not (wanted.labelled or wanted.text or matches(names, "text", None)):
        # Any JSON file in a folder would pass for a table.
        nested = any(type(value) is dict for value in records[0].values())
        raise undecided(paths_in(records[0]) if nested else names, wanted, file)
    rows = [[record.get(name) for name in names] for record in records]
    # Further fields are usual in JSON, and worth no note.
    notes: list[str] = []
    layout = layout_of(names, rows, wanted, file, notes.append)
    if notes and (len(layout.text) > 1 or (wanted.labelled and not matches(names, "label", None))):
        note(notes[0])
    return names, layout


def _lines(lines: Iterator[str] | Iterator[bytes], fraction: Fraction = None) -> Records:
    decode = msgspec.json.Decoder(float_hook=fraction).decode
    line: Any
    for number, line in enumerate(lines, 1):
        try:
            yield number, decode(line)
        except (ValueError, RecursionError):
            text = line if isinstance(line, str) else line.decode(errors="surrogateescape")
            if text.strip(" \t\r\n\x1a\u3000\ufeff"):
                yield number, _lenient(text, fraction)


def _lenient(line: str, fraction: Fraction) -> Any:
    """Python and pandas write NaN, which is not JSON; joined files have a BOM inside."""
    if is_garbled(line):
        return Flaw(GARBLED)
    try:
        record = json.loads(line.strip().strip("\ufeff,"), strict=False, parse_float=fraction)
    except RecursionError:
        return Flaw("is nested too deeply")
    except ValueError as error:
        return Flaw(f"is not valid JSON: {getattr(error, 'msg', error)}")
    return _checked(record)


def _checked(record: Any) -> Any:
    try:
        msgspec.json.encode(record)
    except UnicodeEncodeError:
        return Flaw(f"has half of a surrogate pair, or {GARBLED.removeprefix('has ')}")
    except RecursionError:
        return Flaw("is nested too deeply")
    return record


def _values(source: InputFile, array: re.Match[str] | None, fraction: Fraction) -> Records:
    """The values of an array, or objects that follow each other, one at a time."""
    scan = json.JSONDecoder(strict=False, parse_float=fraction).raw_decode
    lines = source.pieces(_PIECE)
    text, at, number, more = _take(lines, _PIECE), array.end() if array else 0, 0, True
    closing = "" if not array else "]}" if array[1] else "]"
    while True:
        start = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        try:
            record, end = scan(text, start)
        except (ValueError, RecursionError) as error:
            if more and len(text) - at < MAX_ROW:
                # Doubling keeps the retries on one long value linear.
                added = _take(lines, max(_PIECE, len(text) - at))
                text, at, more = text[at:] + added, 0, bool(added)
                continue
            if "".join(text[at:].split()).strip(",\x1a") == closing:
                return
            why = "it is cut off" if start == len(text) else getattr(error, "msg", "it is nested too deeply")
            raise CorpusError(f"{source.name}: the JSON is not valid after item {number}: {why}") from None
        at, number = end, number + 1
        yield f"item {number}", _checked(record)


def _take(lines: Iterator[str], size: int) -> str:
    taken = []
    for line in lines:
        taken.append(line)
        if (size := size - len(line)) <= 0:
            break
    return "".join(taken)
