"""Finding the label that a person meant."""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

from streamclf.corpus.label_names import label_key, loose_levels, visible
from streamclf.corpus.label_sets import LEVELS, count_labels, joined, members, parent_of
from streamclf.topology.messages import Relabel


@cache
def _folds() -> dict[int, str]:
    from streamclf.text.folding import current_folding

    return current_folding().translation()


@lru_cache(4096)
def plain(label: str) -> str:
    """The same for spellings that differ only in case, width, spacing or traditional characters."""
    return label_key(label).translate(_folds())


def renames_after(command: Relabel, renames: Mapping[str, str]) -> dict[str, str]:
    """Each former name's present one. Dropping a former name frees it."""
    if command.to is None:
        return {old: new for old, new in renames.items() if not {old, new} & set(command.labels)}
    moved = {old: command.to if new in command.labels else new for old, new in renames.items()}
    moved |= dict.fromkeys(command.labels, command.to)
    return {old: new for old, new in moved.items() if old != command.to}


class LabelNames:
    """Labels that are in use stay as they are, and any other spelling joins the commonest one like it."""

    def __init__(self, used: Iterable[str], renames: Mapping[str, str], of_model: Iterable[str] = ()) -> None:
        counts = count_labels(used)
        self._exact = (
            {label: label for label in of_model} | dict(renames) | {label: label for label in counts}
        )
        self._ranked = [*sorted(counts, key=lambda label: (-counts[label], label)), *renames, *self._exact]
        self._alike: dict[str, str] | None = None

    def meant(self, answer: str) -> str:
        """Empty if one of its labels has nothing that can be seen. A new label is remembered."""
        labels = list(map(self._meant, members(answer)))
        return joined(labels) if all(labels) else ""

    def _meant(self, label: str) -> str:
        if label not in self._exact:
            if self._alike is None:
                self._alike = {plain(name): self._exact[name] for name in reversed(self._ranked)}
            self._exact[label] = self._alike.setdefault(plain(label), self._levelled(visible(label)))
        return self._exact[label]

    def _levelled(self, label: str) -> str:
        """A new child of a known parent is written as its siblings are, however it was typed."""
        parent, mark, child = label.partition(LEVELS)
        if levels := (parent, child) if mark else loose_levels(label):
            parents = {plain(known): known for known in filter(None, map(parent_of, self._exact.values()))}
            for name in (levels[0], self._exact.get(levels[0], "")):  # the second, if it was renamed
                if known := parents.get(plain(name)):
                    return known + LEVELS + levels[1]
        return label
