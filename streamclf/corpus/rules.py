"""A rule, as people write it."""

import re

import msgspec

LONGEST_PHRASE = 200
_STAR = re.compile(r"(?<!\\)[*＊]")


class Rule(msgspec.Struct, frozen=True, omit_defaults=True):
    """A text gets `label` if it holds any phrase of `contains`, and none of `unless`."""

    label: str
    contains: tuple[str, ...]
    unless: tuple[str, ...] = ()


def parse_phrase(phrase: str) -> tuple[str, bool]:
    """The characters to look for, and whether the last word may go on. Raises ValueError with the fault."""
    if len(phrase) > LONGEST_PHRASE:
        raise ValueError(f"is over {LONGEST_PHRASE} characters long; put | between phrases")
    stem, *after_stars = _STAR.split(phrase.strip())
    if any(after_stars):
        raise ValueError(r"has a * before its end, the only place where it stands for letters; \* is a star")
    return re.sub(r"\\([*＊])", r"\1", stem), bool(after_stars)
