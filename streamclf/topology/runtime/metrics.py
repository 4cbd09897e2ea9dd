"""A service's Prometheus metrics. Counters move once a batch, not once a message."""

from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from streamclf.errors import Reason
from streamclf.topology.registry import Verdict


class Metrics:
    def __init__(self, role: str) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.ready = self._gauge("ready", "1 while the broker is reachable and the service can do its work.")
        self.lag = self._gauge("consumer_lag_messages", "What the group has yet to commit.", "role").labels(
            role
        )
        self.failures = self._counter(
            "failures", "Times that uncommitted work was dropped, to be done again."
        )
        self.offset_resets = self._counter("offset_resets", "Times that retention overtook the group.")
        self.deleted = self._counter(
            "deleted_unread_messages", "Messages that Kafka deleted before they were read."
        )
        self.tombstones = self._counter("tombstones", "Messages without a value, which are passed over.")
        self.dead_letters = self._counter("dead_letters", "Messages refused.", "reason")
        self.batch_seconds = self._histogram(
            "batch", "Time to handle a batch.", 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10
        )

        self.results = self._counter("results", "Labels given; no answer is the empty label.", "label")
        self.classified = self._counter("classified_documents", "Documents, however many labels each got.")
        self.uncertain = self._counter("uncertain_results", "Results flagged for review.")
        self.unrouted = self._counter(
            "unrouted_results", "Confident results whose label's topic could not be made."
        )
        self.waiting_files = self._gauge("waiting_files", "Files and scans that wait to be read.")
        self.model = self._gauge("model_info", "The model that the worker answers with.", "version")
        self.model_failures = self._counter("model_load_failures", "Live models that could not be loaded.")

        self.feedback = self._counter("feedback_messages", "Messages read from the feedback topic.")
        self.examples = self._gauge("examples", "Examples in the training set.")
        self.set_aside = self._gauge("set_aside_feedback", "Labels that the gate set aside.")
        self.waiting = self._gauge("waiting_feedback", "Feedback that waits for its document's result.")
        self.live_accuracy = self._gauge("live_accuracy_ratio", "Accuracy on the labelled random sample.")
        self.unfamiliar = self._gauge(
            "unfamiliar_ratio", "The share of the pool's newest quarter whose subject no label covers."
        )
        self.unfamiliar_rising = self._gauge(
            "unfamiliar_rising", "1 while that share is clearly above the rest of the pool's."
        )
        self.candidates = self._counter(
            "candidate_models", "Models trained, by the gate's verdict.", "verdict"
        )
        self.training_seconds = self._histogram(
            "training", "Time to train and judge a model.", 1, 5, 30, 120, 600
        )

        self.live_accuracy.set(float("nan"))
        # An alert on `increase` misses the first event of a series that did not exist before.
        for reason in get_args(Reason):
            self.dead_letters.labels(reason)
        for verdict in set(get_args(Verdict)) - {"published"}:
            self.candidates.labels(verdict)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"streamclf_{name}", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"streamclf_{name}", meaning, labels, registry=self.registry)

    def _histogram(self, name: str, meaning: str, *buckets: float) -> Histogram:
        return Histogram(
            f"streamclf_{name}_duration_seconds", meaning, buckets=buckets, registry=self.registry
        )


def totals(counter: Counter) -> dict[str, int]:
    """A counter's values above zero, by the value of its one label, or under "" if it has none."""
    return {
        next(iter(sample.labels.values()), ""): int(sample.value)
        for family in counter.collect()
        for sample in family.samples
        if sample.name.endswith("_total") and sample.value
    }
