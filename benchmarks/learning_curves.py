"""How accuracy grows with labels, by the order in which texts are labelled.

    python -m benchmarks.learning_curves [--plot docs/images/learning-curves.png] [CORPUS...]

From 200 random examples, each round labels 200 more of the corpus's training texts with their public
labels, retrains, and scores the test set.
"""

import argparse

import numpy as np

import streamclf
from benchmarks.corpora import load
from streamclf.learning.evaluation import evaluate

ROUND, MOST, SEEDS = 200, 4000, 3
ORDERS = {
    "random": lambda scores: np.zeros(len(scores)),
    "lowest confidence": lambda scores: scores[:, 0],
    "smallest margin": lambda scores: scores[:, 0] - scores[:, 1],
}
SIZES = np.arange(ROUND, MOST + 1, ROUND)


def curve(train, test, order, seed):
    texts, labels = train
    waiting, chosen, accuracies = np.random.default_rng(seed).permutation(len(texts)), [], []
    for _ in SIZES:
        chosen.extend(waiting[:ROUND])
        model = streamclf.train([texts[i] for i in chosen], [labels[i] for i in chosen])
        accuracies.append(evaluate(model, *test).accuracy)
        waiting = waiting[ROUND:]
        scores = model.classify([texts[i] for i in waiting]).top_scores
        waiting = waiting[np.argsort(order(scores), kind="stable")]
    return accuracies


def plot(curves, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.5 * len(curves), 3.6), layout="constrained")
    for axes, (name, by_order) in zip(
        figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True
    ):
        for order, accuracies in by_order.items():
            axes.plot(SIZES, 100 * accuracies, label=order)
        axes.axhline(
            100 * by_order["random"][-1], color="grey", linestyle=":", label=f"{MOST:,} random labels"
        )
        axes.set(title=name, xlabel="Labelled examples", ylabel="Test accuracy, %")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["thucnews_titles", "banking77"])
    parser.add_argument("--plot", help="write the curves to this image")
    arguments = parser.parse_args()
    print(f"| Corpus | Order | At {ROUND} | At 1,000 | At {MOST:,} | Labels to match {MOST:,} random ones |")
    print("|---|---|---|---|---|---|")
    curves = {}
    for name in arguments.corpora:
        train, test = load(name, "train"), load(name, "test")
        curves[name] = by_order = {}
        for title, order in ORDERS.items():
            by_order[title] = mean = np.mean(
                [curve(train, test, order, seed) for seed in range(SEEDS)], axis=0
            )
            reached = SIZES[mean >= by_order["random"][-1]]
            cells = [f"{100 * mean[size // ROUND - 1]:.1f}" for size in (ROUND, 1000, MOST)]
            needed = f"{reached[0]:,}" if len(reached) else "more"
            print(f"| {name} | {title} | {' | '.join(cells)} | {needed} |", flush=True)
    if arguments.plot:
        plot(curves, arguments.plot)


if __name__ == "__main__":
    main()
