"""Good and bad feedback on Apache Kafka, with real processes and the corpora's public labels.

    python -m benchmarks.feedback [--corpus NAME...] [--runs NAME...] [--seed N]

A replay teaches 2,000 random examples, then streams the rest of the training set in four rounds, with
labels after each. Its figures are on the test set. `least` is the smallest flagged share that would keep
the last model's other answers 95% right.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.learning_loop import pairs, say
from tests.support.kafka import Kafka
from tests.support.topology import Topology
from tests.support.training import aside, settled

FIRST, ROUNDS = 2000, 4


@contextmanager
def taught(brokers, folder, examples, **settings):
    with redirect_stdout(None), Topology(brokers, folder, **settings) as topology:
        topology.start("trainer"), topology.start("worker")
        topology.client.teach(examples, annotator="corpus")
        topology.serving(1, lambda model: model.examples == len(examples))
        yield topology


def figures(model, test):
    out = model.classify([text for text, _ in test], memory=False)
    right = np.array(out.labels, object) == np.array([label for _, label in test], object)
    running = np.cumsum(right[np.argsort(-out.confidence)]) / np.arange(1, len(right) + 1)
    least = 1 - (np.flatnonzero(running >= 0.95).max(initial=-1) + 1) / len(right)
    return 100 * np.array([right.mean(), out.review.mean(), right[~out.review].mean(), least])


def replay(start, examples, test, chance, wanted, noise=0.0, **settings):
    labels, size = sorted({label for _, label in examples}), min((len(examples) - FIRST) // ROUNDS, 3000)
    with start(examples[:FIRST], **settings) as topology:
        client = topology.client
        first = figures(client.models.load(), test)
        for begin in range(FIRST, FIRST + ROUNDS * size, size):
            results, reviews = (
                client.tail(f"{topology.prefix}.{t}", last=0, timeout=2) for t in ("results", "review")
            )
            topology.produce(
                "documents", *({"id": n, "text": examples[n][0]} for n in range(begin, begin + size))
            )
            answered = [json.loads(next(results).value()) for _ in range(size)]
            asked = {json.loads(message.value())["source"] for message in reviews}
            with client.batch() as batch:
                for result in answered:
                    label = examples[int(result["id"])][1]
                    if result["source"] in asked if wanted == "asked" else result["label"] != label:
                        given = chance.choice(labels) if chance.random() < noise else label
                        batch.feedback(given, source=result["source"], annotator="annotator")
            model = settled(topology)
            topology.serving(1, lambda live, examples=model.examples: live.examples == examples)
        last = figures(model, test)
        return "accuracy {:.1f}, flagged {:.1f}, unflagged right {:.1f}; ".format(*first) + (
            "then {:.1f}, {:.1f}, {:.1f}, least {:.1f}; set aside {}".format(
                *last, aside(topology) or "nothing"
            )
        )


def new_label(start, examples, test, chance):
    shares = Counter(label for _, label in examples)
    new = min(shares, key=lambda label: abs(shares[label] / len(examples) - 0.1))
    with start([pair for pair in examples[:3000] if pair[1] != new]) as topology:
        topology.produce("documents", *({"text": text} for text, _ in examples[3000:6000]))
        topology.until(lambda: (t := topology.client.status().training) and (t.pool or 0) > 2900, "the pool")
        topology.client.teach([pair for pair in examples[3000:6000] if pair[1] == new], annotator="annotator")
        live = new in settled(topology).labels
        share = shares[new] / len(examples)
        return f"{share:.0%} of the stream; live {live}; set aside {aside(topology) or 'nothing'}"


def ruin(start, examples, test, chance):
    first, later = examples[:3000], examples[3000:]
    labels = [label for label, _ in Counter(label for _, label in examples).most_common()]
    (one, other), found = labels[:2], []
    shifted, swap = dict(zip(labels, labels[1:] + labels[:1], strict=True)), {one: other, other: one}
    with start(first) as topology:
        client, model = topology.client, topology.client.models.load()
        topology.produce("documents", *({"text": text} for text, _ in later[:3000]))

        def is_intact():
            return settled(topology) and dict(client.training_set.examples()) == dict(first)

        for name, bad in {
            "shifted": [(text, shifted[label]) for text, label in first],
            "exchanged": [(text, swap.get(label, label)) for text, label in first],
            "one new label": [(text, "other") for text, _ in later[:3000]],
        }.items():
            client.teach(bad, annotator="corpus")
            found.append(f"{name} {'stopped' if is_intact() else 'WENT LIVE'}")
            client.training_set.retract(set_aside_only=True)
        answers = model.classify(text for text, _ in later).labels
        good = dict([pair for pair, answer in zip(later, answers, strict=True) if answer != pair[1]][:799])
        bad = [(text, other) for text, label in later if label == one and text not in good][:350]
        client.teach(good.items(), annotator="good"), client.teach(bad, annotator="bad")
        settled(topology)
        return f"{', '.join(found)}; of {len(good)} good and {len(bad)} bad, set aside {aside(topology)}"


RUNS = {
    "corrections": partial(replay, wanted="mistakes"),
    "review": partial(replay, wanted="asked"),
    "review-tenth": partial(replay, wanted="asked", sample_rate=0.1),
    "review-noisy": partial(replay, wanted="asked", noise=0.03),
    "new-label": new_label,
    "ruin": ruin,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", nargs="+", default=["thucnews_titles", "products", "banking77"])
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--seed", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Kafka(folder) as kafka:
        for corpus in args.corpus:
            examples = list({text.strip(): label for text, label in pairs(corpus, "train")}.items())
            random.Random(args.seed).shuffle(examples)
            for name in args.runs:
                start = partial(taught, kafka.address, Path(tempfile.mkdtemp(dir=folder)))
                found = RUNS[name](start, examples, pairs(corpus, "test"), random.Random(args.seed))
                say(f"{corpus}, {name}: {found}")


if __name__ == "__main__":
    main()
