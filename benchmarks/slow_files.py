"""How soon a text is answered with nothing before it, and behind 100 scans in its partition."""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from streamclf import Client
from tests.support import samples
from tests.support.kafka import Kafka
from tests.support.news import news_model
from tests.support.process import Service
from tests.support.topics import Topics

TEXT = "球队赢得联赛冠军"
PAGE = "\n".join([TEXT * 3] * 20)


class Probe:
    def __init__(self, topics, settings):
        self._topic = settings.documents_topic
        self._producer = topics.producer({"linger.ms": 0, "message.max.bytes": 10**8})
        self._results = topics.consumer(settings.results_topic, {"fetch.wait.max.ms": 10})
        self._sent = 0

    def send(self, values):
        for value in values:
            self._producer.produce(self._topic, value)
        self._producer.flush()

    def milliseconds(self, value):
        """From sending it to reading its result."""
        self._sent += 1
        key, started = b"probe-%d" % self._sent, time.perf_counter()
        self._producer.produce(self._topic, value, key)
        while (result := self._results.poll(120)).key() != key:
            assert not result.error(), result.error()
        return 1000 * (time.perf_counter() - started)

    def row(self, name, value, count):
        times = []
        for _ in range(count):
            times.append(self.milliseconds(value))
            time.sleep(0.02)
        slowest = statistics.quantiles(times, n=100, method="inclusive")[-1]
        print(f"| {name} | {times[0]:.0f} | {statistics.median(times):.1f} | {slowest:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=100)
    parser.add_argument("--probes", type=int, default=300)
    args = parser.parse_args()
    text, word, scan = json.dumps({"text": TEXT}).encode(), samples.docx(TEXT), samples.scan(PAGE)

    with tempfile.TemporaryDirectory() as folder, Kafka(folder) as kafka:
        settings = {"brokers": kafka.address, "partitions": 1}
        with Client(**settings) as client, Service("worker", Path(folder, "log"), **settings) as worker:
            client.topology.connect()
            client.models.publish(news_model())
            probe = Probe(Topics(kafka.address), client.settings)
            for value in [word, *[text] * 500]:
                probe.milliseconds(value)

            print("| Milliseconds to the result | First | Median | 99th percentile |\n|---|--:|--:|--:|")
            probe.row("Text alone", text, args.probes)
            probe.row("A Word file alone", word, args.probes // 3)
            probe.send([scan] * args.scans)
            probe.row(f"Text behind {args.scans} scans", text, args.probes)
            probe.row(f"A Word file behind {args.scans} scans", word, args.probes // 3)
            waiting = worker.metric("streamclf_waiting_files")
            print(
                f"\nEach scan has {len(scan) / 1000:.0f} kB, and {waiting:.0f} still wait. "
                f"The worker and its parsers hold {worker.megabytes():.0f} MB."
            )


if __name__ == "__main__":
    main()
