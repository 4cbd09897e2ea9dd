"""A labelled corpus, from a table or from a folder for each label."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from streamclf.corpus.columns import Columns, Flaw, Row, Wanted, as_given, as_text
from streamclf.corpus.label_sets import MOST_OF_A_TEXT, Given
from streamclf.corpus.labels import (
    Spellings,
    find_joined,
    may_be_a_list,
    may_be_joined,
    names_in,
    paired_levels,
)
from streamclf.corpus.report import Problem, Report, warn
from streamclf.corpus.source import (
    STDIN,
    InputFile,
    codec_name,
    display_name,
    read_document,
    recoded,
    text_of,
    walk,
)
from streamclf.corpus.tables import table_rows
from streamclf.documents import Limits
from streamclf.errors import CorpusError, ExtractionError

Progress = Callable[[float, float | None], object]


class LabelledText(NamedTuple):
    """`label` is a list where the text has several labels, or none."""

    text: str
    label: Given


class Corpus:
    """Iterate for the examples; `report` is whole at the end. Repeated texts are reported, and kept."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        wanted: Wanted,
        separator: str | None,
        encoding: str | None,
        progress: Progress | None,
    ) -> None:
        # A shell passes these two as they are typed.
        self._separator = separator and {r"\n": "\n", r"\t": "\t"}.get(separator, separator)
        self._encoding = encoding and codec_name(encoding)
        self.path = os.fspath(path)
        self.report = Report()
        self.done = 0  # bytes of a file, or files of a folder
        self.total: int | None = None
        self._wanted, self._progress = wanted, progress
        self._name = "stdin" if self.path == STDIN else display_name(self.path)
        if self.path != STDIN and not Path(self.path).exists():
            raise CorpusError(f"{self._name}: no such file or folder")

    def __iter__(self) -> Iterator[LabelledText]:
        self.report = Report()
        if self.path != STDIN and Path(self.path).is_dir():
            yield from self._examples(self._folder_rows(), None)
        else:
            with InputFile(self.path, encoding=self._encoding) as source:
                self.total = source.size
                rows = self._table_rows(source, self.report.notes.append)
                yield from self._examples(rows, source)
        if not self.report.examples:
            raise CorpusError(
                " ".join([f"{self._name} holds no examples.", *map(str.strip, self.report.losses(3))])
            )

    def _table_rows(self, source: InputFile, note: Callable[[str], object]) -> Iterator[Row]:
        rows = table_rows(source, self._wanted, note)
        if not (self._separator and len(self._wanted.second or ()) > 1):
            return rows
        return ((place, text, paired_levels(cell, self._separator), meta) for place, text, cell, meta in rows)

    def _examples(self, rows: Iterator[Row], source: InputFile | None) -> Iterator[LabelledText]:
        report, spellings = self.report, Spellings()
        report.merged = spellings.merged
        prefix = f"{self._name}:" if source else ""
        labels: dict[str, tuple[str, ...]] = {}  # as written -> as meant; a million rows share a few
        first_labels: dict[int, tuple[str, ...]] = {}
        held: list[Row] = []
        may_join = self._separator is None

        @cache
        def column() -> list[object]:
            """What a cell means can depend on the others, so all are seen before it is handed on."""
            if source and source.size is not None and self.path != STDIN:
                with InputFile(self.path, encoding=self._encoding) as again:
                    return _distinct(row[2] for row in self._table_rows(again, str))
            held.extend(rows)  # a pipe cannot be read twice
            return _distinct([*labels, written, *(row[2] for row in held)])

        @cache
        def multi_label() -> bool:
            return bool(report.several) or any(
                len(_names(cell, self._separator, True)) > 1 for cell in column()
            )

        new = tuple.__new__  # a NamedTuple's own constructor is a Python call
        for place, text, written, _ in chain(rows, held):
            names = labels.get(written) if type(written) is str else None
            if names is None or type(text) is not str or not text or text.isspace():
                try:
                    text = _text(text)
                    spelt = names_in(written, self._separator, may_be_a_list(written) and multi_label())
                    names = tuple(dict.fromkeys(map(spellings.usual, spelt)))
                except ValueError as error:
                    report.unreadable.append(Problem(f"{prefix}{place}", str(error)))
                    continue
                if type(written) is str:
                    labels[written] = names
                    if may_join and source and len(names) == 1 and may_be_joined(names[0]):
                        may_join = False
                        self._refuse_joined(column())
            if len(names) != 1:
                # Among texts of one label each, one with none is a text that nobody has labelled yet.
                if len(names) > MOST_OF_A_TEXT or not (names or multi_label()):
                    why = (
                        f"has {len(names)} labels, and may have {MOST_OF_A_TEXT}" if names else "has no label"
                    )
                    report.unreadable.append(Problem(f"{prefix}{place}", why))
                    continue
                report.several += len(names) > 1
            known = len(first_labels)
            first = first_labels.setdefault(hash(text), names)
            if first is not names and set(first) != set(names):
                report.add_conflict(f"{prefix}{place}", text, ", ".join(first), ", ".join(names))
            elif len(first_labels) == known:
                report.duplicates += 1
            report.examples += 1
            if source and source.position != self.done:
                self._advance(source.position)
            yield new(LabelledText, (text, names[0] if len(names) == 1 else list(names)))
        report.notes += spellings.unspaced()

    def _refuse_joined(self, cells: Iterable[object]) -> None:
        """Only the other labels show whether "a#b" is one or two."""
        if joined := find_joined(name for cell in cells if type(cell) is str for name in _names(cell, None)):
            raise CorpusError(
                f"{self._name}: the label {joined[0][:60]!r} seems to be several labels joined; if so, give "
                f"--label-separator {joined[1]!r}, and if it is one label, --label-separator ''"
            )

    def _advance(self, done: int) -> None:
        self.done = done
        if self._progress:
            self._progress(done, self.total)

    def _folder_rows(self) -> Iterator[Row]:
        folder = Path(self.path)
        self.total = sum(1 for _ in walk(folder))
        depth = len(folder.parts)
        for done, path in enumerate(walk(folder), 1):
            self._advance(done)
            text: str | Flaw = Flaw("is not inside a label's folder")
            if len(path.parts) > depth + 1:
                try:
                    text = text_of(recoded(read_document(path, Limits.max_bytes), self._encoding)).strip()
                except ExtractionError as error:
                    text = Flaw(f"{error.reason}: {error}")
            yield display_name(path), text, display_name("".join(path.parts[depth : depth + 1])), None


def _distinct(cells: Iterable[object]) -> list[object]:
    return list({cell if type(cell) is str else repr(cell): cell for cell in cells}.values())


def _names(cell: object, separator: str | None, lists: bool = False) -> list[str]:
    try:
        return names_in(cell, separator, lists)
    except ValueError:
        return []


def _text(value: object) -> str:
    if isinstance(value, Flaw):
        raise ValueError(value.why)
    if isinstance(value, list | dict):
        raise ValueError("its text is a list or an object, not a string")
    text = as_text(value)
    if not text or text.isspace():
        raise ValueError("has no text")
    return text


def open_corpus(
    path: str | os.PathLike[str],
    *,
    text_column: Columns = None,
    label_column: Columns = None,
    label_separator: str | None = None,
    encoding: str | None = None,
    progress: Progress | None = None,
) -> Corpus:
    """Stream a corpus. A column is a name or a number from 1, or a list. `progress` gets (done, total)."""
    wanted = Wanted("label", as_given(text_column), as_given(label_column))
    return Corpus(path, wanted, label_separator, encoding, progress)


def read_corpus(
    path: str | os.PathLike[str],
    *,
    text_column: Columns = None,
    label_column: Columns = None,
    label_separator: str | None = None,
    encoding: str | None = None,
) -> tuple[list[str], list[Any]]:
    """Return the texts and their labels. What could not be read is named in a CorpusWarning.

    If any text has several labels, each has a list of them.
    """
    corpus = open_corpus(
        path,
        text_column=text_column,
        label_column=label_column,
        label_separator=label_separator,
        encoding=encoding,
    )
    texts = []
    labels: list[Any] = []
    for text, label in corpus:
        texts.append(text)
        labels.append(label)
    if corpus.report.several:
        labels = [[label] if isinstance(label, str) else label for label in labels]
    if losses := corpus.report.losses():
        warn("\n".join(losses))
    return texts, labels
