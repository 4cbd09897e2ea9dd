"""A result's fields, and the one builder of results, for Kafka and the command line alike."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import repeat
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta

from streamclf.corpus.label_sets import Parent, is_set, joined, members, parent_of
from streamclf.corpus.rules import RuleMatch
from streamclf.model.routes import routes_of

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
    label: Annotated[str | None, Meta(description="The best label, or null where there is none.")]
    confidence: float
    review: Annotated[bool, Meta(description="Whether the answer is too uncertain to act on.")]
    scores: Annotated[dict[str, float], Meta(description="The top three labels, and any others given.")]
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
    labels: Annotated[list[str] | None, Meta(description="From a multi-label model, best first.")] = None
    parent: Annotated[Parent | None, Meta(description="Where labels have parents.")] = None
    explanation: Annotated[list[dict[str, Any]] | None, Meta(description="From classify --explain.")] = None
    columns: Annotated[dict[str, Any] | None, Meta(description="From classify --keep-columns.")] = None
    text: Annotated[str | None, Meta(description="Only with the setting include_text.")] = None

    @property
    def answer(self) -> str | None:
        """Its labels as one string, to compare."""
        return self.label if self.labels is None or (self.review and not self.scores) else joined(self.labels)

    def routes(self) -> list[str]:
        """The labels and parents on whose topics it belongs."""
        return routes_of(members(self.answer), self.review, self.parent)


class Review(Result, kw_only=True):
    """A result that a person should look at."""

    excerpt: str
    sampled: Annotated[bool, Meta(description="Drawn at random, to measure live accuracy.")]


# A document's meta may hold a number such as 1e400, which msgspec's own floats refuse.
_decode_result = msgspec.json.Decoder(Result, float_hook=float).decode
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
read_review = msgspec.json.Decoder(Review, float_hook=float).decode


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
    names, version, nothing = answers.names, model.version, repeat(None, len(answers))
    for (name, source, meta), label, top, chances, reason, human, rule, labels, parent in zip(
        documents,
        answers.labels,
        answers.top.tolist(),
        answers.top_scores.astype(float).round(DECIMALS).tolist(),
        answers.review_reason,
        answers.human.tolist(),
        answers.rule,
        answers.all_labels if answers.multi_label else nothing,
        answers.parents,
        strict=True,
    ):
        if len(top) == 3 and top[2] >= 0:
            scores = {names[top[0]]: chances[0], names[top[1]]: chances[1], names[top[2]]: chances[2]}
        else:
            scores = {names[index]: chance for index, chance in zip(top, chances, strict=True) if index >= 0}
        by: By = "human" if human else "rule" if rule else "model"
        confidence = 0.0 if label is None else chances[0]
        result = Result(
            name, label, confidence, bool(reason), scores, by, version, source, meta, 0, reason, rule, labels
        )
        if parent:
            result.parent = Parent(parent.label, round(parent.confidence, DECIMALS), parent.review)
        yield result


def human_result(name: str, answer: str, model: "Model | None", source: str, revision: int) -> Result:
    labels = list(members(answer))
    best, scores, version = (
        next(iter(labels), None),
        dict.fromkeys(labels, 1.0),
        model.version if model else None,
    )
    result = Result(name, best, float(bool(best)), False, scores, "human", version, source, None, revision)
    if is_set(answer) or (model and model.multi_label):
        result.labels = labels
    if parent := best and parent_of(best):
        result.parent = Parent(parent, 1.0, False)
    return result
