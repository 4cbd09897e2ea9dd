"""The learning loop on Apache Kafka, with real processes.

    python -m benchmarks.learning_loop [corrections] [large] [constant] [replay]

corrections: seconds from a correction to its model answering on both workers, with 10,000 examples
and a full pool.
large: the same with 200,000 synthetic titles in 90 classes, and one worker.
constant: models published, and the trainer's share of a core, under 100 labels a second.
replay: a corpus as a stream, with its public labels as the feedback, given in review order.
"""

import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import streamclf
from benchmarks.corpora import load
from benchmarks.scale import titles
from streamclf.learning.evaluation import evaluate
from tests.support.kafka import Kafka
from tests.support.topology import Topology

ROUND, MOST = 200, 4000


@contextmanager
def topology_of(brokers, folder, examples, workers, interval):
    with redirect_stdout(None), Topology(brokers, folder, retrain_interval=interval) as topology:
        trainer = topology.start("trainer")
        for _ in range(workers):
            topology.start("worker")
        topology.client.teach(examples)
        topology.serving(workers, lambda model: model.examples == len(dict(examples)))
        yield topology, trainer


def say(line):
    print(line, file=sys.__stdout__, flush=True)


def pairs(corpus, split):
    return list(zip(*load(corpus, split), strict=True))


def time_corrections(topology, trainer, workers, labels, pause):
    """Each of the labels is sent a `pause` after the last one went live."""
    seconds, megabytes = [], 0
    for number, (text, label) in enumerate(labels):
        time.sleep(pause())
        results = topology.client.results(last=0, timeout=30)
        started, behind = time.monotonic(), set(range(workers))
        topology.client.feedback(label, text=text)
        # Two workers have one partition each.
        while behind:
            time.sleep(0.05)
            for partition in list(behind):
                topology.produce("documents", {"id": number, "text": text}, partition=partition)
                if (result := next(results)).by == "human" and result.label == label:
                    behind.remove(partition)
        seconds.append(time.monotonic() - started)
        megabytes = max(megabytes, trainer.megabytes())
    say(
        f"A correction is live on every worker in {statistics.median(seconds):.1f} s; {max(seconds):.1f} s "
        f"at worst ({', '.join(f'{each:.1f}' for each in seconds)}). The trainer holds {megabytes:.0f} MB."
    )


def fill_pool(topology, texts):
    topology.produce("documents", *({"text": text} for text in texts))
    topology.until(lambda: (topology.client.status().training.pool or 0) > 18_000, "a full pool")


def corrections(brokers, folder):
    with topology_of(brokers, folder, pairs("thucnews_titles", "train"), 2, 1) as (topology, trainer):
        topology.until(lambda: topology.topics.members(f"{topology.prefix}.workers") == 2, "both to join")
        others = load("thucnews_titles", "test")[0][100:]
        # Spliced headlines fill the pool, since the corpus has too few.
        fill_pool(topology, others + [a[:10] + b[10:] for a, b in itertools.pairwise(sorted(others))])
        topology.serving(2, lambda model: model.judgement.guesses)
        time_corrections(topology, trainer, 2, pairs("thucnews_titles", "test")[:15], random.Random(0).random)


def large(brokers, folder):
    """New texts and relabelled examples take turns. The pause lets the trainer have its rest."""
    found = list({text.strip(): label for text, label in titles(225_000)}.items())
    examples, others, started = found[:200_000], found[200_000:], time.monotonic()
    with topology_of(brokers, folder, examples, 1, 1) as (topology, trainer):
        say(f"The first model is live {time.monotonic() - started:.0f} s after the services were started.")
        fill_pool(topology, [text for text, _ in others[100:]])
        names = sorted({label for _, label in examples})
        relabelled = [(text, names[label == names[0]]) for text, label in examples[:3]]
        labels = itertools.chain(*zip(others[:3], relabelled, strict=True))
        time_corrections(topology, trainer, 1, labels, lambda: 5)


def constant(brokers, folder):
    with topology_of(brokers, folder, pairs("thucnews_titles", "train"), 1, 1) as (topology, trainer):
        started, cpu = time.monotonic(), trainer.cpu_seconds()
        for number, (text, label) in enumerate(pairs("thucnews_titles", "test")[:3000]):
            time.sleep(max(0, started + number / 100 - time.monotonic()))
            topology.client.feedback(label, text=text)
        took = time.monotonic() - started
        models, aside = (
            len(topology.client.models.catalogue().trained.curve) - 1,
            trainer.metric("streamclf_set_aside_feedback"),
        )
        share = (trainer.cpu_seconds() - cpu) / took
    say(
        f"In {took:.0f} s of constant feedback: {models} models, "
        f"{aside:.0f} labels set aside, {share:.0%} of a core."
    )


def replay(brokers, folder):
    say(
        f"| Corpus | At {ROUND} | {MOST:,} random labels | Labels in review order to match | Set aside |\n"
        "|---|---|---|---|---|"
    )
    for corpus in ("thucnews_titles", "banking77"):
        pool, test = list(dict(pairs(corpus, "train")).items()), load(corpus, "test")
        draws = (zip(*random.Random(seed).sample(pool, MOST), strict=True) for seed in range(3))
        goal = statistics.mean(evaluate(streamclf.train(*draw), *test).accuracy for draw in draws)
        random.Random(0).shuffle(pool)
        unlabelled, curve = dict(enumerate(pool[ROUND:])), []
        with topology_of(brokers, folder, pool[:ROUND], 1, 0) as (topology, trainer):
            client = topology.client
            most_doubtful(topology, unlabelled)
            guessed = refreshed(topology, ROUND, None)
            for _ in itertools.count():
                curve.append(evaluate(client.models.load(), *test).accuracy)
                if curve[-1] >= goal or ROUND * len(curve) == MOST:
                    break
                for review in most_doubtful(topology, unlabelled):
                    client.feedback(unlabelled.pop(int(review["id"]))[1], source=review["source"])
                topology.until(client.training_set.catch_up, "the feedback")
                guessed = refreshed(topology, client.training_set.summary().examples, guessed)
            aside = trainer.metric("streamclf_set_aside_feedback")
        needed = f"{ROUND * len(curve):,}" if curve[-1] >= goal else "more"
        say(f"| {corpus} | {100 * curve[0]:.1f} | {100 * goal:.1f} | {needed} | {aside:.0f} |")


def refreshed(topology, size, earlier):
    """Wait for the model of that many examples, and for the new guesses that a tenth more of them bring."""
    grown = size > 1.1 * (size - ROUND)

    def is_current(model):
        return model.examples == size and not (grown and model.judgement.guesses == earlier)

    return topology.serving(1, is_current).judgement.guesses


def most_doubtful(topology, unlabelled):
    """Stream the unlabelled texts, and take the console's first choices from the review topic."""
    reviews = topology.client.tail(f"{topology.prefix}.review", last=0, timeout=0.5)
    with topology.client.batch() as batch:
        for number, (text, _) in unlabelled.items():
            batch.send(text, id=str(number))
    topology.until(lambda: topology.client.status().topics["documents"].lag == 0, "the results")
    found = [json.loads(message.value()) for message in reviews]

    def margin(review):
        first, second, *_ = *review["scores"].values(), 0, 0
        return first - second

    return sorted(found, key=margin)[:ROUND]


def main():
    parts = {part.__name__: part for part in (corrections, large, constant, replay)}
    with tempfile.TemporaryDirectory() as folder, Kafka(folder) as kafka:
        for name in sys.argv[1:] or parts:
            (Path(folder) / name).mkdir()
            parts[name](kafka.address, Path(folder) / name)


if __name__ == "__main__":
    main()
