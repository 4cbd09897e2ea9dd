"""One worker against two, draining one backlog on Apache Kafka. No process is held to a core.

Each run is timed from when every worker is reading until 70% of the backlog has results.
"""

import argparse
import itertools
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

import streamclf
from benchmarks.contenders import PARTITIONS, trained
from benchmarks.stream import BACKLOGS, TIMED, backlog
from tests.support.kafka import Kafka
from tests.support.process import Service
from tests.support.topics import Topics, until

COLUMNS = ("Corpus", "Workers", "A second", "Workers' CPU µs", "The broker's CPU µs", "Result bytes")


def measure(count, corpus, size, topics, prefix, folder, broker):
    settings = {"prefix": prefix, "documents_topic": backlog(topics, corpus, size)}
    settings["brokers"], results = topics.config["bootstrap.servers"], f"{prefix}.results"
    with ExitStack() as running, streamclf.Client(**settings) as client:
        client.topology.connect()
        workers = [
            running.enter_context(Service("worker", folder / f"{prefix}-{number}.log", **settings))
            for number in range(count)
        ]
        # Workers join once there is a model, so none has a long start on the others.
        until(lambda: all("waiting for a model" in each.said() for each in workers), "the workers")
        client.models.publish(trained(corpus))
        until(lambda: all(each.metric("streamclf_results_total") for each in workers), "results")

        def sample():
            done = sum(topics.ends(results, range(PARTITIONS)).values())
            cpu = sum(each.cpu_seconds() for each in workers)
            return done, time.monotonic(), cpu, sum(broker.cpu_times()[:2])

        first = sample()
        if first[0] > size / 2:
            sys.exit("half of the backlog was gone before every worker was reading; raise --scale")
        last = until(lambda: (now := sample())[0] >= TIMED[1] * size and now, "the backlog")
    sizes = [len(message) for message in itertools.islice(topics.read(results), 10_000)]
    topics.delete(name for name in topics.names() if name.startswith(f"{prefix}."))
    done, seconds, cpu, brokers = (after - before for before, after in zip(first, last, strict=True))
    return done / seconds, cpu / done * 1e6, brokers / done * 1e6, statistics.fmean(sizes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", nargs="+", choices=BACKLOGS, default=["thucnews_titles", "zh10"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=float, default=2, help="multiplies every backlog")
    args = parser.parse_args()
    prefixes = (f"run{number}" for number in itertools.count())
    print(f"| {' | '.join(COLUMNS)} |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, Kafka(folder) as kafka:
        topics, broker = Topics(kafka.address), psutil.Process(kafka.processes[0].pid)
        for corpus in args.corpus:
            runs, size = {1: [], 2: []}, round(BACKLOGS[corpus] * args.scale)
            for _, count in itertools.product(range(args.repeats), runs):
                runs[count].append(measure(count, corpus, size, topics, next(prefixes), Path(folder), broker))
            for count, each in runs.items():
                rate, ours, brokers, length = map(statistics.median, zip(*each, strict=True))
                print(
                    f"| {corpus} | {count} | {rate:,.0f} | {ours:.1f} | {brokers:.1f} | {length:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
