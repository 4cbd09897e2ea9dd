"""From the names of a table's columns to its texts and labels."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from streamclf.corpus.columns import (
    Flaw,
    Wanted,
    as_text,
    choose,
    listed,
    matches,
    never_repeats,
    plain,
    undecided,
)
from streamclf.corpus.exports import STUDIO_FIELDS
from streamclf.corpus.labels import name_of
from streamclf.errors import CorpusError

_TITLE = re.compile(r".*(?:title|标题|標題)|headline|题目|題目").fullmatch
_SUBJECT = ("subject", "主题", "主題")  # a title where it stands before the body, and otherwise a label
# What pandas and Label Studio add to an export.
_BOOKKEEPING = re.compile("|".join(["", r"unnamed\d+", "index", *STUDIO_FIELDS])).fullmatch
_YES, _NO = {"1", "true", "yes", "y", "x", "是", "√", "✓"}, {"0", "false", "no", "n", "否", ""}


@dataclass(frozen=True)
class Layout:
    """Several text columns are joined. Several label columns are levels, or with `ticked`, a label each."""

    text: Sequence[int]
    second: Sequence[int]
    ticked: Sequence[str] = ()

    def text_of(self, row: Sequence[Any]) -> Any:
        cells = [row[index] for index in self.text]
        if len(cells) == 1 or any(isinstance(cell, list | dict) for cell in cells):
            return cells[0] if len(cells) == 1 else cells
        return "\n".join(filter(None, map(as_text, cells))) if any(c is not None for c in cells) else None

    def second_of(self, row: Sequence[Any]) -> Any:
        cells = [row[index] for index in self.second]
        if self.ticked:
            marks = list(map(_mark, cells))
            if not set(marks) <= _YES | _NO:
                return Flaw("has something other than 1 or 0 under a label")
            return [name for name, mark in zip(self.ticked, marks, strict=True) if mark in _YES]
        if len(cells) < 2:
            return cells[0] if cells else None
        levels = [name_of(cell[0] if isinstance(cell, list) and len(cell) == 1 else cell) for cell in cells]
        return " > ".join(filter(None, levels)) if levels[0] else None


def layout_of(
    names: Sequence[str],
    rows: Sequence[Sequence[Any]],
    wanted: Wanted,
    file: str,
    note: Callable[[str], object],
) -> Layout:
    """`rows` are the first few, each as wide as `names`."""
    text = [_given(names, "text", name, wanted, file) for name in wanted.text]
    second = [_given(names, wanted.second_role, name, wanted, file) for name in wanted.second]
    if not second and (found := choose(names, wanted.second_role, None, wanted, file)) is not None:
        second = [found]
    text = text or _title_and_body(names, second, wanted, file)
    taken = (*text, *second, *matches(names, "id", None), *matches(names, "label", None))
    others = [
        index for index, name in enumerate(names) if index not in taken and not _BOOKKEEPING(plain(name))
    ]
    guessed = not text or (wanted.labelled and not second) or (len(text) > 1 and not wanted.text)
    guessed |= not wanted.text and bool(matches([names[index] for index in others], "text", None))

    ticks = [index for index in second or others if {_mark(row[index]) for row in rows} <= _YES | _NO]
    rest = [index for index in others if index not in ticks]
    marks = [{_mark(row[index]) for row in rows} for index in ticks]
    # Beside a column of ones and zeros, an empty one is for remarks.
    alike = {""} not in marks or all(each <= _YES | {""} for each in marks)
    ticked = wanted.labelled and len(ticks) > 1 and alike and any(each & _YES for each in marks)
    # Among further columns, these are the labels only if every text has one.
    complete = not rest or all(any(_mark(row[index]) in _YES for index in ticks) for row in rows)
    if ticked := ticked and (ticks == second if second else complete if text else len(rest) == 1):
        second, others = ticks, rest
    if not text and len(others) == 1:
        text = others
    elif text and wanted.labelled and not second:
        if len(others) != 1 or never_repeats([row[others[0]] for row in rows]):
            advice = "; choose one with --label-column" if others else ""
            raise CorpusError(f"{file} has no label column: its columns are {listed(names)}{advice}")
        second = others
    if not text or set(text) & set(second) or (wanted.labelled and not second):
        raise undecided(names, wanted, file)
    if guessed:
        label = f" and {listed([names[index] for index in second])} for the label" * wanted.labelled
        took = listed([names[index] for index in text])
        note(f"{file}: took {took} for the text{label}; to change that, give {wanted.flags}")
    return Layout(text, second, [names[index] for index in second] if ticked else ())


def _title_and_body(names: Sequence[str], second: list[int], wanted: Wanted, file: str) -> list[int]:
    free = ["" if index in second else name for index, name in enumerate(names)]
    titles = [index for index, name in enumerate(free) if _TITLE(plain(name))]
    subjects = [index for index, name in enumerate(free) if plain(name) in _SUBJECT]
    bodies = ["" if index in titles + subjects else name for index, name in enumerate(free)]
    if (body := choose(bodies, "text", None, wanted, file)) is None:
        return [] if (title := choose(free, "text", None, wanted, file)) is None else [title]
    titles = [index for index in titles if matches([free[index]], "text", None) or not free[index].isascii()]
    if second or not wanted.labelled:
        titles += [index for index in subjects if index < body]
    return [*titles[:1], body]


def _given(names: Sequence[str], role: str, given: str, wanted: Wanted, file: str) -> int:
    if given not in names and given.isdecimal():
        return numbered(given, len(names), role, file)
    return choose(names, role, given, wanted, file) or 0


def numbered(given: str, width: int, role: str, file: str) -> int:
    if not 1 <= int(given) <= width:
        raise CorpusError(f"{file}: --{role}-column {given} is not among the columns, which are 1 to {width}")
    return int(given) - 1


def _mark(cell: object) -> str:
    return "?" if isinstance(cell, list | tuple | dict) else (as_text(cell) or "").strip().casefold()
