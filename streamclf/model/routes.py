"""Which label topics an answer belongs on."""

from collections.abc import Iterable

from streamclf.corpus.label_sets import Parent, with_parents


def routes_of(labels: Iterable[str], review: bool, parent: Parent | None) -> list[str]:
    """An answer beyond review goes to its labels and their parents, and a parent beyond review to itself."""
    sure = with_parents(() if review else labels)
    return list(dict.fromkeys(sure + ([parent.label] if parent and not parent.review else [])))
