"""Each recipe as one would write it in Python with jieba, CRFsuite and scikit-learn.

The rival gets every break: it folds nothing but case, calibrates nothing, and saves nothing.
"""

import logging
import math
import re
from functools import cache
from itertools import pairwise
from pathlib import Path

import jieba
import numpy as np
import pycrfsuite
from scipy.sparse import csr_matrix, diags
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

jieba.setLogLevel(logging.ERROR)

DATA = Path(__file__).parents[2] / "streamclf" / "text" / "data"
STOP_WORDS = {
    word
    for path in DATA.glob("stop-words-*.txt")
    for line in path.read_text("utf-8").splitlines()
    if not line.startswith("#")
    for word in line.split()
}
UNIT = re.compile(r"[\u4e00-\u9fff]|[\u0f40-\u0fbc]+|[^\W\u4e00-\u9fff]+")
RUN = re.compile(r"([\u4e00-\u9fff]+)|([\u0f40-\u0fbc]+|[^\W\u4e00-\u9fff]+)")
TIBETAN_RUN = re.compile(
    r"([\u0f40-\u0fbc][\u0f40-\u0fbc་ ]*)|([\u4e00-\u9fff]|[^\W\u0f00-\u0fff\u4e00-\u9fff]+)"
)
SYLLABLE = re.compile(r"([\u0f40-\u0fbc]+?)(འི|འོ|འང|འམ|ར|ས)?(?![\u0f40-\u0fbc])")
WORDY = re.compile(r"[\w\u0f40-\u0fbc]").match


def pairs(text):
    units = UNIT.findall(text.lower())
    return list(map(" ".join, pairwise(units)))


def jieba_words(text):
    # jieba would cut Tibetan into single letters.
    words = UNIT.findall(text) if "་" in text else jieba.cut(text.lower())
    return [word for word in words if word not in STOP_WORDS and WORDY(word)]


@cache
def dictionary():
    """Frequencies by word, with 0 for a word's beginnings; the same for its endings; ln of their sum."""
    jieba.initialize()
    endings = {word[i:]: 0 for word, count in jieba.dt.FREQ.items() if count for i in range(1, len(word))}
    endings.update(item for item in jieba.dt.FREQ.items() if item[1])
    return jieba.dt.FREQ, endings, math.log(jieba.dt.total)


def backward(run, endings):
    words, stop = [], len(run)
    while stop:
        start = at = stop - 1
        while at and (count := endings.get(run[at - 1 : stop])) is not None:
            at -= 1
            start = at if count else start
        words.append(run[start:stop])
        stop = start
    return words[::-1]


def forward(run, beginnings):
    words, start = [], 0
    while start < len(run):
        stop = at = start + 1
        while at < len(run) and (count := beginnings.get(run[start : at + 1])) is not None:
            at += 1
            stop = at if count else stop
        words.append(run[start:stop])
        start = stop
    return words


def matched(text, both_ways=False):
    beginnings, endings, log_total = dictionary()
    words = []
    for run, other in RUN.findall(text.lower()):
        cut = backward(run, endings) if run else [other]
        if both_ways and run and (rival := forward(run, beginnings)) != cut:
            cut = max(cut, rival, key=lambda c: sum(math.log(beginnings.get(w) or 1) - log_total for w in c))
        words += cut
    return [word for word in words if word not in STOP_WORDS]


def matched_both_ways(text):
    return matched(text, True)


def syllable_features(syllables):
    stems, whole = ["", "", *(s for s, _ in syllables), "", ""], ["", "", *map("".join, syllables), "", ""]
    return [
        [
            *(
                "bias",
                f"w{whole[i]}",
                f"s{stems[i]}",
                f"p{particle}",
                f"-1{whole[i - 1]}",
                f"-2{whole[i - 2]}",
            ),
            *(f"+1{whole[i + 1]}", f"+s{stems[i + 1]}", f"+2{whole[i + 2]}", f"a{whole[i - 1]} {whole[i]}"),
            *(f"b{whole[i - 1]} {stems[i]}", f"c{whole[i]} {whole[i + 1]}", f"d{whole[i]} {stems[i + 1]}"),
            f"e{particle} {whole[i + 1]}",
        ]
        for i, (_, particle) in enumerate(syllables, 2)
    ]


def train_crf(sentences, path):
    trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.01, "max_iterations": 100}, verbose=False)
    for words in sentences:
        starts = set(np.cumsum([0, *map(len, words)]).tolist())
        if found := list(SYLLABLE.finditer("".join(words))):
            tags = ["IB"[each.start() in starts] + "+" * (each.start(2) in starts) for each in found]
            trainer.append(syllable_features([each.groups("") for each in found]), tags)
    trainer.train(str(path))


def crf_words(path):
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))

    def cut(text):
        words = []
        for run, other in TIBETAN_RUN.findall(text.lower()):
            syllables = SYLLABLE.findall(run)
            for i, tag in enumerate(tagger.tag(syllable_features(syllables)) if run else ()):
                stem, particle = syllables[i]
                head = stem if "+" in tag else stem + particle
                words.append(head if tag[0] == "B" or not i else f"{words.pop()}་{head}")
                words += [particle] if "+" in tag and particle else []
            words += [other] if other else []
        return [word for word in words if word not in STOP_WORDS]

    return cut


def by_class(matrix, targets, weights=None):
    """Classes x terms: the sum of each class's rows."""
    weights = np.ones(len(targets)) if weights is None else weights
    return (csr_matrix((weights, (targets, np.arange(len(targets))))) @ matrix).toarray()


def thuctc(counts, targets):
    kept = SelectKBest(chi2, k=min(5000, counts.shape[1])).fit(counts > 0, targets).get_support()
    idf = diags(np.log((len(targets) + 1) / counts[:, kept].getnnz(axis=0)))

    def vectors(counts):
        return normalize(counts[:, kept].log1p() @ idf)

    each = LogisticRegression(l1_ratio=1, C=500, tol=0.01, solver="liblinear", fit_intercept=False)
    learner = OneVsRestClassifier(each).fit(vectors(counts), targets)
    matrix = np.vstack([one.coef_ for one in learner.estimators_]).T.copy()
    return lambda counts: (vectors(counts) @ matrix).argmax(axis=1)


def vector_space(learner):
    def learn(counts, targets):
        total, a = len(targets), by_class(counts > 0, targets)
        df, n = a.sum(axis=0), np.bincount(targets)[:, None]
        cells = (a, df * n), (df - a, df * (total - n)), (n - a, (total - df) * n)
        cells += ((total - n - df + a, (total - df) * (total - n)),)
        information = sum(c * np.log(np.maximum(c, 1) * total / np.maximum(m, 1)) for c, m in cells)
        information[a * total < df * n] = -1
        best = np.argsort(-information, axis=1)[:, :3000]
        kept = np.unique(best[np.take_along_axis(information, best, axis=1) >= 0])
        weighting = TfidfTransformer(sublinear_tf=True)
        learner.fit(weighting.fit_transform(counts[:, kept]), targets)
        return lambda counts: learner.predict(weighting.transform(counts[:, kept]))

    return learn


def boosted_centroid(counts, targets):
    weighting = TfidfTransformer(sublinear_tf=True, smooth_idf=False).fit(counts)
    weighting.idf_ -= 1
    vectors, classes = weighting.transform(counts), targets.max() + 1

    def rounds(chosen):
        weights, total = chosen.astype(float), 0
        for _ in range(30):
            centroids = normalize(by_class(vectors, targets, weights)).T
            wrong = (vectors @ centroids).argmax(axis=1) != targets
            error = max(weights[wrong].sum() / weights.sum(), 1e-6)
            alpha = np.log((1 - error) / error * (classes - 1 if error >= 0.5 else 1)) / 2
            weights *= np.exp(np.where(wrong, alpha, -alpha))
            yield (total := total + alpha * centroids)

    held, best = np.random.default_rng(0).random(len(targets)) < 0.2, (-1, 0)
    unseen = vectors[held]
    for number, matrix in enumerate(rounds(~held)):
        best = max(best, (((unseen @ matrix).argmax(axis=1) == targets[held]).sum(), -number))
        if number + best[1] >= 4:
            break
    matrix = next(each for number, each in enumerate(rounds(held | ~held)) if number == -best[1]).copy()
    return lambda counts: (weighting.transform(counts) @ matrix).argmax(axis=1)


def forest(counts, targets):
    weighting = TfidfTransformer(sublinear_tf=True)
    learner = RandomForestClassifier(100, random_state=0).fit(weighting.fit_transform(counts), targets)
    return lambda counts: learner.predict(weighting.transform(counts))


def concentration(counts, targets):
    inside = by_class(counts > 0, targets)
    df, holders = inside.sum(axis=0), (inside > 0).sum(axis=0)
    focus = normalize(inside / np.bincount(targets)[:, None] * inside / df)
    matrix = normalize(
        np.log(len(targets) / df + 0.1) * np.log(len(inside) / holders + 0.001) * focus
    ).T.copy()
    return lambda counts: (normalize(counts) @ matrix).argmax(axis=1)


def method(recipe, crf):
    """(text -> words, the least documents of a term, (counts, targets) -> (counts -> answers))."""
    if recipe == "tibetan-forest":
        return crf_words(crf()), 2, forest
    neighbours = KNeighborsClassifier(15, metric="cosine", weights=lambda distance: 1.000001 - distance)
    return {
        "thuctc": (pairs, 2, thuctc),
        "vsm-knn": (jieba_words, 1, vector_space(neighbours)),
        "vsm-bayes": (jieba_words, 1, vector_space(MultinomialNB(alpha=0.02))),
        "boosted-centroid": (matched, 1, boosted_centroid),
        "concentration": (matched_both_ways, 1, concentration),
    }[recipe]


def train(words, targets, least_documents, learn):
    """From each text's words. Gives a function from words to answers."""
    counter = CountVectorizer(analyzer=lambda words: words, min_df=least_documents)
    answer = learn(counter.fit_transform(words), targets)
    return lambda words: answer(counter.transform(words))
