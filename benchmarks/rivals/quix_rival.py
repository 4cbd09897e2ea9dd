"""Quix Streams. Its dataframe goes a message at a time, so a sink gathers batches for the classifier."""

from quixstreams import Application
from quixstreams.sinks import BaseSink

from benchmarks.rivals import job as jobs
from benchmarks.rivals.classifiers import load
from benchmarks.rivals.loop import results_producer


class Classify(BaseSink):
    def __init__(self, job):
        super().__init__()
        self.answer, self.enriching = jobs.answerer(job, load(job)), job.kind == "nested"
        self.producer = results_producer(job)
        self.results = job.results
        self.values, self.sources, self.kept = [], [], []

    def add(self, value, key, timestamp, headers, topic, partition, offset):
        self.values.append(value)
        self.sources.append(f"{topic}/{partition}/{offset}")
        if self.enriching:
            self.kept.append((key, headers))
        if len(self.values) == jobs.BATCH:
            self.publish()

    def publish(self):
        produce, results = self.producer.produce, self.results
        answers = self.answer(self.values, self.sources)
        if self.enriching:
            for (key, headers), value in zip(self.kept, answers, strict=True):
                produce(results, value, key, headers=headers)
        else:
            for key, value in answers:
                produce(results, value, key)
        self.producer.poll(0)
        self.values, self.sources, self.kept = [], [], []

    def flush(self):
        """Quix Streams calls this before each commit."""
        if self.values:
            self.publish()
        self.producer.flush()


def main(job):
    app = Application(
        job.brokers,
        consumer_group=job.group,
        auto_offset_reset="earliest",
        commit_interval=jobs.COMMIT_SECONDS,
        consumer_extra_config=job.consumer,
        loglevel="WARNING",
    )
    app.dataframe(app.topic(job.documents, value_deserializer="bytes")).sink(Classify(job))
    app.run()


if __name__ == "__main__":
    main(jobs.given())
