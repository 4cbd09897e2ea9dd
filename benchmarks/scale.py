"""Time and memory to train on millions of short titles in 90 skewed classes.

    python -m benchmarks.scale [EXAMPLES...]

The titles are synthetic, so their accuracy means nothing. They are made before the clock starts, and count
toward the memory. Each size runs in a process of its own.
"""

import random
import resource
import subprocess
import sys
import time
from collections import defaultdict
from itertools import accumulate

import streamclf
from benchmarks.corpora import load

CLASSES = 90


def titles(count):
    """Yield (title, label). Class sizes fall as 1 / rank. A title is two pieces of real texts of its
    class, a piece of any text, and often a made-up product code, so that the vocabulary keeps growing."""
    by_label = defaultdict(list)
    texts, labels = load("107_classes", "train")
    for text, label in zip(texts, labels, strict=True):
        by_label[label].append(text)
    names = sorted(by_label, key=lambda label: -len(by_label[label]))[:CLASSES]
    shares, chance = list(accumulate(1 / rank for rank in range(1, CLASSES + 1))), random.Random(0)

    def piece(sources, size):
        text = chance.choice(sources)
        start = int(chance.random() * max(len(text) - size + 1, 0))
        return text[start : start + size]

    for label in chance.choices(names, cum_weights=shares, k=count):
        code = f" {chance.getrandbits(20):x}" if chance.random() < 0.3 else ""
        yield piece(by_label[label], 8) + piece(texts, 4) + piece(by_label[label], 8) + code, label


def measure(count):
    streamclf.train(["to load the kernels", "before the clock starts"], ["a", "b"])
    texts, labels = zip(*titles(count), strict=True)
    wall, cpu = time.perf_counter(), time.process_time()
    model = streamclf.train(texts, labels)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"| {count:,} | {cpu:.1f} | {wall:.1f} | {peak / 1e9:.2f} | {len(model.to_bytes()) / 1e6:.0f} |")


def main(counts):
    print("| Examples | CPU, s | Wall, s | Peak memory, GB | Model, MB |\n|---|---|---|---|---|", flush=True)
    for count in counts:
        code = f"from benchmarks.scale import measure; measure({count})"
        subprocess.run([sys.executable, "-c", code], check=True)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [230_000, 2_300_000])
