"""Several labels, and two levels, on the public corpora's test sets: python -m benchmarks.label_sets"""

import random

import streamclf
from benchmarks.corpora import MULTI_LABEL, load
from streamclf.learning.evaluation import evaluate


def row(name, found):
    sure = found.all_unflagged
    shares = (
        found.micro.f1,
        found.macro.f1,
        found.accuracy,
        1 - sure.answers / found.examples,
        sure.precision or 0,
    )
    print(f"| {name} | {' | '.join(f'{100 * share:.1f}' for share in shares)} |", flush=True)


def in_levels(part):
    """The texts that have one label, whose part before the hyphen is its parent."""
    rows = zip(*load("duee_events", part), strict=True)
    return zip(
        *((text, each[0].replace("-", " > ", 1)) for text, each in rows if len(each) == 1), strict=True
    )


def main():
    print("| Corpus | Micro F1 | Macro F1 | Exactly right | Flagged | Unflagged right |\n" + "|---" * 6 + "|")
    for name in MULTI_LABEL:
        row(name, evaluate(streamclf.train(*load(name, "train")), *load(name, "test")))
    pairs = list(zip(*load("duee_events", "train"), strict=True))
    random.Random(0).shuffle(pairs)
    for name, pool in (("300 examples", None), ("and the pool", [text for text, _ in pairs[300:]])):
        model = streamclf.train(*zip(*pairs[:300], strict=True), unlabelled=pool)
        row(f"duee_events, {name}", evaluate(model, *load("duee_events", "test")))
    found = evaluate(streamclf.train(*in_levels("train")), *in_levels("test"))
    row("Two levels: children", found)
    row("Two levels: parents", found.parents)


if __name__ == "__main__":
    main()
