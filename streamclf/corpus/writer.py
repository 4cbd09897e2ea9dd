"""Files that streamclf writes: JSON Lines, and CSV that Excel opens safely."""

import csv
import gzip
import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO, cast

import msgspec

from streamclf.corpus.delimited import defuse
from streamclf.corpus.label_sets import Given
from streamclf.corpus.tables import suffix_of
from streamclf.errors import CorpusError

Destination = str | os.PathLike[str] | None
_MODEL_START = b"STREAMCLF MODEL\n"


def wants_csv(destination: Destination) -> bool:
    suffix = suffix_of(os.fspath(destination or ""))
    if suffix in (".xlsx", ".xls", ".ods", ".tsv"):
        raise CorpusError(f"{destination}: cannot write {suffix}; use .csv, which Excel opens, or .jsonl")
    return suffix == ".csv"


@contextmanager
def open_output(destination: Destination) -> Iterator[IO[bytes]]:
    """Standard output for None or "-". A file takes its name once it is whole, and is never emptied."""
    if destination is None or destination == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    path = Path(destination)
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    target = path.resolve()
    if _is_model(target):
        raise CorpusError(f"{path} is a model, and would be overwritten; name a .jsonl or .csv file")
    partial = target.with_name(f".{os.getpid()}.streamclf.partial{id(path)}")
    try:
        file = partial.open("xb")
    except OSError as error:
        raise CorpusError(f"cannot write {path}: {error.strerror}") from None
    try:
        with file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            if path.suffix.lower() == ".gz":
                with gzip.GzipFile("", "wb", 3, file) as zipped:
                    yield cast(IO[bytes], zipped)
                    written = zipped.tell()
            else:
                yield file
                written = file.tell()
        if not written and _holds_something(target):
            raise _nothing_to_write(path)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _is_model(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_MODEL_START)) == _MODEL_START
    return False


def _holds_something(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _nothing_to_write(path: Path) -> CorpusError:
    return CorpusError(f"there is nothing to write, so {path} was left as it is")


def csv_header(names: Sequence[str]) -> bytes:
    # Without the mark, Excel reads the file in the system's code page.
    return b"\xef\xbb\xbf" + csv_lines([names])


def csv_lines(rows: Iterable[Sequence[object]]) -> bytes:
    out = io.StringIO()
    # Quoted, a text stays one cell also where Excel's separator is the semicolon.
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [defuse(cell) if type(cell) is str else cell for cell in row] for row in rows
    )
    return out.getvalue().encode()


def label_cell(labels: Given) -> str:
    """A list as `read_corpus` reads it back, whatever its labels hold."""
    return labels if isinstance(labels, str) else msgspec.json.encode(list(labels)).decode()


def write_corpus(examples: Iterable[tuple[str, Given]], destination: Destination = None) -> int:
    """Write CSV for a name in .csv and JSON Lines otherwise, gzipped for .gz. Returns how many.

    A list of labels is written as JSON, in CSV too.
    """
    as_csv = wants_csv(destination)
    encode = msgspec.json.Encoder().encode_lines
    examples, count, name = iter(examples), 0, ""
    with open_output(destination) as out:
        if as_csv:
            out.write(csv_header(("text", "label")))
        while batch := list(islice(examples, 256)):
            name = name or ("label" if isinstance(batch[0][1], str) else "labels")
            count += len(batch)
            if as_csv:
                out.write(csv_lines((text, label_cell(label)) for text, label in batch))
            else:
                out.write(encode([{"text": text, name: label} for text, label in batch]))
        if not count and destination not in (None, "-") and _holds_something(path := Path(destination or "")):
            raise _nothing_to_write(path)
    return count
