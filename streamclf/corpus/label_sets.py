"""A text's labels as one string, and a label's parent.

An *answer* is a label, or any other number of labels joined. So whatever only stores and compares answers,
as the training set and the gate do, needs to know nothing about sets. An answer reads as "a + b", and holds
an invisible character that no label has.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import msgspec

MOST_OF_A_TEXT = 50
LEVELS = " > "
_MARK = "\u2060"
_JOINT = f" +{_MARK} "
NO_LABELS = f"(no {_MARK}label)"
WITHDRAWN = f"(with{_MARK}drawn)"
"""In place of an answer, in feedback that asks to delete its example."""

Given = str | Sequence[str]
"""A label, or a list of them, as users give it."""


class Parent(msgspec.Struct, frozen=True, gc=False):
    """The likeliest parent of labels. Its confidence is the sum of its children's."""

    label: str
    confidence: float
    review: bool


def joined(labels: str | Iterable[str]) -> str:
    if isinstance(labels, str):
        return labels
    return _JOINT.join(distinct) if (distinct := sorted(set(labels))) else NO_LABELS


def is_set(answer: str) -> bool:
    return answer == NO_LABELS or _JOINT in answer


@lru_cache(1 << 14)
def members(answer: str | None) -> tuple[str, ...]:
    return () if answer is None or answer in (NO_LABELS, WITHDRAWN) else tuple(answer.split(_JOINT))


def count_labels(answers: Iterable[str | None]) -> Counter[str]:
    found = Counter[str]()
    for answer, count in Counter(answers).items():
        found.update(dict.fromkeys(members(answer), count))
    return found


def as_given(answer: str) -> Given:
    return list(members(answer)) if is_set(answer) else answer


def all_as_given(answers: Sequence[str]) -> list[Given]:
    """All lists, if any is not one label."""
    return [list(members(answer)) for answer in answers] if any(map(is_set, set(answers))) else [*answers]


def parent_of(label: str) -> str | None:
    parent, _, child = label.partition(LEVELS)
    return parent.strip() or None if child else None


def with_parents(labels: Iterable[str]) -> list[str]:
    labels = list(labels)
    return list(dict.fromkeys([*labels, *filter(None, map(parent_of, labels))]))
