"""Time from producing a document to reading its result, at a steady rate, on Apache Kafka."""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.contenders import CONTENDERS, PARTITIONS, running
from benchmarks.jobs import documents
from benchmarks.stream import BACKLOGS
from tests.support.kafka import Kafka
from tests.support.topics import Topics, until

WARM_UP_SECONDS = 5
PERCENTILES = (50, 90, 99, 99.9, 100)


def send(producer, topic, document, rate, count):
    """Returns when each was due, so that a sender that falls behind hides no delay."""
    due = time.perf_counter() + np.arange(count) / rate
    for number, moment in enumerate(due.tolist()):
        time.sleep(max(0, moment - time.perf_counter()))
        producer.produce(topic, document(number), b"%d" % number)
        producer.poll(0)
    producer.flush()
    return due


def measure(name, corpus, rate, seconds, topics, folder):
    prefix = f"{name}-{corpus}".replace("_", "-")
    topic, results, document = f"{prefix}.documents", f"{prefix}.results", documents(corpus)
    topics.create(topic, PARTITIONS)
    producer = topics.producer({"linger.ms": 5})  # the default of librdkafka and of the Java client
    with running(name, corpus, topics, topic, prefix, folder) as process:
        producer.produce(topic, document(-1), b"-1")
        until(lambda: process.check_alive() or topics.count(results), f"{name} to start")
        consumer = topics.consumer(results, {"fetch.wait.max.ms": 100})
        arrived = np.full(round(rate * (WARM_UP_SECONDS + seconds)), np.nan)
        cpu, waiting = process.cpu_seconds(), len(arrived)
        sender = ThreadPoolExecutor(1).submit(send, producer, topic, document, rate, len(arrived))
        while waiting:
            message = consumer.poll(30)
            if message is None:
                sys.exit(f"{waiting:,} documents have no result:\n{process.said()[-3000:]}")
            number = int(message.key())
            if number >= 0 and np.isnan(arrived[number]):
                arrived[number], waiting = time.perf_counter(), waiting - 1
        load = (process.cpu_seconds() - cpu) / (WARM_UP_SECONDS + seconds)
        consumer.close()
    delays = (arrived - sender.result())[rate * WARM_UP_SECONDS :]
    return np.percentile(delays * 1000, PERCENTILES), load


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=["streamclf"])
    parser.add_argument("--corpus", nargs="+", choices=BACKLOGS, default=list(BACKLOGS))
    parser.add_argument("--rate", type=int, default=1000, help="documents a second")
    parser.add_argument("--seconds", type=int, default=30, help="timed, after the warm-up")
    args = parser.parse_args()

    print(f"| {args.rate:,} documents a second | Corpus | p50 ms | p90 | p99 | p99.9 | Longest | Of a core |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, Kafka(folder) as kafka:
        topics = Topics(kafka.address)
        for corpus in args.corpus:
            for name in args.contenders:
                delays, load = measure(name, corpus, args.rate, args.seconds, topics, Path(folder))
                cells = " | ".join(f"{delay:.1f}" for delay in delays)
                print(f"| {CONTENDERS[name].title} | {corpus} | {cells} | {load:.0%} |", flush=True)


if __name__ == "__main__":
    main()
