"""Every recipe on the public corpora, beside the same method written with jieba and scikit-learn.

Times are CPU time from raw text, with imports, compiling and the reading of jieba's files done beforehand
on both sides. Classifying is the better of two runs. `--claims` measures instead what
the methods' authors claimed.
"""

import argparse
import gzip
import json
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import corpora
from streamclf.learning.comparison import compare
from streamclf.learning.recipes.loader import load_recipe, make_recipe, recipe_names
from streamclf.learning.segmenter import SHIPPED, read_segmenter, word_f1

PUBLISHED_CUT_OFFS = {
    "min_class_documents": 2,
    "min_class_share": 0.01,
    "max_classes": 6,
    "min_concentration": 0.005,
    "reject": 0.018,
}
TF_IDF = {"tf": "log", "idf": "plain"}
CLAIMS = {
    "zh10": {
        "boosted-centroid": {"base": "boosted-centroid"},
        "without leave-one-out": {"base": "boosted-centroid", "learner": {"leave_one_out": False}},
        "one centroid": {"base": "boosted-centroid", "learner": "centroid"},
    },
    "products": {
        "concentration": {"base": "concentration"},
        "published cut-offs": {"base": "concentration", "learner": PUBLISHED_CUT_OFFS},
        "TF-IDF centroids": {"base": "concentration", "weighting": TF_IDF, "learner": "centroid"},
    },
    "tncc_titles": {
        learner: {"base": "tibetan-forest", "learner": learner}
        for learner in ("forest", "logistic", "naive-bayes", "svm")
    },
}


def timed(function, runs=1):
    times = []
    for _ in range(runs):
        started = time.process_time()
        result = function()
        times.append(time.process_time() - started)
    return result, min(times)


def sentences(part):
    with gzip.open(corpora.FOLDER / "bo_seg_classical" / f"{part}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line)["words"] for line in lines]


load = cache(corpora.load)


def ours(corpus, recipes):
    train, test = (zip(*load(corpus, part), strict=True) for part in ("train", "test"))
    return compare(train, recipes, test).recipes


class Rival:
    def __init__(self, folder):
        from benchmarks.rivals import recipe_rival

        self.code, self.folder, self.cuts = recipe_rival, folder, {}
        recipe_rival.dictionary()

    def crf(self):
        path = self.folder / "rival.crfsuite"
        if not path.exists():
            self.code.train_crf(sentences("train"), path)
        return path

    def words(self, cut, corpus, part):
        """The two vector space recipes share jieba's words, and each is charged the whole time."""
        if (cut, corpus, part) not in self.cuts:
            texts = load(corpus, part)[0]
            self.cuts = {key: kept for key, kept in self.cuts.items() if key[:2] == (cut, corpus)}
            self.cuts[cut, corpus, part] = timed(lambda: list(map(cut, texts)), 2 if part == "test" else 1)
        return self.cuts[cut, corpus, part]

    def run(self, corpus, recipe):
        """Accuracy, seconds of training, documents a second."""
        cut, least_documents, learn = self.code.method(recipe, self.crf)
        names, targets = np.unique(load(corpus, "train")[1], return_inverse=True)
        words, cutting = self.words(cut, corpus, "train")
        classify, training = timed(lambda: self.code.train(words, targets, least_documents, learn))
        words, cutting_test = self.words(cut, corpus, "test")
        answers, classifying = timed(lambda: classify(words), 2)
        accuracy = np.mean(names[answers] == np.array(load(corpus, "test")[1]))
        return accuracy, cutting + training, len(words) / (cutting_test + classifying)


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def head(*names):
    row(*names)
    row("---", "---", *["--:"] * (len(names) - 2))


def shares(outcome):
    return [f"{100 * share:.1f}" for share in (outcome.accuracy, outcome.macro_f1, outcome.precision_at_95)]


def claims():
    head("Corpus", "Method", "Accuracy", "Macro F1", "Precision at 95%", "Training, s")
    for corpus, variants in CLAIMS.items():
        for outcome in ours(corpus, [make_recipe(parts, name) for name, parts in variants.items()]):
            row(corpus, outcome.recipe, *shares(outcome), f"{outcome.train_seconds:.2f}")
    as_used = load_recipe("tibetan-forest").carried
    alone, in_recipe = (word_f1(each, sentences("test")) for each in (read_segmenter(SHIPPED), as_used))
    print(f"\nWord F1 of the shipped Tibetan CRF: {alone:.3f}; with the cost on long words: {in_recipe:.3f}")


def table(names, recipes, rival):
    columns = [
        "Accuracy",
        "Macro F1",
        "Precision at 95%",
        "Calibration error",
        "Training, s",
        "Documents/s",
        "MB",
    ]
    head("Corpus", "Recipe", *columns, *["Rival's accuracy", "Trains", "Classifies"] * bool(rival))
    for corpus in names:
        for recipe in recipes:
            [outcome] = ours(corpus, [load_recipe(recipe)])
            cells = [
                *shares(outcome),
                f"{100 * outcome.calibration_error:.1f}",
                f"{outcome.train_seconds:.2f}",
            ]
            cells += [
                f"{float(f'{outcome.documents_per_second:.2g}'):,.0f}",
                f"{outcome.model_bytes / 1e6:.1f}",
            ]
            if rival and recipe == "default":
                cells += ["-"] * 3
            elif rival:
                accuracy, seconds, rate = rival.run(corpus, recipe)
                ratios = seconds / outcome.train_seconds, outcome.documents_per_second / rate
                cells += [f"{100 * accuracy:.1f}", *(f"{ratio:.1f}×" for ratio in ratios)]
            row(corpus, recipe, *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", nargs="+", choices=corpora.SEVEN, default=corpora.SEVEN)
    parser.add_argument("--recipe", nargs="+", choices=recipe_names(), default=recipe_names())
    parser.add_argument(
        "--no-rival", action="store_true", help="leave out the rival, which takes most of the time"
    )
    parser.add_argument("--keep", type=Path, help="a folder that keeps the rival's CRF between runs")
    parser.add_argument("--claims", action="store_true")
    args = parser.parse_args()
    if args.claims:
        return claims()
    with tempfile.TemporaryDirectory() as folder:
        return table(args.corpus, args.recipe, None if args.no_rival else Rival(args.keep or Path(folder)))


if __name__ == "__main__":
    main()
