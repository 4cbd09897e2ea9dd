"""A recipe's tokenizer: which features it makes, and the lists and tables that its models carry."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from streamclf.errors import ExtractionError, TrainingError
from streamclf.jit.arrays import Array
from streamclf.learning.recipes.part import Part
from streamclf.learning.segmenter import SHIPPED, read_segmenter
from streamclf.model.tokenizer import pack
from streamclf.text.features import Features
from streamclf.text.tokenizers.dictionary import LONGEST_WORD, UNSTATED
from streamclf.text.tokenizers.jieba_words import FIRST_HAN, LAST_HAN, STATES
from streamclf.text.tokenizers.tibetan import TAGS

LARGEST_FILE = 32 << 20
_STOP_WORDS = {name: SHIPPED.with_name(f"stop-words-{name}.txt") for name in ("chinese", "tibetan")}
_SEPARATORS = re.compile(r"[\s,;|，；、]+")
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"\d+\.000")  # one, or a thousand?
_HEADER = re.compile(
    r"(words?|terms?|词|词语|词汇|单词) (freq|frequency|count|词频|频率|频次)( \S+)?", re.IGNORECASE
)
_TAG = re.compile(r"[A-Za-z]{1,4}")
_HIGHEST_FREQUENCY = 2**31 - 1
_IMPOSSIBLE = -3.14e100  # jieba's ln 0


def read_text(path: Path) -> str:
    from streamclf.documents.formats.txt import decode

    try:
        with path.open("rb") as source:
            data = source.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise TrainingError(f"{path} is over {LARGEST_FILE >> 20} MB")
        return decode(data).removeprefix("\ufeff") if data else ""
    except (OSError, ValueError) as error:
        raise TrainingError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    except ExtractionError as error:
        raise TrainingError(f"{path} is not a plain text file: {error}") from None


def _rows(text: str) -> list[tuple[int, list[str]]]:
    """Each line's number and fields, without empty lines, comments and a spreadsheet's quotes."""
    lines = ([field.strip('"') for field in _SEPARATORS.split(line)] for line in text.splitlines())
    rows = ((number, [field for field in line if field]) for number, line in enumerate(lines, 1))
    return [(number, fields) for number, fields in rows if fields and not fields[0].startswith("#")]


def _packed(words: Sequence[str]) -> Array:
    return pack("\n".join([*words, ""]).encode())


def _is_frequency(number: str) -> bool:
    return (
        0 <= float(number) <= _HIGHEST_FREQUENCY
        and float(number).is_integer()
        and not _GROUPED.fullmatch(number)
    )


def read_dictionary(path: Path) -> dict[str, int]:
    """jieba's format: a word, then perhaps its frequency, then perhaps a part of speech, which is unused."""
    words = {}
    rows = _rows(read_text(path))
    has_header = bool(rows) and bool(_HEADER.fullmatch(" ".join(rows[0][1])))
    for number, (word, *rest) in rows[has_header:]:
        stated = rest.pop(0) if rest and _NUMBER.fullmatch(rest[0]) else None
        if len(word) > LONGEST_WORD:
            cause = f"the word is over {LONGEST_WORD} characters"
        elif stated and not _is_frequency(stated):
            cause = f"the frequency {stated[:20]} is not a whole number from 0 to {_HIGHEST_FREQUENCY:,}"
        elif len(rest) > 1 or (rest and not _TAG.fullmatch(rest[0])):
            cause = f"{rest[-1][:20]!r} is neither a frequency nor a part of speech"
        else:
            words[word] = int(float(stated)) if stated else UNSTATED
            continue
        raise TrainingError(f"{path}, line {number}: {cause}; a line is: word [frequency] [part of speech]")
    if not words:
        raise TrainingError(f"the dictionary {path} holds no words")
    return words


def _jieba_folder() -> Path:
    # Its tables are all that is needed. Importing it would set up logging, and may warn.
    found = find_spec("jieba")
    if not found or not found.origin:
        raise TrainingError("this tokenizer needs jieba's dictionary: pip install jieba")
    return Path(found.origin).parent


@cache
def _jieba_words() -> dict[str, Array]:
    fields = (_jieba_folder() / "dict.txt").read_bytes().split()
    frequencies = np.fromiter(map(int, fields[1::3]), np.int32)
    return {"words": pack(b"\n".join(fields[::3]) + b"\n"), "word_frequencies": pack(frequencies.tobytes())}


def _jieba_table(name: str) -> Any:
    found = spec_from_file_location(name, _jieba_folder() / "finalseg" / f"{name}.py")
    assert found and found.loader
    found.loader.exec_module(module := module_from_spec(found))
    return module.P


@cache
def _jieba_markov() -> dict[str, Array]:
    first, steps, emitted = map(_jieba_table, ("prob_start", "prob_trans", "prob_emit"))
    characters = np.full((0x10000, len(STATES)), _IMPOSSIBLE)
    for column, state in enumerate(STATES):
        characters[list(map(ord, emitted[state])), column] = list(emitted[state].values())
    return {
        "markov_first": np.array([first[state] for state in STATES]),
        "markov_steps": np.array([[steps[old].get(new, _IMPOSSIBLE) for new in STATES] for old in STATES]),
        "markov_characters": pack(characters[FIRST_HAN : LAST_HAN + 1].tobytes()),
    }


class Units(Part, tag="units", frozen=True):
    def features(self) -> Features:
        return Features()

    def arrays(self, folder: Path) -> dict[str, Array]:
        return {}


class Pairs(Units, tag="pairs", frozen=True):
    def features(self) -> Features:
        return Features(units=False, grams=False, punctuation=False)


class _Words(Part, frozen=True):
    """`stop_words` names shipped lists or files. With `pairs`, neighbouring words make features too."""

    stop_words: str | tuple[str, ...] = ("chinese", "tibetan")
    pairs: bool = False

    def features(self) -> Features:
        return Features(pairs=self.pairs, grams=False, cut=True)

    def arrays(self, folder: Path) -> dict[str, Array]:
        """Files are looked for in `folder`."""
        words: list[str] = []
        for name in [self.stop_words] if isinstance(self.stop_words, str) else self.stop_words:
            shipped = _STOP_WORDS.get(name.lower())
            text = shipped.read_text("utf-8") if shipped else read_text(folder / name)
            words += [word for _, fields in _rows(text) for word in fields]
        return {"stop_words": _packed(sorted(set(words)))}


class Reverse(_Words, tag="reverse", frozen=True):
    dictionary: str | None = None

    def arrays(self, folder: Path) -> dict[str, Array]:
        own = read_dictionary(folder / self.dictionary) if self.dictionary else {}
        added = {"own_words": _packed(list(own)), "own_frequencies": np.array(list(own.values()), np.int32)}
        return super().arrays(folder) | _jieba_words() | added


class Bidirectional(Reverse, tag="bidirectional", frozen=True):
    pass


class Jieba(Reverse, tag="jieba", frozen=True):
    def arrays(self, folder: Path) -> dict[str, Array]:
        return super().arrays(folder) | _jieba_markov()


class Tibetan(_Words, tag="tibetan", frozen=True):
    """The CRF joins syllables that it never saw into one long name, which no other text shares.
    `long_word_cost` is taken from its score for each syllable in the middle of a word."""

    segmenter: str | None = None
    long_word_cost: Annotated[float, msgspec.Meta(ge=0, le=100)] = 2.0

    def arrays(self, folder: Path) -> dict[str, Array]:
        path = folder / self.segmenter if self.segmenter else SHIPPED
        arrays = read_segmenter(path)
        costs = np.array([self.long_word_cost * (tag == "M") for tag in TAGS], np.float32)
        return super().arrays(folder) | arrays | {"crf_steps": arrays["crf_steps"] - costs}


TokenizerChoice = Units | Pairs | Jieba | Reverse | Bidirectional | Tibetan
