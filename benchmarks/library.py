"""The library beside fastText: CPU time to train, and to classify a test set from str in one call.

    python -m benchmarks.library [CORPUS...]

The two take turns, and each figure for classifying is the median of its turns. A turn's first pass
finds the processor's caches cold; the passes after it are what a busy process sees.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean, geometric_mean, median

import streamclf
from benchmarks.corpora import MIXTURES, MULTI_LABEL, SEVEN, load

ROOT = Path(__file__).parents[1]
RIVALS_PYTHON = ROOT / ".venv-rivals" / "bin" / "python"
TURNS = 7
TURN_SECONDS = 0.05
COLUMNS = ("Corpus", "Classes", "µs a text", "fastText", "Times faster", "Cold", "µs, one a call")
COLUMNS += ("Training, s", "fastText", "Share")


def timed(work, *arguments):
    started = time.process_time()
    result = work(*arguments)
    return time.process_time() - started, result


def turn(one_pass):
    """The seconds of a cold pass, and of a warm one."""
    cold, warm = one_pass(), []
    while sum(warm) < TURN_SECONDS:
        warm.append(one_pass())
    return cold, fmean(warm)


def measure(name):
    """Print the corpus's row. Gives its three ratios: warm, cold and training."""
    command = [RIVALS_PYTHON, "-m", "benchmarks.rivals.fasttext_rival", name]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as rival:
        their_training = json.loads(rival.stdout.readline())["training"]
        our_training, model = timed(streamclf.train, *load(name, "train"))
        texts, _ = load(name, "test")

        def their_pass():
            print(file=rival.stdin, flush=True)
            return float(rival.stdout.readline())

        def our_pass():
            return timed(
                lambda: getattr(model.classify(texts), "all_labels" if model.multi_label else "labels")
            )[0]

        turns = [(*turn(their_pass), *turn(our_pass)) for _ in range(TURNS)]
    theirs_cold, theirs, ours_cold, ours = (
        median(each) / len(texts) * 1e6 for each in zip(*turns, strict=True)
    )
    alone = timed(lambda: [model.classify([text]).labels for text in texts])[0] / len(texts) * 1e6
    warm, cold, share = theirs / ours, theirs_cold / ours_cold, our_training / their_training
    print(
        f"| {name} | {len(model.labels)} | {ours:.2f} | {theirs:.1f} | {warm:.1f} | {cold:.1f} | {alone:.1f} "
        f"| {our_training:.2f} | {their_training:.2f} | {share:.2f} |",
        flush=True,
    )
    return warm, cold, share


def main(names):
    if not RIVALS_PYTHON.exists():
        sys.exit("fastText is not installed; run benchmarks/rivals/setup")
    if sys.platform == "linux":
        # Both on one core, since a virtual machine's cores can differ in speed for minutes.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    streamclf.train(["to load the kernels", "before the clock starts"] * 2, [*"abab"]).classify(["a", "b"])
    streamclf.train(["and those for sets", "of labels"] * 2, [["a", "b"], []] * 2).classify(["a", "b"])
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for title, group in (("corpora", SEVEN), ("mixtures", MIXTURES), ("multi-label", MULTI_LABEL)):
        if rows := [measure(name) for name in names if name in group]:
            warm, cold, share = map(geometric_mean, zip(*rows, strict=True))
            print(f"| geometric mean, {title} | | | | {warm:.1f} | {cold:.1f} | | | | {share:.2f} |")


if __name__ == "__main__":
    main(sys.argv[1:] or [*SEVEN, *MIXTURES, *MULTI_LABEL])
