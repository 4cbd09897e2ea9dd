"""fastText's test accuracy for benchmarks/learning_curves.py. Runs in the rivals' venv.

`python -m benchmarks.rivals.fasttext_curve CORPUS` reads a JSON line of texts and labels for each model to
train, and prints a line with its accuracy in %.
"""

import json
import sys

from benchmarks.corpora import load
from benchmarks.rivals.fasttext_rival import PREFIX, predict, splitter, train

# A few examples may need more epochs, so they are also tried repeated to this many, and the better counts.
LINES = 2000


def main(corpus):
    tested, truth = load(corpus, "test")
    for texts, labels in map(json.loads, sys.stdin):
        right = []
        for times in {1, max(1, LINES // len(texts))}:
            model, names = train(texts * times, labels * times, corpus)
            tops = predict(model, splitter(corpus), tested)[0]
            right.append(sum(map(str.__eq__, (names[int(top[0][len(PREFIX) :])] for top in tops), truth)))
        print(100 * max(right) / len(truth))


if __name__ == "__main__":
    main(sys.argv[1])
