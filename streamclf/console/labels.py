"""The labels on offer, and finding the one that a person meant."""

import re
import time
from functools import cache, lru_cache
from typing import Any

from anyascii import anyascii

from streamclf.text.folding import current_folding
from streamclf.topology.status import Status

# By then a running trainer lists a new label itself, unless it was undone.
_NEW_SECONDS = 20.0
# White space and what cannot be seen, what joins two words, and what ends a Tibetan one.
_SLIGHT = re.compile(r"[\s\u00ad\u200b-\u200f\u2060\ufeff]+|(?<=[^\W\d])[_-](?=[^\W\d])|[\u0f0b-\u0f0d]+\s*$")


class Labels:
    def __init__(self) -> None:
        self._counts: dict[str, int] = {}
        self._new: dict[str, float] = {}

    def update(self, status: Status) -> None:
        counts = dict.fromkeys(status.model.labels if status.model else (), 0)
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

    def meant(self, typed: str) -> str:
        """The label that differs by no more than case, width, spacing or traditional characters."""
        known = self._ranked()
        if typed in known:
            return typed
        return next((label for label in known if _plain(label) == _plain(typed)), " ".join(typed.split()))

    def used(self, label: str) -> None:
        if label not in self._counts:
            self._new[label] = time.monotonic()

    def _ranked(self) -> list[str]:
        counts = dict.fromkeys(self._new.copy(), 0) | self._counts
        return sorted(counts, key=lambda label: (-counts[label], label))


@cache
def _folds() -> dict[int, str]:
    return current_folding().translation()


@lru_cache(4096)
def _plain(label: str) -> str:
    return _SLIGHT.sub("", label).translate(_folds())
