"""The labels on offer, and finding the one that a person meant."""

import time
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from anyascii import anyascii

from streamclf.corpus.label_sets import Given, joined, members
from streamclf.learning.dataset import MOST_LABELS
from streamclf.topology.labels import LabelNames

# By then a running trainer has stored a new label, unless it was undone.
_NEW_SECONDS = 20.0
_SPELLINGS = 12


@lru_cache(2 * MOST_LABELS)
def spellings(label: str) -> tuple[str, ...]:
    """How Latin keys find a label in any script: YinHang for 银行, then its characters' other readings."""
    if label.isascii():
        return (label,)
    from pypinyin import Style, lazy_pinyin, pinyin

    def spelled(readings: list[str]) -> str:
        return anyascii(
            "".join(x if x == char else x.title() for x, char in zip(readings, label, strict=True))
        )

    likeliest = lazy_pinyin(label, errors=list)  # type: ignore[arg-type]
    others = (
        [*likeliest[:at], reading, *likeliest[at + 1 :]]
        for at, char in enumerate(label)
        for reading in pinyin(char, Style.NORMAL, heteronym=True)[0]
    )
    return tuple(dict.fromkeys(map(spelled, [likeliest, *others])))[:_SPELLINGS]


class Labels:
    def __init__(self) -> None:
        self._counts: dict[str, int] = {}
        self._new: dict[str, float] = {}

    def update(self, counts: Mapping[str, int], others: Iterable[str], trainer_runs: bool) -> None:
        """`others` need no example: they are the model's, the rules', or only described."""
        counts = dict.fromkeys(others, 0) | dict(counts)
        for label in counts:
            spellings(label)  # so that no page waits for them
        self._counts = counts
        for label, made in self._new.copy().items():
            if label in counts or (trainer_runs and time.monotonic() - made > _NEW_SECONDS):
                self._new.pop(label, None)

    def listed(self) -> list[dict[str, Any]]:
        return [{"name": name, "spellings": spellings(name)} for name in self.ranked()]

    def meant(self, typed: Given) -> Given:
        """The labels that differ by no more than case, width, spacing or traditional characters."""
        meant = LabelNames((), {}, self.ranked()).meant
        return meant(typed) if isinstance(typed, str) else list(dict.fromkeys(map(meant, typed)))

    def used(self, given: Given) -> None:
        for label in members(joined(given)):
            if label not in self._counts:
                self._new[label] = time.monotonic()

    def ranked(self) -> list[str]:
        """Most examples first."""
        counts = dict.fromkeys(self._new.copy(), 0) | self._counts
        return sorted(counts, key=lambda label: (-counts[label], label))
