"""The documents that `classify` and `send` take: files, folders, tables and standard input."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from streamclf.corpus.columns import Columns, Flaw, Row, Verbatim, Wanted, as_given, as_text
from streamclf.corpus.paths import text_pieces
from streamclf.corpus.report import warn
from streamclf.corpus.source import (
    STDIN,
    InputFile,
    codec_name,
    display_name,
    read_document,
    read_whole,
    recoded,
    walk,
)
from streamclf.corpus.tables import TABLE_SUFFIXES, suffix_of, table_rows
from streamclf.documents.content import decode_content
from streamclf.documents.limits import Limits, too_large
from streamclf.errors import CorpusError, ExtractionError


class Input(NamedTuple):
    """One of `text`, `data` (a file), `record` and `error` is set. `source` is a path, or path:row."""

    id: str
    source: str
    text: str | None = None
    meta: Any = None
    data: bytes | None = None
    filename: str | None = None
    error: ExtractionError | None = None
    record: bytes | None = None


def read_inputs(
    paths: Iterable[str | os.PathLike[str]],
    *,
    text_column: Columns = None,
    id_column: str | None = None,
    encoding: str | None = None,
    whole_files: bool = False,
    keep_columns: bool = False,
    message_paths: tuple[str, ...] = (),
    max_bytes: int = Limits.max_bytes,
    progress: Callable[[float, float | None], object] | None = None,
    idle: Callable[[], object] = lambda: None,
    note: Callable[[str], object] = warn,
    skip: Callable[[Path], bool] = lambda path: False,
) -> Iterator[Input]:
    """Stream the documents. A missing path raises CorpusError before any is read.

    `progress` gets bytes done and in all. `idle` is called before waiting on a pipe: the time to flush.
    `skip` keeps files of a folder out, such as the one being written.
    With `whole_files`, a table is one document too. With `keep_columns`, a row's meta is a WholeRow.
    A line of JSON that has a text at one of `message_paths`, of which the first is the id's, is a `record`.
    """
    names = [os.fspath(path) for path in paths]
    for name in names:
        if name != STDIN and not Path(name).exists():
            raise CorpusError(f"{display_name(name)}: no such file or folder")
    wanted = Wanted("id", as_given(text_column), as_given(id_column), keep_columns, message_paths)
    reader = _InputReader(
        wanted, encoding and codec_name(encoding), whole_files, max_bytes, progress, idle, note
    )
    reader.several = len(names) > 1 or any(Path(name).is_dir() for name in names)

    def files() -> Iterator[tuple[str, bool]]:
        for name in names:
            if name != STDIN and Path(name).is_dir():
                yield from ((str(path), False) for path in walk(Path(name)) if not skip(path))
            else:
                yield name, True

    if progress and not any(map(_is_pipe, names)):
        reader.total = sum(_size(name) for name, _ in files())
    return (item for name, named in files() for item in reader.read(name, named))


@dataclass
class _InputReader:
    wanted: Wanted
    encoding: str | None
    whole_files: bool
    max_bytes: int
    progress: Callable[[float, float | None], object] | None
    idle: Callable[[], object]
    note: Callable[[str], object]
    done: int = 0
    total: int | None = None
    several: bool = False
    # For the hash of each id, the table that had it first. One table alone needs no such memory.
    owners: dict[int, str] = field(default_factory=dict)
    renamed: set[str] = field(default_factory=set)

    def read(self, path: str, named: bool) -> Iterator[Input]:
        name = "stdin" if path == STDIN else display_name(path)
        piped = named and _is_pipe(path)
        try:
            if piped or (suffix_of(path) in TABLE_SUFFIXES and Path(path).is_file() and not self.whole_files):
                with InputFile(path, self.idle, self.encoding) as source:
                    yield from self.stream(source, piped and suffix_of(path) not in TABLE_SUFFIXES)
            else:
                data = recoded(read_document(Path(path), self.max_bytes), self.encoding)
                yield Input(name, name, data=data, filename=_base(name))
        except ExtractionError as error:
            yield Input(name, name, error=error)
        except CorpusError as error:
            # One odd table in a folder is one refusal. A table that was named needs the user's answer.
            if named:
                raise
            yield Input(name, name, error=ExtractionError("unsupported", str(error)))
        if self.progress:
            self.done += _size(path)
            self.progress(self.done, self.total)

    def stream(self, source: InputFile, unnamed: bool) -> Iterator[Input]:
        if self.whole_files or (unnamed and source.is_one_document()):
            yield Input(
                source.name, source.name, data=recoded(read_whole(source, self.max_bytes), self.encoding)
            )
            return
        position, name = 0, source.name
        new = tuple.__new__  # a NamedTuple's own constructor is a Python call
        surely_fits = self.max_bytes // 4
        for row in table_rows(source, self.wanted, self.note, a_text_a_line=unnamed and not self.wanted.text):
            place, text, given_id, meta = row
            where = f"{name}:{place}"
            key = (given_id if type(given_id) is str else as_text(given_id)) or where
            in_sheet = type(place) is str and "!" in place
            if key is not where and (self.several or in_sheet):
                key = self.unshared(key, sys.intern(where.rpartition("!")[0]) if in_sheet else name)
            if type(text) is str and 0 < len(text) < surely_fits and not text.isspace():
                yield new(Input, (key, where, text, meta, None, None, None, None))
            else:
                yield self.unusual(row, Input(key, where, meta=meta))
            if self.progress and position != source.position:
                position = source.position
                self.progress(self.done + position, self.total)

    def unshared(self, key: str, table: str) -> str:
        if (owner := self.owners.setdefault(hash(key), table)) == table:
            return key
        if table not in self.renamed:
            self.renamed.add(table)
            self.note(f"{table} repeats ids of {owner}; those are written as {table}#{key}")
        return f"{table}#{key}"

    def unusual(self, row: Row, item: Input) -> Input:
        value = row[1]
        if isinstance(value, Flaw):
            return item._replace(error=ExtractionError("invalid_message", f"the row {value.why}"))
        if isinstance(value, Verbatim):
            return item._replace(record=value.record)
        if isinstance(value, list):
            with suppress(TypeError, RecursionError):
                value = "\n".join(text_pieces(value))
        if isinstance(value, dict) and "content_base64" in value:
            try:
                data = decode_content(value["content_base64"])
            except ExtractionError as error:
                return item._replace(error=error.detached())
            item, size = item._replace(data=data, filename=as_text(value.get("filename"))), len(data)
        elif value is None or isinstance(value, dict | list):
            return item._replace(error=ExtractionError("invalid_message", "the row has no text field"))
        elif (text := as_text(value)) and not text.isspace():
            item, size = item._replace(text=text), len(text.encode())
        else:
            return item._replace(error=ExtractionError("no_text", "the row's text is empty"))
        if size > self.max_bytes:
            return item._replace(text=None, data=None, error=too_large("the row", self.max_bytes))
        return item


def _is_pipe(path: str) -> bool:
    return path == STDIN or not (Path(path).is_file() or Path(path).is_dir())


def _size(path: str) -> int:
    return 0 if _is_pipe(path) else Path(path).stat().st_size


def _base(name: str) -> str:
    return name.rpartition("/")[2]
