"""When two spellings are one label."""

import re
import unicodedata

_UNSEEN = re.compile(r"[\u00ad\u200b-\u200f\u2060\ufeff]")
# White space but between digits, what joins two words, and what ends a Tibetan one.
_SLIGHT = re.compile(r"(?<!\d)\s|\s(?!\d)|(?<=[^\W\d])[_-](?=[^\W\d])|[\u0f0b-\u0f0d]+\s*$")


def visible(label: str) -> str:
    """Without the characters that cannot be seen, and with single spaces."""
    return " ".join(_UNSEEN.sub("", label).split())


def label_key(label: str) -> str:
    """The same for labels that differ only in case, width, spacing or invisible characters."""
    return _SLIGHT.sub("", unicodedata.normalize("NFKC", visible(label))).casefold()
