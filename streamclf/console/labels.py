"""The labels on offer, and finding the one that a person meant."""

import time
from collections.abc import Iterable
from typing import Any

from anyascii import anyascii

from streamclf.corpus.label_sets import Given, joined, members
from streamclf.topology.labels import LabelNames
from streamclf.topology.status import Status

# By then a running trainer lists a new label itself, unless it was undone.
_NEW_SECONDS = 20.0


class Labels:
    def __init__(self) -> None:
        self._counts: dict[str, int] = {}
        self._new: dict[str, float] = {}

    def update(self, status: Status, of_rules: Iterable[str] = ()) -> None:
        counts = dict.fromkeys([*(status.model.labels if status.model else ()), *of_rules], 0)
        if status.training:
            self._counts = counts | status.training.labels
            for label, made in list(self._new.items()):
                if time.monotonic() - made > _NEW_SECONDS:
                    del self._new[label]
        else:
            self._counts = counts | self._counts

    def listed(self) -> list[dict[str, Any]]:
        """Most examples first. `spelling` lets Latin keys find a label in any script: TiYu for 体育."""
        return [{"name": name, "spelling": anyascii(name)} for name in self._ranked()]

    def meant(self, typed: Given) -> Given:
        """The labels that differ by no more than case, width, spacing or traditional characters."""
        meant = LabelNames((), {}, self._ranked()).meant
        return meant(typed) if isinstance(typed, str) else list(dict.fromkeys(map(meant, typed)))

    def used(self, given: Given) -> None:
        for label in members(joined(given)):
            if label not in self._counts:
                self._new[label] = time.monotonic()

    def _ranked(self) -> list[str]:
        counts = dict.fromkeys(self._new.copy(), 0) | self._counts
        return sorted(counts, key=lambda label: (-counts[label], label))
