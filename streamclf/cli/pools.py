"""The unlabelled texts that `train` is given."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from streamclf.cli.corpora import Reading
from streamclf.cli.output import counted, note
from streamclf.errors import CorpusError, ExtractionError


def _texts(path: Path, reading: Reading) -> Iterator[str | ExtractionError]:
    from streamclf.corpus import read_inputs
    from streamclf.corpus.source import InputFile
    from streamclf.corpus.tables import suffix_of
    from streamclf.documents import extract

    # One document is no pool, so a lone text file holds a text on each line.
    if path.is_file() and suffix_of(path.name) in ("", ".txt"):
        with InputFile(path, encoding=reading["encoding"]) as source:
            yield from filter(None, map(str.strip, source.lines()))
        return
    for item in read_inputs(
        [path], text_column=reading["text_column"], encoding=reading["encoding"], note=note
    ):
        try:
            yield item.error or item.text or extract(item.data or b"")
        except ExtractionError as error:
            yield error.detached()


def _readable(path: Path, reading: Reading) -> Iterator[str]:
    refused, first = 0, None
    for text in _texts(path, reading):
        if isinstance(text, str):
            yield text
        else:
            refused, first = refused + 1, first or text
    if refused:
        note(f"{path}: left out {counted(refused, 'unlabelled text')}; the first because {first}")


def read_pool(path: Path, reading: Reading) -> Iterator[str]:
    """A file that is missing or empty is refused now, before the corpus is read."""
    texts = _readable(path, reading)
    if (first := next(texts, None)) is None:
        raise CorpusError(f"{path} holds no unlabelled text")
    return chain([first], texts)
