"""Learning from unlabelled texts. Accuracies and shares are means of $SHUFFLES runs, 3 by default.

python -m benchmarks.pool accuracy|teacher|traps|names|untaught|subjects|audit|speed [CORPUS...]

`teacher` needs the extra of that name, and keeps embeddings in .cache/. `audit` needs cleanlab.
"""

import os
import random
import sys
import time
from collections import Counter
from functools import cache

import numpy as np

import streamclf
from benchmarks.corpora import load
from streamclf.corpus.descriptions import LabelDescription
from streamclf.learning.pipeline import dataset_for, fit_dataset
from streamclf.learning.pool.guessing import guess
from streamclf.learning.pool.subjects import find_subjects
from streamclf.learning.pool.teacher import Teacher
from streamclf.learning.recipes.loader import load_recipe
from tests.support.paths import ROOT

SIX = ("thucnews_titles", "products", "banking77", "csldcp", "zh10", "tncc_titles")
TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SEEDS = range(int(os.environ.get("SHUFFLES", 3)))
read = cache(load)


def columns(pairs):
    return tuple(map(list, zip(*pairs, strict=True)))


def shuffled(name, seed):
    pairs = list(zip(*read(name, "train"), strict=True))
    random.Random(seed).shuffle(pairs)
    return pairs


def right(model, texts, labels):
    return 100 * np.mean(np.array(model.classify(texts, memory=False).labels) == labels)


def trained(examples, pool=None, **options):
    return streamclf.train(*columns(examples), unlabelled=pool and [text for text, _ in pool], **options)


def row(name, runs):
    """Print the mean of each figure over the runs."""
    means = np.mean(runs, axis=0)
    print(f"| {name} | {' | '.join(f'{mean:.1f}' for mean in means)} |", flush=True)
    return means


def with_pool(name, seed, size, **options):
    pairs = shuffled(name, seed)
    return right(trained(pairs[:size], pairs[size:], **options), *read(name, "test"))


def accuracy(names=SIX):
    for size in (200, 1000, 4000):
        print(f"{size} labels: without the pool, with it")
        means = []
        for name in (name for name in names if len(read(name, "train")[0]) > 1.5 * size):
            plain = [right(trained(shuffled(name, seed)[:size]), *read(name, "test")) for seed in SEEDS]
            means.append(row(name, [(plain[seed], with_pool(name, seed, size)) for seed in SEEDS]))
        row("Mean", means)


class StoringTeacher(Teacher):
    """Keeps a corpus's embeddings on disk, since they take minutes."""

    def __init__(self, name):
        super().__init__(TEACHER)
        self.path = ROOT / ".cache" / f"embeddings-{name}.npz"
        if self.path.exists():
            stored = np.load(self.path)
            self._kept = dict(zip(stored["hashes"].tolist(), stored["vectors"], strict=True))

    def store(self):
        self.path.parent.mkdir(exist_ok=True)
        np.savez(self.path, hashes=np.array(list(self._kept), np.uint64), vectors=list(self._kept.values()))


def teacher(names=SIX):
    print("200 labels: with the pool and the teacher")
    for name in names:
        helper = StoringTeacher(name)
        row(name, [[with_pool(name, seed, 200, teacher=helper)] for seed in SEEDS])
        helper.store()


def traps():
    def runs(seed):
        products, seen, few, rest = shuffled("products", seed), Counter(), [], []
        for pair in products:
            seen[pair[1]] += 1
            (few if seen[pair[1]] <= 20 else rest).append(pair)
        yield [right(trained(few, pool), *read("products", "test")) for pool in (None, rest)]

        def burst(pairs):
            chance = random.Random(seed)
            return [pair for pair in pairs if pair[1] == "sports" or chance.random() < 0.05]

        news, test = shuffled("thucnews_titles", seed), read("thucnews_titles", "test")
        plain, bent, foreign = (trained(news[:1000], pool) for pool in (None, burst(news[1000:]), products))
        yield [right(model, *columns(burst(zip(*test, strict=True)))) for model in (plain, bent)]
        yield [right(model, *test) for model in (plain, bent)]
        yield [right(model, *test) for model in (plain, foreign)]

    print("Without the pool, with it")
    cases = ("even examples, skewed stream", "a burst", "a burst that has passed", "a foreign pool")
    for case, figures in zip(cases, zip(*map(runs, SEEDS), strict=True), strict=True):
        row(case, figures)


def names(corpora=("zh10", "banking77", "csldcp", "products")):
    print("From the labels' names and the pool alone")
    for name in corpora:
        pool, labels = read(name, "train")
        model = streamclf.train(
            [], [], unlabelled=pool, descriptions=map(LabelDescription, sorted(set(labels)))
        )
        row(name, [[right(model, *read(name, "test"))]])


def halves(name, seed, withheld):
    pairs = shuffled(name, seed)
    return [pair for pair in pairs[: len(pairs) // 2] if pair[1] not in withheld], pairs[len(pairs) // 2 :]


def untaught(names=("thucnews_titles", "products", "banking77", "zh10")):
    print("Without the pool and with it: untaught that pass; taught flagged; flagged with none untaught")
    for name in names:
        (texts, labels), runs = read(name, "test"), []
        withheld = sorted(set(read(name, "train")[1]))[1::5]
        new = np.isin(labels, withheld)
        for seed in SEEDS:
            some, none = (
                [trained(examples, each).classify(texts, memory=False).review for each in (None, pool)]
                for examples, pool in (halves(name, seed, withheld), halves(name, seed, ()))
            )
            shares = [*(~flags[new] for flags in some), *(flags[~new] for flags in some), *none]
            runs.append([100 * share.mean() for share in shares])
        row(name, runs)


def subjects():
    print("| Withheld | First group | Of that label | Groups | Terms |")
    for label in sorted(set(read("thucnews_titles", "train")[1])):
        examples, pool = halves("thucnews_titles", 0, [label])
        texts, labels = columns(pool)
        found = find_subjects(texts, trained(examples, pool).classify(texts).unfamiliar)
        if not found:
            print(f"| {label} | none |")
            continue
        purity = np.mean(np.array(labels)[found[0].members] == label)
        print(f"| {label} | {found[0].size} | {purity:.0%} | {len(found)} | {' '.join(found[0].terms[:5])} |")


def cleanlab_ranking(texts, labels, language):
    from cleanlab.rank import get_label_quality_scores
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import KFold

    vectors = TfidfVectorizer(
        analyzer=language, ngram_range=(1, 2), sublinear_tf=True, min_df=2
    ).fit_transform(texts)
    classes, targets = np.unique(labels, return_inverse=True)
    chances = np.zeros((len(texts), len(classes)))
    for rest, own in KFold(5).split(vectors):
        learner = LogisticRegression(C=10, max_iter=200).fit(vectors[rest], targets[rest])
        chances[np.ix_(own, learner.classes_)] = learner.predict_proba(vectors[own])
    methods = "self_confidence", "normalized_margin"
    return [np.argsort(get_label_quality_scores(targets, chances, method=method)) for method in methods]


def audit(names=("thucnews_titles", "products", "banking77")):
    print("Planted labels found, by audit and by cleanlab's two scores; seconds of each")
    for name in names:
        runs = []
        for seed in SEEDS[:1]:
            (texts, labels), chance = columns(shuffled(name, seed)), random.Random(seed)
            planted, classes = len(texts) // 20, sorted(set(labels))
            for i in (places := chance.sample(range(len(texts)), planted)):
                labels[i] = chance.choice([label for label in classes if label != labels[i]])
            started = time.process_time()
            ours = [suspect.index for suspect in streamclf.audit(texts, labels)]
            between = time.process_time()
            theirs = cleanlab_ranking(texts, labels, "word" if name == "banking77" else "char")
            found = [100 * np.isin(order[:planted], places).mean() for order in (ours, *theirs)]
            runs.append([*found, between - started, time.process_time() - between])
        row(name, runs)


def seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        times.append(time.process_time() - started)
    return min(times), result


def speed():
    """There are 20,000 headlines, so a pool's are made by joining the halves of two with one label."""
    pairs, chance, by_label = shuffled("thucnews_titles", 0), random.Random(0), {}
    test, test_labels = read("thucnews_titles", "test")
    for text, label in pairs:
        by_label.setdefault(label, []).append(text)
    made = [chance.choices(by_label[label], k=2) for _, label in pairs * 20]
    pool = [one[: len(one) // 2] + other[len(other) // 2 :] for one, other in made]
    trained(pairs[:200], pairs[200:1000])
    for size in (1000, 10_000):
        texts, labels = columns(pairs[:size])
        spent, model = seconds(lambda: streamclf.train(texts, labels, unlabelled=pool[:20_000]))  # noqa: B023
        print(f"{size:,} labels and 20,000 unlabelled: {spent:.1f} s; {model.guessed:,} guesses used")
    recipe = load_recipe("default")
    guesses = guess(recipe, dataset_for(recipe, texts, labels), [*test, *pool[:10_008]])
    spent, quick = seconds(
        lambda: fit_dataset(recipe, dataset_for(recipe, texts, labels), 0.95, guesses=guesses), 3
    )
    print(f"training again on 10,000 labels with {quick.model.guessed:,} old guesses: {spent:.2f} s")
    spent, _ = seconds(lambda: streamclf.train(texts[:1000], labels[:1000], unlabelled=pool))
    print(f"1,000 labels and 200,000 unlabelled: {spent:.1f} s")
    for size, withheld in ((200, ()), (1000, ()), (5000, ()), (5000, test_labels[:1])):
        examples = [pair for pair in pairs[:size] if pair[1] not in withheld]
        models = trained(examples), trained(examples, pairs[size:])
        times = [[seconds(lambda m=m: m.classify(test))[0] for m in models] for _ in range(40)]
        plain, pooled = 1e6 * np.min(times, axis=0) / len(test)
        print(f"classifying, {size:,} labels, {len(withheld)} withheld: {plain:.3f} µs, pool {pooled:.3f}")


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (accuracy, teacher, traps, names, untaught, subjects, audit, speed)
    }
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*[sys.argv[2:]] * (len(sys.argv) > 2))
