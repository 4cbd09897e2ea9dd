"""The library beside fastText: CPU time to train, and to classify a test set from str in one call.

    python -m benchmarks.library [CORPUS...]

The two take turns, and each figure for classifying is the median of its turns.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean, median

import streamclf
from benchmarks.corpora import MIXTURES, SEVEN, load

ROOT = Path(__file__).parents[1]
RIVALS_PYTHON = ROOT / ".venv-rivals" / "bin" / "python"
TURNS = 15


def timed(work, *arguments):
    started = time.process_time()
    result = work(*arguments)
    return time.process_time() - started, result


def measure(name):
    """Print the corpus's row. Gives how many times faster we classify, and our share of the training time."""
    command = [RIVALS_PYTHON, "-m", "benchmarks.rivals.fasttext_rival", name]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as rival:
        their_training = json.loads(rival.stdout.readline())["training"]
        our_training, model = timed(streamclf.train, *load(name, "train"))
        texts, _ = load(name, "test")
        turns = []
        for _ in range(TURNS):
            print(file=rival.stdin, flush=True)
            turns.append((float(rival.stdout.readline()), timed(lambda: model.classify(texts).labels)[0]))
    theirs, ours = (median(seconds) / len(texts) * 1e6 for seconds in zip(*turns, strict=True))
    alone = timed(lambda: [model.classify([text]).labels for text in texts])[0] / len(texts) * 1e6
    print(
        f"| {name} | {len(model.labels)} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.1f} | {alone:.1f} "
        f"| {our_training:.2f} | {their_training:.2f} | {our_training / their_training:.2f} |",
        flush=True,
    )
    return theirs / ours, our_training / their_training


def main(names):
    if not RIVALS_PYTHON.exists():
        sys.exit("fastText is not installed; run benchmarks/rivals/setup")
    streamclf.train(["to load the kernels", "before the clock starts"], ["a", "b"]).classify(["one", "two"])
    print(
        "| Corpus | Classes | µs a text | fastText | Times faster | µs, one text a call "
        "| Training, s | fastText | Share |"
    )
    print("|---|---|---|---|---|---|---|---|---|")
    for title, group in (("corpora", SEVEN), ("mixtures", MIXTURES)):
        if rows := [measure(name) for name in names if name in group]:
            faster, share = map(geometric_mean, zip(*rows, strict=True))
            print(f"| geometric mean of {len(rows)} {title} | | | | {faster:.1f} | | | | {share:.2f} |")


if __name__ == "__main__":
    main(sys.argv[1:] or [*SEVEN, *MIXTURES])
