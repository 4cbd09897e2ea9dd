"""How well answers match the true labels."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean
from typing import TYPE_CHECKING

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
    """`dataclasses.asdict` makes it JSON. No answer counts against recall and accuracy, not precision."""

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


def _scores(right: int, answered: int, support: int) -> Scores:
    return Scores(
        right / max(answered, 1), right / max(support, 1), 2 * right / (answered + support), support
    )


def _summarise(pairs: Counter[tuple[str, str | None]]) -> Evaluation:
    if not pairs:
        raise CorpusError("there are no examples to evaluate")
    support, answered = Counter[str](), Counter[str]()
    for (true, predicted), count in pairs.items():
        support[true] += count
        if predicted is not None:
            answered[predicted] += count
    classes = {
        name: _scores(pairs[name, name], answered[name], support[name]) for name in sorted(support | answered)
    }
    micro = _scores(sum(pairs[name, name] for name in classes), answered.total(), support.total())
    each = classes.values()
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
    return Evaluation(micro.support, micro.recall, micro, macro, classes, confusions)


def _unflagged(right: int, answers: int) -> Unflagged:
    return Unflagged(answers, right / answers if answers else None)


def score(true_labels: Iterable[str], predicted_labels: Iterable[str | None]) -> Evaluation:
    """Macro figures are means over the labels that are true or predicted at least once."""
    return _summarise(Counter(zip(true_labels, predicted_labels, strict=True)))


def score_flagged(
    true_labels: Iterable[str], answers: Iterable[tuple[str | None, bool]]
) -> FlaggedEvaluation:
    """An answer is a label, and whether it is flagged for review."""
    pairs, sure, right = Counter[tuple[str, str | None]](), Counter[str](), Counter[str]()
    for (true, (predicted, review)), count in Counter(zip(true_labels, answers, strict=True)).items():
        pairs[true, predicted] += count
        if predicted is not None and not review:
            sure[predicted] += count
            right[predicted] += count * (true == predicted)
    result = _summarise(pairs)
    return FlaggedEvaluation(
        **vars(result),
        unflagged={name: _unflagged(right[name], sure[name]) for name in result.classes},
        all_unflagged=_unflagged(right.total(), sure.total()),
    )


def weak_labels(evaluation: Evaluation) -> dict[str, Scores]:
    """The labels whose recall or precision is far under the accuracy, which hides them. Weakest first."""
    least = {name: min(s.recall, s.precision) for name, s in evaluation.classes.items() if s.support}
    weak = (name for name in least if least[name] < WEAK * evaluation.accuracy)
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
    labels: Iterable[str],
    *,
    progress: Callable[[float, float | None], None] | None = None,
) -> FlaggedEvaluation:
    """Score the model's own answers: its memory of training texts is not asked."""
    trained_on = 0

    def answers() -> Iterator[tuple[str | None, bool]]:
        nonlocal trained_on
        remaining, done = iter(texts), 0
        while batch := list(islice(remaining, _BATCH)):
            trained_on += int(model.knows(batch).sum())
            out = model.classify(batch, memory=False)
            yield from zip(out.labels, out.review.tolist(), strict=True)
            done += len(batch)
            if progress:
                progress(done, None)

    result = score_flagged(labels, answers())
    return replace(result, trained_on=trained_on)
