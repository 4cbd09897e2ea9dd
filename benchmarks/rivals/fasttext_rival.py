"""fastText at its fastest setting that is about its most accurate. Runs in the rivals' venv.

`python -m benchmarks.rivals.fasttext_rival CORPUS` trains, prints a line of JSON, and then times one
pass over the test set for each line that it reads, so that benchmarks/library.py can take turns with it.
"""

import json
import re
import sys
import tempfile
import time
from pathlib import Path

import fasttext

from benchmarks.corpora import MULTI_LABEL, load

PREFIX = "__label__"
_WORDS = re.compile(r"\w+|[^\w\s]")


def characters(text):
    return " ".join(text).replace("\n", " ")


def syllables(text):
    return text.replace("་", " ").replace("\n", " ")


def words(text):
    return " ".join(_WORDS.findall(text.lower()))


def by_script(text):
    return words(text) if text.isascii() else syllables(text) if "་" in text else characters(text)


def splitter(corpus):
    """The function that turns one of this corpus's texts into fastText's line of tokens."""
    own = {"tncc_titles": syllables, "banking77": words, "nlupp_banking": words}
    return own.get(corpus, by_script if corpus.startswith("119_") else characters)


def train(texts, labels, corpus):
    """A fastText model, and the sorted labels: it answers PREFIX + an index into them."""
    sets = [[each] if isinstance(each, str) else each for each in labels]
    names = sorted({label for each in sets for label in each})
    index, split = {name: i for i, name in enumerate(names)}, splitter(corpus)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "train.txt"
        marks = (" ".join(f"{PREFIX}{index[label]}" for label in each) for each in sets)
        lines = (f"{mark} {split(text)}\n" for text, mark in zip(texts, marks, strict=True))
        path.write_text("".join(lines), encoding="utf-8")
        epochs = 25 if corpus == "sogou" else 50
        model = fasttext.train_supervised(
            str(path), dim=16, loss="ova", lr=0.5, epoch=epochs, wordNgrams=2, thread=1, verbose=0
        )
    return model, names


def predict(model, split, texts, k=1, threshold=0.0):
    """One batch call: for each text its best k labels, and their probabilities."""
    return model.predict([split(text) for text in texts], k=k, threshold=threshold)


def main(corpus):
    texts, labels = load(corpus, "train")
    started = time.process_time()
    model, names = train(texts, labels, corpus)
    seconds = time.process_time() - started
    (texts, labels), split = load(corpus, "test"), splitter(corpus)
    options = {"k": -1, "threshold": 0.5} if corpus in MULTI_LABEL else {}
    answers = [
        {names[int(each[len(PREFIX) :])] for each in top}
        for top in predict(model, split, texts, **options)[0]
    ]
    sets = [{each} if isinstance(each, str) else set(each) for each in labels]
    accuracy = sum(map(set.__eq__, answers, sets)) / len(labels)
    print(json.dumps({"training": seconds, "accuracy": accuracy}), flush=True)
    for _ in sys.stdin:
        started = time.process_time()
        predict(model, split, texts, **options)
        print(time.process_time() - started, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
