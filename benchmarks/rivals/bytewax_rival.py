"""Bytewax with its Kafka source and sink, in batches. It commits to its recovery store, not to a group."""

from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import bytewax.operators as op
from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.recovery import RecoveryConfig, init_db_dir
from bytewax.run import cli_main

from benchmarks.rivals import job as jobs
from benchmarks.rivals.classifiers import load


def main(job):
    answer = jobs.answerer(job, load(job))

    def classify(messages):
        sources = [f"{message.topic}/{message.partition}/{message.offset}" for message in messages]
        answers = answer([message.value for message in messages], sources)
        if job.kind == "nested":
            pairs = zip(messages, answers, strict=True)
            return [KafkaSinkMessage(message.key, value, headers=message.headers) for message, value in pairs]
        return [KafkaSinkMessage(key, value) for key, value in answers]

    flow = Dataflow("classify")
    brokers = job.brokers.split(",")
    source = KafkaSource(brokers, [job.documents], add_config=job.consumer, batch_size=jobs.BATCH)
    results = op.flat_map_batch("classify", op.input("documents", flow, source), classify)
    op.output("results", results, KafkaSink(brokers, job.results, add_config=job.producer))
    with TemporaryDirectory(dir=".") as store:
        init_db_dir(Path(store), 1)
        epoch = timedelta(seconds=jobs.COMMIT_SECONDS)
        cli_main(flow, epoch_interval=epoch, recovery_config=RecoveryConfig(Path(store)))


if __name__ == "__main__":
    main(jobs.given())
