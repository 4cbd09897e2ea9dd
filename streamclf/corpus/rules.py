"""Rules as people write them, and their table."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import force_setattr

from streamclf.corpus.columns import is_garbled
from streamclf.corpus.label_names import visible
from streamclf.corpus.small_tables import read_small_table
from streamclf.errors import RuleError

LONGEST_PHRASE = LONGEST_LABEL = 200
_SPELLINGS = {
    "contains": "contains contain phrases phrase keywords keyword 包含 含有 关键词 关键字 關鍵詞 關鍵字",
    "unless": "unless except exclude excludes 除非 排除 不包含 不含 排除词 排除詞",
}
_BETWEEN_PHRASES = re.compile(r"[|｜\r\n]")
# What people and programs put in an empty cell. As a phrase, a dash would match a good part of all texts.
_means_nothing = re.compile(r"(?i)[-–—－/／\\]+|#?n/a|none|null|nan|\\N|[无無]").fullmatch
_STAR = re.compile(r"(?<!\\)[*＊]")


class Rule(msgspec.Struct, frozen=True, omit_defaults=True):
    """A text gets `label` if it holds any phrase of `contains`, and none of `unless`.

    Each is a list, or a string with | between phrases, and becomes a tuple. A bad rule raises RuleError.
    """

    label: str
    contains: Sequence[str]
    unless: Sequence[str] = ()

    def __post_init__(self) -> None:
        force_setattr(self, "label", visible(self.label))
        force_setattr(self, "contains", _phrases(self.contains))
        force_setattr(self, "unless", _phrases(self.unless))
        if not 0 < len(self.label) <= LONGEST_LABEL or is_garbled(self.label):
            raise RuleError(f"a rule needs a label of 1 to {LONGEST_LABEL} characters")
        if not self.contains:
            raise RuleError(f"the rule for {self.label!r} has no phrase under `contains`; give it one")
        if both := [phrase for phrase in self.unless if phrase in self.contains]:
            raise RuleError(f"{both[0]!r} is under both `contains` and `unless`; keep one")


class RuleMatch(msgspec.Struct, frozen=True, gc=False):
    """The rule that gave a label."""

    number: Annotated[int, Meta(description="Its place among the rules that were live, from 1.")]
    phrase: Annotated[
        str, Meta(description="The first of its phrases that the text holds, as it is written.")
    ]


def parse_phrase(phrase: str) -> tuple[str, bool]:
    """The characters to look for, and whether the last word may go on."""
    stem, *after_stars = _STAR.split(phrase)
    if len(phrase) > LONGEST_PHRASE:
        fault = f"is over {LONGEST_PHRASE} characters long; put | between phrases"
    elif any(after_stars):
        fault = r"has a * before its end; only there does it stand for more letters, and \* is a real star"
    elif is_garbled(stem) or all(unicodedata.category(each)[0] in "CZ" for each in stem.strip("་༌")):
        fault = "has nothing to look for; remove it"
    else:
        return re.sub(r"\\([*＊])", r"\1", stem), bool(after_stars)
    raise RuleError(f"the phrase {phrase[:40]!r} {fault}")


def _phrases(given: str | Iterable[str]) -> tuple[str, ...]:
    parts = _BETWEEN_PHRASES.split(given if isinstance(given, str) else "|".join(given))
    phrases = tuple(dict.fromkeys(filter(None, map(str.strip, parts))))
    for phrase in phrases:
        parse_phrase(phrase)
    return phrases


def read_rules(path: str | os.PathLike[str]) -> list[Rule]:
    """A table with the columns `label` and `contains`, and perhaps `unless`."""
    rules = []
    for where, cells in read_small_table(path, "rule", _SPELLINGS, ["contains"]):
        for column in ("contains", "unless"):
            if _means_nothing(cell := cells[column]):
                raise RuleError(
                    f"{where}: {cell!r} under `{column}` would be looked for in the texts; "
                    f"leave the cell empty if it means none, or write {cell}| if it is a phrase"
                )
        try:
            rules.append(Rule(cells["label"], cells["contains"], cells["unless"]))
        except RuleError as error:
            raise RuleError(f"{where}: {error}") from None
    return rules


def phrases_cell(phrases: Sequence[str]) -> str:
    """What `read_rules` reads back as these phrases."""
    cell = "|".join(phrases)
    return f"{cell}|" if _means_nothing(cell) else cell
