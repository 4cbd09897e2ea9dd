"""`streamclf reclassify` on a short topic and a long one: seconds from start to exit, and peak memory.

In a new installation the first figure includes compiling the kernels, so run it twice.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time

import psutil

import streamclf
from benchmarks import corpora
from benchmarks.stream import fill, values
from tests.support.kafka import Kafka
from tests.support.topics import Topics

CORPUS = "thucnews_titles"


def timed(*arguments):
    command = [sys.executable, "-m", "streamclf", "reclassify", "--since=1d", "--json", *arguments]
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        watched, peak = psutil.Process(child.pid), 0
        while child.poll() is None:
            peak = max(peak, watched.memory_info().rss)
            time.sleep(0.02)
        return json.load(child.stdout), time.monotonic() - started, peak / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, nargs="+", default=[1000, 200_000, 2_000_000])
    args = parser.parse_args()
    texts, labels = corpora.load(CORPUS, "train")
    older, newer = streamclf.train(texts[::2], labels[::2]), streamclf.train(texts, labels)
    print("| Documents | Option | Sent | Seconds | Peak MB |\n|--:|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, Kafka(folder) as kafka:
        for count in args.documents:
            prefix = f"past-{count}"
            fill(Topics(kafka.address), f"{prefix}.documents", values("plain", CORPUS, None), None, count)
            with streamclf.Client(kafka.address, prefix=prefix) as client:
                client.topology.connect()
                for model, options in [(older, []), (newer, ["--changed-only"])]:
                    client.models.publish(model)
                    done, seconds, megabytes = timed(
                        f"--brokers={kafka.address}", f"--prefix={prefix}", *options
                    )
                    if done["documents"] != count or done["unreadable"]:
                        sys.exit(f"it should have read {count} documents: {done}")
                    row = f"{count:,} | {' '.join(options)} | {done['sent']:,}"
                    print(f"| {row} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
