"""What reading a corpus found, besides its examples."""

import warnings
from dataclasses import dataclass, field
from typing import NamedTuple

_CONFLICTS_NAMED = 1000


class CorpusWarning(UserWarning):
    """Part of a corpus could not be read."""


def warn(message: str) -> None:
    warnings.warn(message, CorpusWarning, stacklevel=3)


class Problem(NamedTuple):
    where: str
    why: str


class Conflict(NamedTuple):
    where: str
    text: str
    first_label: str
    label: str


@dataclass
class Report:
    examples: int = 0
    unreadable: list[Problem] = field(default_factory=list)
    duplicates: int = 0  # examples that repeat an earlier one's text and label
    conflicts: int = 0  # examples that repeat a text under another label than it first had
    conflicting: list[Conflict] = field(default_factory=list)
    several: int = 0  # rows with more than one label
    merged: dict[str, str] = field(
        default_factory=dict
    )  # a label's other spellings, and the one that was kept
    notes: list[str] = field(default_factory=list)  # choices that were made for the user

    def add_conflict(self, where: str, text: str, first_label: str, label: str) -> None:
        self.conflicts += 1
        if len(self.conflicting) < _CONFLICTS_NAMED:
            self.conflicting.append(Conflict(where, text[:40], first_label, label))

    def losses(self, named: int = 20) -> list[str]:
        """Sentences on what was left out or guessed."""
        lines = list(self.notes)
        if self.merged:
            lines.append(
                "Labels that differ only in case, width, spacing or invisible characters were merged:"
            )
            pairs = list(self.merged.items())[:named]
            lines += _first([f"{other!r} is read as {kept!r}" for other, kept in pairs], len(self.merged))
        if self.unreadable:
            count = len(self.unreadable)
            lines.append(f"{count:,} unreadable {'row or file' if count == 1 else 'rows or files'} left out:")
            lines += _first([f"{where}: {why}" for where, why in self.unreadable[:named]], count)
        return lines

    def repeats(self, named: int = 5) -> list[str]:
        """Sentences on texts that occur more than once."""
        lines = []
        if self.duplicates:
            lines.append(
                f"{self.duplicates:,} duplicate {_examples(self.duplicates)} (same text, same label)"
            )
        if self.conflicts:
            lines.append(f"{self.conflicts:,} {_examples(self.conflicts)} with conflicting labels:")
            lines += _first(
                [
                    f"{c.where}: {c.text!r} is {c.label}, but was {c.first_label}"
                    for c in self.conflicting[:named]
                ],
                self.conflicts,
            )
        return lines


def _examples(count: int) -> str:
    return "example" if count == 1 else "examples"


def _first(named: list[str], count: int) -> list[str]:
    more = [f"and {count - len(named):,} more"] if count > len(named) else []
    return [f"  {line}" for line in named + more]
