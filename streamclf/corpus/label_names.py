"""When two spellings are one label."""

import re
import unicodedata

from streamclf.corpus.label_sets import LEVELS

_UNSEEN = re.compile(r"[\u00ad\u200b-\u200f\u2060\ufeff]")
# White space but between digits, what joins two words, and what ends a Tibetan one.
_SLIGHT = re.compile(r"(?<!\d)\s|\s(?!\d)|(?<=[^\W\d])[_-](?=[^\W\d])|[\u0f0b-\u0f0d]+\s*$")
_LOOSE_LEVELS = re.compile(r"([^>＞]*[^\s>＞=-])\s*[>＞]\s*(\w.*)").fullmatch


def visible(label: str) -> str:
    """Without the characters that cannot be seen, and with single spaces."""
    return " ".join(_UNSEEN.sub("", label).split())


def label_key(label: str) -> str:
    """The same for labels that differ only in case, width, spacing or invisible characters."""
    return _SLIGHT.sub("", unicodedata.normalize("NFKC", visible(label))).casefold()


def loose_levels(label: str) -> tuple[str, str] | None:
    """The parent and the child, if a label such as "a>b" means "a > b". By itself it may as well be
    "age>50", so only the other labels can show that."""
    found = None if LEVELS in label else _LOOSE_LEVELS(label)
    return (found[1], found[2]) if found else None
