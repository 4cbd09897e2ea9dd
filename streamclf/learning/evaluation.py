"""How well answers match the true labels."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean
from typing import TYPE_CHECKING

from streamclf.corpus.label_sets import Given, joined, members, parent_of
from streamclf.errors import CorpusError

if TYPE_CHECKING:
    from streamclf.model import Model

_BATCH = 1000
WEAK = 0.75  # of the accuracy


@dataclass(frozen=True)
class Scores:
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class Confusion:
    true: str
    predicted: str | None
    count: int


@dataclass(frozen=True)
class Unflagged:
    """The answers that are not flagged for review, and the share of them that is right."""

    answers: int
    precision: float | None


@dataclass(frozen=True)
class Evaluation:
    """`dataclasses.asdict` makes it JSON. No answer counts against recall and accuracy, not precision.

    Where texts have sets of labels, `accuracy` is the share of sets that are exactly right.
    """

    examples: int
    accuracy: float
    micro: Scores
    macro: Scores
    classes: dict[str, Scores]
    confusions: list[Confusion]
    trained_on: int = 0  # how many of the texts were training examples, where `evaluate` could tell


@dataclass(frozen=True, kw_only=True)
class FlaggedEvaluation(Evaluation):
    """Of answers whose review flags are known."""

    unflagged: dict[str, Unflagged]
    """By the label answered."""
    all_unflagged: Unflagged
    parents: "FlaggedEvaluation | None" = None
    """Of the upper level, where labels have parents. A label that has none stands for itself."""


def _scores(right: int, answered: int, support: int) -> Scores:
    return Scores(
        right / max(answered, 1), right / max(support, 1), 2 * right / max(answered + support, 1), support
    )


def _summarise(pairs: Counter[tuple[str, str | None]]) -> Evaluation:
    if not pairs:
        raise CorpusError("there are no examples to evaluate")
    support, answered, right = Counter[str](), Counter[str](), Counter[str]()
    for (true, predicted), count in pairs.items():
        for label in members(true):
            support[label] += count
        for label in members(predicted):
            answered[label] += count
            right[label] += count * (label in members(true))
    classes = {
        name: _scores(right[name], answered[name], support[name]) for name in sorted(support | answered)
    }
    micro = _scores(right.total(), answered.total(), support.total())
    each = classes.values() or [micro]
    macro = Scores(
        fmean(s.precision for s in each),
        fmean(s.recall for s in each),
        fmean(s.f1 for s in each),
        micro.support,
    )
    confusions = [
        Confusion(true, predicted, count) for (true, predicted), count in pairs.items() if true != predicted
    ]
    confusions.sort(key=lambda confusion: (-confusion.count, confusion.true, confusion.predicted or ""))
    exact = sum(count for (true, predicted), count in pairs.items() if true == predicted)
    return Evaluation(pairs.total(), exact / pairs.total(), micro, macro, classes, confusions)


def _unflagged(right: int, answers: int) -> Unflagged:
    return Unflagged(answers, right / answers if answers else None)


def score(true_labels: Iterable[Given], predicted_labels: Iterable[Given | None]) -> Evaluation:
    """Macro figures are means over the labels that are true or predicted at least once."""
    answers = (None if labels is None else joined(labels) for labels in predicted_labels)
    return _summarise(Counter(zip(map(joined, true_labels), answers, strict=True)))


def score_flagged(counts: Counter[tuple[str, str | None, bool]]) -> FlaggedEvaluation:
    """Of how often each true answer got each answer, flagged for review or not."""
    pairs, sure, right = Counter[tuple[str, str | None]](), Counter[str | None](), Counter[str | None]()
    for (true, predicted, review), count in counts.items():
        pairs[true, predicted] += count
        if predicted is not None and not review:
            for label in (None, *members(predicted)):  # None counts them all
                sure[label] += count
                right[label] += count * (label in members(true) if label else true == predicted)
    result = _summarise(pairs)
    return FlaggedEvaluation(
        **vars(result),
        unflagged={name: _unflagged(right[name], sure[name]) for name in result.classes},
        all_unflagged=_unflagged(right[None], sure[None]),
    )


def _upper(answer: str) -> str:
    return joined(parent_of(label) or label for label in members(answer))


def weak_labels(evaluation: Evaluation) -> dict[str, Scores]:
    """The labels whose recall or precision is far under the accuracy, which hides them. Weakest first."""
    least = {name: min(s.recall, s.precision) for name, s in evaluation.classes.items() if s.support}
    weak = (name for name in least if least[name] < WEAK * evaluation.micro.recall)
    return {name: evaluation.classes[name] for name in sorted(weak, key=least.__getitem__)}


def describe_weak_labels(weak: dict[str, Scores], shown: int = 5) -> str:
    named = [
        f"{name} (recall {s.recall:.0%}, precision {s.precision:.0%}, {s.support:,} examples)"
        for name, s in islice(weak.items(), shown)
    ]
    return ", ".join(named) + (f" and {len(weak) - shown:,} more" if len(weak) > shown else "")


def evaluate(
    model: "Model",
    texts: Iterable[str],
    labels: Iterable[Given],
    *,
    progress: Callable[[float, float | None], None] | None = None,
) -> FlaggedEvaluation:
    """Score the model's own answers: its memory of training texts is not asked."""
    counts, upper, named = (Counter[tuple[str, str | None, bool]]() for _ in range(3))
    remaining, trained_on, levels = zip(texts, labels, strict=True), 0, any(map(parent_of, model.labels))
    while batch := list(islice(remaining, _BATCH)):
        some, true = [text for text, _ in batch], [joined(given) for _, given in batch]
        trained_on += int(model.knows(some).sum())
        out = model.classify(some, memory=False)
        counts.update(answers := list(zip(true, out.answers, out.review.tolist(), strict=True)))
        for (right, answer, review), parent in zip(answers, out.parents if levels else (), strict=False):
            wanted, given = _upper(right), answer and _upper(answer)
            own, doubted = (parent.label, parent.review) if parent else (given, review)
            upper[wanted, given if model.multi_label else own, doubted] += 1
            # The parent that a result names is right if it is any of the true ones.
            named[own if own and own in members(wanted) else wanted, own, doubted] += 1
        if progress:
            progress(counts.total(), None)
    parents = None
    if levels:
        sure = score_flagged(named)
        parents = score_flagged(upper)
        parents = replace(
            parents, unflagged=parents.unflagged | sure.unflagged, all_unflagged=sure.all_unflagged
        )
    return replace(score_flagged(counts), trained_on=trained_on, parents=parents)
