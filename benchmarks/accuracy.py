"""Accuracy and calibration of the default recipe on the test sets.

python -m benchmarks.accuracy [CORPUS...]
"""

import random
import string
import sys

import numpy as np
import opencc

import streamclf
from benchmarks.corpora import SEVEN, load
from streamclf.learning.evaluation import evaluate

BINS = 10


def calibration_error(confidence, right):
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return np.abs(np.bincount(bins, right - confidence)).sum() / len(right)


def strange_texts(name):
    """Random characters of three scripts, and real text in the languages that this corpus is not in."""
    chance = random.Random(0)
    blocks = (range(0x4E00, 0x9FA6), range(0x0F40, 0x0F6A))
    alphabets = [string.printable, string.ascii_lowercase + " " * 5, *("".join(map(chr, b)) for b in blocks)]
    texts = [
        "".join(chance.choices(a, k=size)) for a in alphabets for size in (10, 30, 300) for _ in range(100)
    ]
    own = name if name in ("tncc_titles", "banking77") else "thucnews_titles"
    for other in sorted({"tncc_titles", "banking77", "thucnews_titles"} - {own}):
        texts += load(other, "test")[0][:400]
    return texts


def main(names):
    print(
        "| Corpus | Accuracy | Macro F1 | Calibration error | Threshold "
        "| Not flagged | Right among those | Strange texts flagged |"
    )
    print("|---|---|---|---|---|---|---|---|")
    accuracies, notes = [], []
    for name in names:
        model, (texts, labels) = streamclf.train(*load(name, "train")), load(name, "test")
        result, out = evaluate(model, texts, labels), model.classify(texts, memory=False)
        right = np.array([answer == label for answer, label in zip(out.labels, labels, strict=True)])
        accuracies.append(result.accuracy)
        print(
            f"| {name} | {result.accuracy:.1%} | {result.macro.f1:.1%} "
            f"| {calibration_error(out.confidence, right):.3f} | {model.threshold:.3f} "
            f"| {1 - out.review.mean():.1%} | {right[~out.review].mean():.1%} "
            f"| {model.classify(strange_texts(name)).review.mean():.1%} |",
            flush=True,
        )
        if name == "thucnews_titles":
            for forms, config in (("standard", "s2t"), ("Taiwan's", "s2tw"), ("Hong Kong's", "s2hk")):
                converted = map(opencc.OpenCC(config).convert, texts)
                accuracy = evaluate(model, converted, labels).accuracy
                notes.append(f"{name} with its test set in {forms} traditional characters: {accuracy:.1%}")
    print(f"| mean | {np.mean(accuracies):.1%} | | | | | | |\n", *notes, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:] or SEVEN)
