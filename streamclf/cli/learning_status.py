"""What `status` says about the training set and the gate."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from streamclf.cli.output import counted
from streamclf.learning.evaluation import describe_weak_labels, weak_labels

if TYPE_CHECKING:
    from streamclf.topology.sampling import Estimate
    from streamclf.topology.status import Status


def learning_facts(status: "Status") -> Iterator[tuple[str, str]]:
    if (model := status.model) and model.judgement and model.judgement.threshold:
        yield "Threshold", f"based on {model.judgement.threshold}"
    if model and model.scores and (weak := weak_labels(model.scores)):
        yield "Weak labels", describe_weak_labels(weak)
    if training := status.training:
        if training.pool is not None:
            yield "Pool", f"{counted(training.pool, 'document')} from the stream"
        if model and model.judgement and model.judgement.guessed:
            yield "Pool", f"the model has learned from {model.judgement.guessed} of them, without labels"
        if (trend := training.unfamiliar) and round(trend.recent, 2):
            rising = f", rising from {trend.earlier:.0%}" if trend.rising else ""
            shown = f"{trend.recent:.0%} of recent documents fit no label{rising}"
            yield "New subjects", f"{shown}; `streamclf subjects` shows them"
        labels = len(training.labels) + training.unlisted_labels
        yield "Training set", f"{counted(training.examples, 'example')} of {counted(labels, 'label')}"
        yield "Live accuracy", _estimate(training.live_accuracy)
        if training.confident_accuracy:
            yield "Live accuracy", f"where not flagged for review: {_estimate(training.confident_accuracy)}"
        for group in training.set_aside:
            annotator = group.annotator or "no named annotator"
            yield "Set aside", f"{counted(group.count, 'label')} from {annotator}: {group.reason}"
        if training.set_aside:
            yield (
                "Set aside",
                "`streamclf feedback list` shows what would change; then `feedback accept` or `retract`",
            )


def _estimate(estimate: "Estimate | None") -> str:
    if estimate is None:
        return "unknown until the review topic's sampled documents are labelled"
    interval = f"95% interval {estimate.low:.1%} to {estimate.high:.1%}"
    return f"{estimate.value:.1%} ({interval}, {estimate.samples} sampled documents)"
