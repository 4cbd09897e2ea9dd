"""What a thousand rules cost: in `Classifier.classify` alone, or with --worker in a worker on Apache Kafka.

The worker is timed as in benchmarks/stream.py, in turns with and without the rules.
"""

import argparse
import random
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import streamclf
from benchmarks import corpora, stream
from benchmarks.contenders import trained
from tests.support.kafka import Kafka
from tests.support.topics import Topics

CORPORA = ("thucnews_titles", "zh10", "banking77", "tncc_titles")
BATCH, TURNS = 2000, 15
# A Chinese character, a word, or a Tibetan syllable, with what follows it.
UNIT = re.compile(r"[一-鿿]|[A-Za-z]+ ?|[\u0f40-\u0fbc]+་?|.", re.DOTALL)


def thousand_rules(corpus):
    """Three phrases each, and for every fifth an `unless`, cut from training texts so that they do occur."""
    draw, (texts, labels) = random.Random(0), corpora.load(corpus, "train")

    def phrase():
        while True:
            units, size = UNIT.findall(draw.choice(texts)), draw.randint(3, 6)
            start = draw.randrange(len(units))
            chosen = units[start : start + size]
            if len(chosen) == size and all(unit[0].isalpha() for unit in chosen):
                return "".join(chosen)

    return [
        streamclf.Rule(draw.choice(labels), [phrase(), phrase(), phrase()], [phrase()] * (number % 5 == 0))
        for number in range(1000)
    ]


def microseconds(classifier, texts):
    started = time.process_time()
    for start in range(0, len(texts), BATCH):
        classifier.classify(texts[start : start + BATCH])
    return (time.process_time() - started) / len(texts) * 1e6


def in_process():
    print("| Corpus | Characters | Taken by rules | The model: µs | Rules add: µs |\n|---|--:|--:|--:|--:|")
    for corpus in CORPORA:
        texts, model = corpora.load(corpus, "test")[0], trained(corpus)
        ruled = streamclf.Classifier(model, thousand_rules(corpus))
        taken = statistics.mean(match is not None for match in ruled.classify(texts).rule)
        turns = [(microseconds(model, texts), microseconds(ruled, texts)) for _ in range(TURNS)]
        alone, added = statistics.median(a for a, _ in turns), statistics.median(b - a for a, b in turns)
        size = statistics.mean(map(len, texts))
        print(f"| {corpus} | {size:,.0f} | {taken:.0%} | {alone:.2f} | {added:.2f} |", flush=True)


def in_a_worker(names, repeats, scale):
    launcher = stream.own_core()
    print("| Corpus | A worker: CPU µs | With the rules | They cost |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, Kafka(folder) as kafka:
        topics = Topics(kafka.address)
        for corpus in names:
            count, turns = round(stream.BACKLOGS[corpus] * scale), []
            for turn, rules in enumerate([[], thousand_rules(corpus)] * repeats):
                with streamclf.Client(kafka.address, prefix=(prefix := f"{corpus}{turn}")) as client:
                    client.rules.set(rules)
                run = stream.measure("streamclf", corpus, count, topics, prefix, Path(folder), launcher)
                print(f"{corpus}, {len(rules)} rules: {run.microseconds:.2f} µs", file=sys.stderr)
                turns.append(run.microseconds)
            plain, ruled = statistics.median(turns[::2]), statistics.median(turns[1::2])
            print(f"| {corpus} | {plain:.1f} | {ruled:.1f} | {ruled / plain - 1:.0%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worker", nargs="*", choices=stream.BACKLOGS, metavar="CORPUS")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every backlog")
    args = parser.parse_args()
    if args.worker is None:
        in_process()
    else:
        in_a_worker(args.worker or stream.BACKLOGS, args.repeats, args.scale)
