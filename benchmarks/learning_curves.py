"""How test accuracy grows with the number of labelled examples. Figures are means of three runs.

    python -m benchmarks.learning_curves pool [--plot docs/images/learning-curve.svg]
    python -m benchmarks.learning_curves orders

`pool` labels random training texts, and trains with the other texts as the pool, without them, and with
fastText. `orders` starts from 200 random examples, and each round labels the first 200 in some order.
"""

import argparse
import json
import subprocess

import numpy as np

from benchmarks.contenders import rivals_python
from benchmarks.pool import SEEDS, columns, read, right, shuffled, trained, with_pool
from tests.support.paths import ROOT

CORPORA = {
    "thucnews_titles": "Chinese headlines, 10 labels",
    "banking77": "English support queries, 77 labels",
}
SIZES = (100, 200, 500, 1000, 2000, 4000)
POOLED, PLAIN, RIVAL = "streamclf with unlabelled texts", "streamclf, labels only", "fastText"
COLOURS = {POOLED: "#0b62d6", PLAIN: "#d97706", RIVAL: "#6b7280"}

ROUND, MOST = 200, 4000
ROUNDS = np.arange(ROUND, MOST + 1, ROUND)
ORDERS = {
    "random": lambda scores: np.zeros(len(scores)),
    "lowest confidence": lambda scores: scores[:, 0],
    "smallest margin": lambda scores: scores[:, 0] - scores[:, 1],
}


def fasttext(name, samples):
    done = subprocess.run(
        [rivals_python(), "-m", "benchmarks.rivals.fasttext_curve", name],
        input="\n".join(json.dumps(columns(sample)) for sample in samples),
        stdout=subprocess.PIPE,
        cwd=ROOT,
        text=True,
        check=True,
    )
    return [float(line) for line in done.stdout.split()]


def pool_curves(name):
    runs = [(seed, size) for seed in SEEDS for size in SIZES]
    samples = [shuffled(name, seed)[:size] for seed, size in runs]
    accuracies = {
        POOLED: [with_pool(name, *run) for run in runs],
        PLAIN: [right(trained(sample), *read(name, "test")) for sample in samples],
        RIVAL: fasttext(name, samples),
    }
    return {title: np.reshape(each, (-1, len(SIZES))).mean(axis=0) for title, each in accuracies.items()}


def plot(curves, path):
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.3), layout="constrained")
    for axes, (name, lines) in zip(figure.subplots(1, len(curves)), curves.items(), strict=True):
        for title, accuracies in lines.items():
            axes.plot(SIZES, accuracies, "o-", color=COLOURS[title], markersize=4, label=title)
        axes.set(title=CORPORA[name], xlabel="Labelled examples", ylabel="Test accuracy, %")
        axes.set(xscale="log", ylim=(0, 100))
        axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
        axes.minorticks_off()
        axes.grid(axis="y", color="#e5e7eb")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="lower right")
    # The same figures then give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "streamclf"}):
        figure.savefig(path, metadata={"Date": None})


def pool(path):
    print(f"| Corpus | Classifier | {' | '.join(f'{size:,}' for size in SIZES)} |")
    curves = {name: pool_curves(name) for name in CORPORA}
    for name, lines in curves.items():
        for title, accuracies in lines.items():
            print(f"| {name} | {title} | {' | '.join(f'{each:.1f}' for each in accuracies)} |")
    if path:
        plot(curves, path)


def ordered_curve(name, order, seed):
    pairs = list(zip(*read(name, "train"), strict=True))
    waiting, chosen, accuracies = np.random.default_rng(seed).permutation(len(pairs)), [], []
    for _ in ROUNDS:
        chosen.extend(pairs[i] for i in waiting[:ROUND])
        model = trained(chosen)
        accuracies.append(right(model, *read(name, "test")))
        waiting = waiting[ROUND:]
        scores = model.classify([pairs[i][0] for i in waiting]).top_scores
        waiting = waiting[np.argsort(order(scores), kind="stable")]
    return accuracies


def orders():
    print(f"| Corpus | Order | At {ROUND} | At 1,000 | At {MOST:,} | Labels to match {MOST:,} random ones |")
    for name in CORPORA:
        means = {}
        for title, order in ORDERS.items():
            means[title] = mean = np.mean([ordered_curve(name, order, seed) for seed in SEEDS], axis=0)
            reached = ROUNDS[mean >= means["random"][-1]]
            cells = [f"{mean[size // ROUND - 1]:.1f}" for size in (ROUND, 1000, MOST)]
            needed = f"{reached[0]:,}" if len(reached) else "more"
            print(f"| {name} | {title} | {' | '.join(cells)} | {needed} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["pool", "orders"])
    parser.add_argument("--plot", help="draw the curves of `pool` in this image")
    arguments = parser.parse_args()
    pool(arguments.plot) if arguments.part == "pool" else orders()
