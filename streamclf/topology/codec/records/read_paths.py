"""Which of a record's values are read, followed down its schema. A record has no bytes type in JSON, and
some values are slow to spell, so how a value is written depends on what it is wanted for.
"""

from collections.abc import Iterable
from dataclasses import dataclass

_TEXT, _WHOLE = ".text", ".whole"  # a path's last step, which no field can be named


@dataclass(frozen=True)
class ReadPaths:
    """The rest of each path that leads through one place in a record."""

    paths: frozenset[tuple[str, ...]] = frozenset([(_WHOLE,)])

    @staticmethod
    def of(texts: Iterable[str], others: Iterable[str] | None) -> "ReadPaths":
        """With no `others` named, all values are read."""
        whole = [(_WHOLE,)] if others is None else [(*path.split("."), _WHOLE) for path in others]
        return ReadPaths(frozenset([*whole, *((*path.split("."), _TEXT) for path in texts)]))

    @property
    def as_text(self) -> bool:
        return (_TEXT,) in self.paths

    def __bool__(self) -> bool:
        return bool(self.paths)

    def field(self, name: str) -> "ReadPaths":
        return self._inside(path[1:] for path in self.paths if path[0] == name)

    def item(self) -> "ReadPaths":
        """Of a list, where a path may pick one by its number or go on in all."""
        return self._inside([*self.paths, *(path[1:] for path in self.paths if path[0].isdecimal())])

    def entry(self) -> "ReadPaths":
        """Of a map, where any key may come, with dots too."""
        return self._inside(path[cut:] for path in self.paths for cut in range(1, len(path)))

    def _inside(self, paths: Iterable[tuple[str, ...]]) -> "ReadPaths":
        return ReadPaths(frozenset(paths) | self.paths & {(_WHOLE,)})


EVERYTHING = ReadPaths()
