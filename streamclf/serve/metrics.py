"""The server's Prometheus metrics. Their names are its own, so that they add nothing to the workers' sums."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from streamclf.model.predictions import Predictions


class ServerMetrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.ready = Gauge("streamclf_ready", "1 while there is a model to answer with.", registry=registry)
        self.model = Gauge(
            "streamclf_serve_model_info",
            "What the server answers with.",
            ["version", "rules"],
            registry=registry,
        )
        self.waiting_files = Gauge("streamclf_serve_waiting_files", "Files not yet read.", registry=registry)
        results = Counter(
            "streamclf_serve_results",
            "Documents classified; no answer is the empty label.",
            ["label"],
            registry=registry,
        )
        seconds = Histogram(
            "streamclf_serve_request_duration_seconds",
            "Time to answer a request to classify.",
            ["status"],
            buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10),
            registry=registry,
        )
        self._results, self._seconds = cache(results.labels), cache(seconds.labels)

    def answered(self, status: int, seconds: float) -> None:
        self._seconds(status).observe(seconds)

    def classified(self, answers: Predictions) -> None:
        counts = answers.tally()
        for label in counts.nonzero()[0].tolist():
            self._results(answers.names[label - 1] if label else "").inc(int(counts[label]))
