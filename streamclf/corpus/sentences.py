"""Tibetan sentences that are cut into words, for training the segmenter."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise

import msgspec

from streamclf.corpus.source import InputFile
from streamclf.errors import CorpusError

_PART_OF_SPEECH = re.compile(r"(?<=[\u0f00-\u0fff])[/|_][A-Za-z][A-Za-z0-9._]*")
_SEPARATORS = re.compile(r"[\s/|]+")
_LETTER = re.compile(r"[\u0f40-\u0fbc]")
_PARTICLE = re.compile("(འི|འོ|འང|འམ|ར|ས)[་༌]?")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


class _Sentence(msgspec.Struct):
    words: list[str]
    text: str | None = None


def _as_written(words: list[str]) -> list[str]:
    """Many corpora leave out a word's last tsheg. Only a particle is written on without one."""
    return [
        word + "་"
        if _LETTER.match(word[-1]) and _LETTER.match(after) and not _PARTICLE.fullmatch(after)
        else word
        for word, after in pairwise([*filter(None, words), ""])
    ]


def read_sentences(path: str | os.PathLike[str]) -> Iterator[list[str]]:
    """A line is `{"words": [...]}`, or words with spaces or slashes between them."""
    with InputFile(path) as source:
        for number, line in enumerate(map(str.strip, source.lines()), 1):
            if _SURROGATE.search(line) or "\0" in line:
                raise CorpusError(f"{source.name}:{number}: this is not {source.encoding} text")
            if line.startswith(("{", '["', "[{")) or line == "[":
                try:
                    sentence = msgspec.json.decode(line, type=_Sentence)
                except (msgspec.MsgspecError, RecursionError) as error:
                    form = 'a line of JSON must be {"words": ["...", ...]}'
                    raise CorpusError(f"{source.name}:{number}: {error}; {form}") from None
                words = sentence.words
                yield words if sentence.text == "".join(words) else _as_written(words)
            elif line:
                yield _as_written(_SEPARATORS.split(_PART_OF_SPEECH.sub("", line)))
