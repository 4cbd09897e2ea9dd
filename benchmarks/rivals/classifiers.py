"""The rivals' models: functions from texts to their best three labels and those labels' probabilities."""

import json
from pathlib import Path

import numpy as np

from benchmarks import corpora

CACHE = Path(__file__).resolve().parents[2] / ".cache" / "rivals"


def cached(name, make):
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"partial-{name}")
        make(partial)
        partial.rename(path)
    return path


def fasttext(corpus):
    from benchmarks.rivals import fasttext_rival as rival

    texts, labels = corpora.load(corpus, "train")
    path = cached(f"{corpus}.fasttext", lambda to: rival.train(texts, labels, corpus)[0].save_model(str(to)))
    # The binding under `predict`. The batch one is no quicker, and gives wrong scores under NumPy 2.
    predict = rival.fasttext.load_model(str(path)).f.predict
    names = {f"{rival.PREFIX}{number}": name for number, name in enumerate(sorted(set(labels)))}
    split = rival.splitter(corpus)

    def top_three(texts):
        found = [predict(split(text) + "\n", 3, 0.0, "strict") for text in texts]
        labels = [(names[a], names[b], names[c]) for (_, a), (_, b), (_, c) in found]
        return labels, [(p, q, r) for (p, _), (q, _), (r, _) in found]

    return top_three


def sklearn(corpus):
    import jieba
    from scipy.special import softmax
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.svm import LinearSVC

    texts, labels = corpora.load(corpus, "train")
    # Cutting into words is nearly all of training, and unlike a fitted model the words are plain data.
    path = cached(f"{corpus}.words.json", lambda to: to.write_text(json.dumps([*map(jieba.lcut, texts)])))
    vectorizer = TfidfVectorizer(analyzer=list, sublinear_tf=True)
    svm = LinearSVC().fit(vectorizer.fit_transform(json.loads(path.read_text())), labels)
    jieba.initialize()

    def top_three(texts):
        scores = softmax(svm.decision_function(vectorizer.transform(map(jieba.cut, texts))), axis=1)
        top = np.argsort(-scores, axis=1)[:, :3]
        return svm.classes_[top].tolist(), np.take_along_axis(scores, top, axis=1).tolist()

    return top_three


def nothing(corpus):
    labels = tuple(sorted(set(corpora.load(corpus, "test")[1]))[:3])
    return lambda texts: ([labels] * len(texts), [(0.97, 0.02, 0.01)] * len(texts))


def load(job):
    return {"fastText": fasttext, "scikit-learn": sklearn, "nothing": nothing}[job.model](job.corpus)
