"""A labelled corpus, from a table or from a folder for each label."""

import os
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from streamclf.corpus.columns import Flaw, Row, Wanted, as_text
from streamclf.corpus.report import Problem, Report, warn
from streamclf.corpus.source import STDIN, InputFile, display_name, read_document, walk
from streamclf.corpus.tables import table_rows
from streamclf.documents import Limits, extract
from streamclf.errors import CorpusError, ExtractionError

Progress = Callable[[float, float | None], object]


class LabelledText(NamedTuple):
    text: str
    label: str


class Corpus:
    """Iterate for the examples; `report` is whole at the end. Repeated texts are reported, and kept."""

    def __init__(self, path: str | os.PathLike[str], wanted: Wanted, progress: Progress | None) -> None:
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
            yield from self._examples(self._folder_rows(), "", None)
        else:
            with InputFile(self.path) as source:
                self.total = source.size
                rows = table_rows(source, self._wanted, self.report.notes.append)
                yield from self._examples(rows, f"{self._name}:", source)
        if not self.report.examples:
            raise CorpusError(
                " ".join([f"{self._name} holds no examples.", *map(str.strip, self.report.losses(3))])
            )

    def _examples(self, rows: Iterator[Row], prefix: str, source: InputFile | None) -> Iterator[LabelledText]:
        report = self.report
        labels: dict[str, str] = {}  # as written -> as meant; a million rows share a few strings
        first_labels: dict[int, str] = {}
        new = tuple.__new__  # a NamedTuple's own constructor is a Python call
        for place, text, written, _ in rows:
            label = labels.get(written) if type(written) is str else None
            if label is None or type(text) is not str or not text or text.isspace():
                try:
                    text, label = _text(text), _label(written)
                except ValueError as error:
                    report.unreadable.append(Problem(f"{prefix}{place}", str(error)))
                    continue
                labels[written if type(written) is str else label] = label = labels.get(label, label)
            known = len(first_labels)
            first_label = first_labels.setdefault(hash(text), label)
            if first_label != label:
                report.add_conflict(f"{prefix}{place}", text, first_label, label)
            elif len(first_labels) == known:
                report.duplicates += 1
            report.examples += 1
            if source and source.position != self.done:
                self._advance(source.position)
            yield new(LabelledText, (text, label))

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
                    text = extract(read_document(path, Limits.max_bytes)).strip()
                except ExtractionError as error:
                    text = Flaw(f"{error.reason}: {error}")
            yield display_name(path), text, display_name("".join(path.parts[depth : depth + 1])), None


def _text(value: object) -> str:
    if isinstance(value, Flaw):
        raise ValueError(value.why)
    if isinstance(value, list | dict):
        raise ValueError("its text is a list or an object, not a string")
    text = as_text(value)
    if not text or text.isspace():
        raise ValueError("has no text")
    return text


def _label(value: object) -> str:
    if isinstance(value, list) and len(value) > 1:
        raise ValueError(f"has {len(value)} labels, and a text can have only one")
    if isinstance(value, list) and value:
        value = value[0]
    label = (as_text(value) or "").strip().strip("\u200b\ufeff").strip()
    if not label:
        raise ValueError("has no label")
    return unicodedata.normalize("NFKC", label) if label.isdecimal() else label


def open_corpus(
    path: str | os.PathLike[str],
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    progress: Progress | None = None,
) -> Corpus:
    """Stream a corpus. A column is a name or a number from 1. `progress` gets (done, total)."""
    given = (None if column is None else str(column) for column in (text_column, label_column))
    return Corpus(path, Wanted("label", *given), progress)


def read_corpus(
    path: str | os.PathLike[str], *, text_column: str | None = None, label_column: str | None = None
) -> tuple[list[str], list[str]]:
    """Return the texts and their labels. What could not be read is named in a CorpusWarning."""
    corpus = open_corpus(path, text_column=text_column, label_column=label_column)
    texts, labels = [], []
    for text, label in corpus:
        texts.append(text)
        labels.append(label)
    if losses := corpus.report.losses():
        warn("\n".join(losses))
    return texts, labels
