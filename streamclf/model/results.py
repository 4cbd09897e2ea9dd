"""A result's fields, and the one builder of results, for Kafka and the command line alike."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta

from streamclf.corpus.rules import RuleMatch

if TYPE_CHECKING:
    from streamclf.model import Model
    from streamclf.model.classifier import Classifier
    from streamclf.model.predictions import Predictions

DECIMALS = 4
UNREADABLE = (msgspec.MsgspecError, UnicodeDecodeError, RecursionError)
"""What reading a message that is no result raises."""


By = Literal["model", "human", "rule"]


class Result(msgspec.Struct, omit_defaults=True, gc=False):
    """A document's label, keyed by its id. A repeat has the same `source` and `revision`."""

    id: str
    label: Annotated[str | None, Meta(description="Null where the model knows nothing in the text.")]
    confidence: float
    review: Annotated[bool, Meta(description="Whether the answer is too uncertain to act on.")]
    scores: Annotated[dict[str, float], Meta(description="The top three labels, best first.")]
    by: By
    model: Annotated[str | None, Meta(description="The version that was live.")]
    source: Annotated[str, Meta(description="The document's message, as topic/partition/offset.")]
    meta: Any
    # A factory, so that 0 is written too. Results from before this field read as 0.
    revision: Annotated[int, Meta(description="Higher on each later answer to the same source.")] = (
        msgspec.field(default_factory=int)
    )
    review_reason: Annotated[
        Literal["uncertain", "unfamiliar"] | None,
        Meta(description="With review: unfamiliar if it is unlike anything taught."),
    ] = None
    rule: Annotated[RuleMatch | None, Meta(description="Only where a rule gave the label.")] = None
    explanation: Annotated[list[dict[str, Any]] | None, Meta(description="From classify --explain.")] = None
    columns: Annotated[dict[str, Any] | None, Meta(description="From classify --keep-columns.")] = None
    text: Annotated[str | None, Meta(description="Only with the setting include_text.")] = None


class Review(Result, kw_only=True):
    """A result that a person should look at."""

    excerpt: str
    sampled: Annotated[bool, Meta(description="Drawn at random, to measure live accuracy.")]


_decode_result = msgspec.json.Decoder(Result).decode
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
read_review = msgspec.json.Decoder(Review).decode


def may_be_enriched(value: bytes) -> bool:
    return value.endswith(b"}}")


def read_result(value: bytes) -> Result:
    """A result as it stands, or the one that the setting enrich added to a record as its last field."""
    if may_be_enriched(value):
        name, last = _decode_fields(value).popitem()
        # A result from before `revision` ends with its meta, which may be anything.
        if name != "meta":
            with suppress(msgspec.ValidationError):
                return _decode_result(last)
    return _decode_result(value)


def model_results(
    model: "Model | Classifier", answers: "Predictions", documents: Iterable[tuple[str, str, Any]]
) -> Iterator[Result]:
    """`documents` gives the id, source and meta for each answer."""
    names, version = answers.names, model.version
    for (name, source, meta), label, (a, b, c), (x, y, z), reason, human, rule in zip(
        documents,
        answers.labels,
        answers.top.tolist(),
        answers.top_scores.astype(float).round(DECIMALS).tolist(),
        answers.review_reason,
        answers.human.tolist(),
        answers.rule,
        strict=True,
    ):
        if c >= 0:
            scores = {names[a]: x, names[b]: y, names[c]: z}
        else:
            scores = {names[index]: score for index, score in ((a, x), (b, y)) if index >= 0}
        by: By = "human" if human else "rule" if rule else "model"
        yield Result(name, label, x, bool(reason), scores, by, version, source, meta, 0, reason, rule)


def human_result(name: str, label: str, version: str | None, source: str, meta: Any, revision: int) -> Result:
    return Result(name, label, 1.0, False, {label: 1.0}, "human", version, source, meta, revision)
