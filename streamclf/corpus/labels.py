"""From a cell to the labels that it names."""

import ast
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable

from streamclf.corpus.columns import Flaw, as_text, is_garbled
from streamclf.corpus.exports import answered
from streamclf.corpus.label_names import label_key, loose_levels
from streamclf.corpus.label_sets import LEVELS

# What pandas, databases and failed formulas leave in an empty cell. "None" and "NA" may be real labels.
_MISSING = re.compile(
    r"nan|NaN|NAN|NaT|null|Null|NULL|<NA>|\\N|N/A|n/a|Err:\d{3}"
    r"|#(?:N/A|NAME\?|(?:REF|VALUE|NUM|NULL|DIV/0|SPILL|CALC)!)"
).fullmatch
_PRINTED = re.compile(r"""\[\s*(?:\d|\]|\{)|[\[({]\s*['"]""").match
_BRACKETED_NUMBER = re.compile(r"\[\s*[\d.]+\s*\]").fullmatch
_LONGEST_PRINTED = 10_000
_LISTING = "#,;|、，；\n"
_ALSO_IN_NAMES = "/+& "
_SEVERAL = 3
_ALIKE = {mark: marks for marks in (",，", ";；", "|｜", "#＃") for mark in marks}
_MARKS = re.compile(f"[{re.escape(_LISTING + _ALSO_IN_NAMES)}]")


def may_be_joined(label: str) -> bool:
    return _MARKS.search(label) is not None


def split(cell: str, separator: str) -> list[str]:
    """People type a mark in either width."""
    return re.split(f"[{alike}]", cell) if (alike := _ALIKE.get(separator)) else cell.split(separator)


def paired_levels(cell: object, separator: str | None) -> object:
    """Of a cell that joins a column for each level, where each may list several names."""
    if not (separator and isinstance(cell, str)):
        return cell
    levels = [
        [name for name in map(name_of, split(level, separator)) if name] for level in cell.split(LEVELS)
    ]
    count = max(map(len, levels))
    if any(len(names) not in (1, count) for names in levels):
        return Flaw("has not as many labels in each level; give one parent, or one for each child")
    return [
        LEVELS.join(path) for path in zip(*(names * (count // len(names)) for names in levels), strict=True)
    ]


def may_be_a_list(value: object) -> bool:
    return isinstance(value, str) and _BRACKETED_NUMBER(value.strip()) is not None


def names_in(value: object, separator: str | None, lists: bool = False) -> list[str]:
    """Raises ValueError where the label is missing. An empty list is a text that has none.

    "[3]" is a name, unless `lists` are expected.
    """
    if isinstance(value, Flaw):
        raise ValueError(value.why)
    if isinstance(value, str) and _PRINTED(value.strip()):
        value = value if _BRACKETED_NUMBER(value.strip()) and not lists else _unprinted(value.strip())
    value = answered(value)
    if isinstance(value, list | tuple | set):
        written = sorted(value, key=str) if isinstance(value, set) else list(value)
    else:
        written = split(value, separator) if separator and isinstance(value, str) else [value]
    names = [name for name in map(name_of, written) if name]
    if written and not names:
        raise ValueError("has no label")
    return names


def name_of(value: object) -> str:
    name = (as_text(value) or "").strip().strip("\u200b\ufeff").strip()
    if _MISSING(name) or is_garbled(name):
        return ""
    return unicodedata.normalize("NFKC", name) if name.isdecimal() else name


def _unprinted(cell: str) -> object:
    """A list as Python or JSON prints it. NumPy prints no commas."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.literal_eval(re.sub(r"'\s+'", "', '", cell[:_LONGEST_PRINTED]))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return cell


class Spellings:
    """Gives each label the spelling that it first had."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}
        self._parents: dict[str, str] = {}
        self.merged: dict[str, str] = {}

    def usual(self, name: str) -> str:
        parent, mark, child = name.partition(LEVELS)
        if (loose := loose_levels(name)) and label_key(loose[0]) in self._parents:
            (parent, child), mark = loose, LEVELS
        spelt = self._parents.setdefault(label_key(parent), parent) + mark + child if mark else name
        first = self._first.setdefault(label_key(name) or name, spelt)
        if first != name:
            self.merged[name] = first
        return first

    def unspaced(self) -> list[str]:
        """A note, where labels that have no parent look like children of one."""
        loose = {name: levels for name in self._first.values() if (levels := loose_levels(name))}
        children = Counter(map(label_key, [*self._parents, *(parent for parent, _ in loose.values())]))
        return [
            f"{name!r} is read as a label with no parent; for two levels, write {LEVELS.join(levels)!r}"
            for name, levels in loose.items()
            if children[label_key(levels[0])] > 1
        ][:1]


def find_joined(labels: Iterable[str]) -> tuple[str, str] | None:
    """A label whose parts all stand alone as labels too, and what joins them.

    A mark that is usual in names, as in "card payment" beside "card" and "payment", needs several of them.
    """
    labels = list(dict.fromkeys(name for label in labels for name in (label, label.rpartition(LEVELS)[2])))
    alone = set(map(label_key, labels))
    for mark in _LISTING + _ALSO_IN_NAMES:
        cut = {label: [*filter(None, map(label_key, label.split(mark)))] for label in labels if mark in label}
        joined = [label for label, parts in cut.items() if len(parts) > 1 and alone.issuperset(parts)]
        if len(joined) >= (1 if mark in _LISTING else _SEVERAL):
            return joined[0], mark
    return None
