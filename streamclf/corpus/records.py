"""JSON Lines, and JSON arrays of any length."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import msgspec

from streamclf.corpus.columns import GARBLED, Flaw, Row, Wanted, choose, is_garbled, plain, undecided
from streamclf.corpus.source import MAX_ROW, InputFile
from streamclf.errors import CorpusError

_SAMPLE = 100
_decode = msgspec.json.Decoder().decode
_BETWEEN = re.compile(r"[\s,]*")
_ARRAY = re.compile(r'\s*(\{\s*"(?:data|rows|items|records|examples|documents|results|train)"\s*:\s*)?\[')
_PIECE = 1 << 16

Records = Iterator[tuple[int | str, Any]]


def looks_like_json(opening: str) -> bool:
    # One broken line at the top does not make JSON Lines something else.
    lines = opening.split("\n", 20)[:20]
    mostly = sum(line.startswith('{"') for line in lines) * 2 > len(lines)
    return mostly or re.match(r'\s*(?:\[\s*)?\{\s*"', opening) is not None


def json_rows(source: InputFile, wanted: Wanted) -> Iterator[Row]:
    opening = source.opening()
    array = _ARRAY.match(opening)
    if array and array[1] and re.search(r"\}\r?\n\{", opening):
        array = None  # JSON Lines, whose first field is a list
    spread_out = array or re.match(r"\s*\{[ \t]*[\r\n]", opening)
    records = _values(source, array) if spread_out else _lines(source.json_lines())
    sample = list(islice(records, 1 if source.live else _SAMPLE))
    text_key, second_key = _keys([record for _, record in sample], wanted, source.name)
    labelled = wanted.labelled
    for place, record in chain(sample, records):
        if type(record) is dict:
            text, second = record.get(text_key), record.get(second_key)
            if text is None:
                text = _respelt(record, text_key)
                if text is None and not labelled and "content_base64" in record:
                    text = record
            if second is None and labelled:
                second = _respelt(record, second_key)
            yield place, text, second, None if labelled else record.get("meta")
        elif type(record) is Flaw or (type(record) is str and not labelled):
            yield place, record, None, None
        else:
            yield place, Flaw("is not a JSON object"), None, None


def _keys(records: list[Any], wanted: Wanted, file: str) -> tuple[str, str]:
    spellings = {plain(key): key for record in reversed(records) if type(record) is dict for key in record}
    names = list(spellings.values())
    keys = []
    for role, given in (("text", wanted.text), (wanted.second_role, wanted.second)):
        # The fields of streamclf's own messages are never ambiguous.
        if not names or (given is None and (role in names or (role == "text" and "content_base64" in names))):
            keys.append(given or role)
        elif (index := choose(names, role, given, wanted, file)) is not None:
            keys.append(names[index])
        elif role == "id":
            keys.append(role)
        else:
            raise undecided(names, wanted, file)
    return keys[0], keys[1]


def _respelt(record: dict[str, Any], key: str) -> Any:
    return next((value for name, value in record.items() if plain(name) == plain(key)), None)


def _lines(lines: Iterator[str] | Iterator[bytes]) -> Records:
    line: Any
    for number, line in enumerate(lines, 1):
        try:
            yield number, _decode(line)
        except (ValueError, RecursionError):
            text = line if isinstance(line, str) else line.decode(errors="surrogateescape")
            if text.strip(" \t\r\n\x1a\u3000\ufeff"):
                yield number, _lenient(text)


def _lenient(line: str) -> Any:
    """Python and pandas write NaN, which is not JSON; joined files have a BOM inside."""
    if is_garbled(line):
        return Flaw(GARBLED)
    try:
        record = json.loads(line.strip().strip("\ufeff,"), strict=False)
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


def _values(source: InputFile, array: re.Match[str] | None) -> Records:
    """The values of an array, or objects that follow each other, one at a time."""
    scan = json.JSONDecoder(strict=False).raw_decode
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
