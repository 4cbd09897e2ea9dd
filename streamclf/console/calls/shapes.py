"""What the calls of several pages take and give."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field

from streamclf.corpus.label_sets import MOST_OF_A_TEXT, WITHDRAWN, members
from streamclf.kafka.source import SOURCE_PATTERN
from streamclf.topology.examples import Example, Opinion
from streamclf.topology.messages import Name

EXCERPT_CHARS = 300
PAGE_ROWS = 50

Json = dict[str, Any]
SourceName = Annotated[str, Field(pattern=SOURCE_PATTERN, max_length=300)]
Handle = Annotated[str, Field(min_length=1, max_length=64)]
Answer = Name | Annotated[list[Name], Field(max_length=MOST_OF_A_TEXT)]
_Row = TypeVar("_Row")


class Nothing(BaseModel):
    pass


class Paged(BaseModel):
    offset: int = Field(0, ge=0)


def page_of(rows: Sequence[_Row], asked: Paged, shown: Callable[[_Row], Json]) -> Json:
    """Where the list has shrunk to before the offset, its last page."""
    offset = min(asked.offset, max(len(rows) - 1, 0) // PAGE_ROWS * PAGE_ROWS)
    return {
        "rows": [shown(row) for row in rows[offset : offset + PAGE_ROWS]],
        "offset": offset,
        "step": PAGE_ROWS,
        "count": len(rows),
    }


def excerpt(text: str) -> str:
    return text[:EXCERPT_CHARS] + "…" * (len(text) > EXCERPT_CHARS)


def said(opinion: Opinion) -> Json:
    return {
        "annotator": opinion.annotator,
        "labels": None if opinion.label == WITHDRAWN else members(opinion.label),
        "time": opinion.time,
        "aside": opinion.aside is not None,
    }


def feedback_row(found: tuple[Example, Opinion]) -> Json:
    example, opinion = found
    others = [said(other) for other in example.opinions if other is not opinion]
    return said(opinion) | {"text": excerpt(example.text), "others": others}
