"""Each selector, weighting and learner, against a worked example or scikit-learn or liblinear."""

from itertools import islice
from math import log

import numpy as np
import pytest
from liblinear import liblinearutil
from scipy.sparse import csr_matrix
from scipy.stats import chi2_contingency, entropy
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import mutual_info_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from streamclf.learning.counting import Counts
from streamclf.learning.recipes import centroids, learners, selectors
from streamclf.learning.recipes.forest import RandomForest
from streamclf.learning.recipes.weightings import TfIdf

CLASSES = 4


def counted(rows):
    rows = np.array(rows, np.uint16)
    return Counts(csr_matrix(rows), rows.sum(axis=1).astype(np.int64))


def sample(documents=200, terms=40):
    chance = np.random.default_rng(0)
    targets = chance.integers(CLASSES, size=documents).astype(np.int32)
    rates = chance.gamma(0.8, 0.3, (CLASSES, terms)) + 0.03
    return counted(chance.poisson(rates[targets])), targets


COUNTS, TARGETS = sample()
HOLDS = COUNTS.matrix.toarray() > 0
VECTORS = TfIdf()(COUNTS, TARGETS, CLASSES).apply(COUNTS)
TAUGHT, TAUGHT_TARGETS, UNSEEN = VECTORS[:150], TARGETS[:150], VECTORS[150:]

# Three documents of class 0 and two of class 1. Term 0 is in class 0 only, 1 in all, 2 mostly in class 1.
SMALL = counted([[2, 1, 0, 0], [1, 1, 0, 0], [1, 3, 1, 0], [0, 1, 1, 1], [0, 1, 2, 0]])
SMALL_TARGETS = np.array([0, 0, 0, 1, 1], np.int32)


def learn(learner, vectors=TAUGHT, targets=TAUGHT_TARGETS, classes=CLASSES):
    return learner(vectors, targets, classes, lambda: None)


def test_chi_square_is_the_best_of_pearsons_over_n():
    def pearson(holds, inside):
        table = [[np.sum(a & b) for a in (holds, ~holds)] for b in (inside, ~inside)]
        return chi2_contingency(table, correction=False).statistic / len(holds)

    expected = np.array([max(pearson(holds, k == TARGETS) for k in range(CLASSES)) for holds in HOLDS.T])
    assert selectors.chi_square(COUNTS, TARGETS) == pytest.approx(expected)
    assert list(selectors.ChiSquare(terms=7)(COUNTS, TARGETS, CLASSES)) == sorted(np.argsort(-expected)[:7])
    assert list(selectors.ChiSquare()(SMALL, SMALL_TARGETS, 2)) == [0, 1, 2]


def test_mutual_information_is_scikit_learns():
    expected = set()
    for held in selectors.by_class(COUNTS.matrix, TARGETS):
        inside = held.label == TARGETS
        theirs = {term: mutual_info_score(HOLDS[:, term], inside) for term in held.terms}
        ours = selectors.mutual_information(held, HOLDS.sum(axis=0)[held.terms], len(TARGETS))
        assert ours == pytest.approx(list(theirs.values()), abs=1e-12)
        commoner = [term for term in theirs if HOLDS[inside, term].mean() >= HOLDS[:, term].mean()]
        expected.update(sorted(commoner, key=theirs.get)[-3:])
    assert list(selectors.MutualInformation(terms_per_class=3)(COUNTS, TARGETS, CLASSES)) == sorted(expected)


def test_word_entropy_and_kl_distance_are_scipys():
    by_class = np.array([HOLDS[k == TARGETS].sum(axis=0) for k in range(CLASSES)])
    assert selectors.word_entropy(COUNTS, TARGETS) == pytest.approx(entropy(by_class + 1))
    distances = entropy(by_class, np.bincount(TARGETS)[:, None]) * HOLDS.mean(axis=0)
    assert selectors.kl_distance(COUNTS, TARGETS) == pytest.approx(distances)
    # For class 1, term 3 is the purer and term 2 the commoner.
    assert list(selectors.WordEntropy(terms_per_class=1)(SMALL, SMALL_TARGETS, 2)) == [0, 3]
    assert list(selectors.KlDistance(terms_per_class=1)(SMALL, SMALL_TARGETS, 2)) == [0, 3]


def test_scalable_selection_trades_purity_for_the_coverage_that_it_aims_at():
    # Term 0: (3 + 1) / (3 + 2) in class 0 over (0 + 1) / (2 + 2). Term 2: (3 / 4) / (2 / 5).
    assert selectors.probability_ratio(SMALL, SMALL_TARGETS) == pytest.approx([3.2, 16 / 15, 1.875, 2.5])
    chance = np.random.default_rng(0)
    rates = chance.gamma(1, 1, (CLASSES, 3000)) * 3 / np.arange(10, 3010)
    targets = chance.integers(CLASSES, size=2000).astype(np.int32)
    counts = counted(chance.poisson(rates[targets]))
    kept = selectors.Scalable(terms=300)(counts, targets, CLASSES)
    aim = (counts.matrix.nnz / 2000) ** (0.085 * log(300))
    assert (len(kept), counts.matrix[:, kept].nnz / 2000) == (300, pytest.approx(aim, rel=0.03))


@pytest.mark.parametrize(
    ("cut_offs", "kept"),
    [
        ({}, [0, 1, 2]),
        ({"min_class_documents": 1}, [0, 1, 2, 3]),
        ({"min_class_documents": 1, "min_class_share": 0.6}, [0, 1, 2]),
        ({"max_classes": 1}, [0]),
        ({"min_concentration": 0.6}, [0, 2]),
    ],
)
def test_each_concentration_cut_off(cut_offs, kept):
    assert list(selectors.Concentrated(**cut_offs)(SMALL, SMALL_TARGETS, 2)) == kept


def test_weightings():
    theirs = TfidfTransformer(sublinear_tf=True).fit_transform(COUNTS.matrix.astype(float))
    assert VECTORS.toarray() == pytest.approx(theirs.toarray(), abs=1e-6)
    for weighting, expected in (
        (TfIdf("log1p", "thuctc", False), [log(3) * log(6 / 3), log(2) * log(6 / 5)]),
        (TfIdf("log", "plain", False), [(1 + log(2)) * log(5 / 3), 0]),
        (TfIdf("raw", "none"), [2 / 5**0.5, 1 / 5**0.5]),
    ):
        assert weighting(SMALL, SMALL_TARGETS, 2).apply(SMALL).toarray()[0, :2] == pytest.approx(expected)


def test_the_svm_is_scikit_learns():
    theirs = LinearSVC(C=2, tol=1e-6, dual=False).fit(TAUGHT, TAUGHT_TARGETS).decision_function(UNSEEN)
    assert learn(learners.Svm(c=2, tolerance=1e-5)).scores(UNSEEN) == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize(("penalty", "solver"), [("l1", 6), ("l2", 0)])
def test_logistic_regression_is_liblinears(penalty, solver):
    ours = learn(learners.Logistic(c=5, tolerance=1e-6, bias=False, penalty=penalty))
    rows = [{term + 1: value for term, value in enumerate(row) if value} for row in TAUGHT.toarray().tolist()]
    theirs = liblinearutil.train(TAUGHT_TARGETS.tolist(), rows, f"-s {solver} -c 5 -e 0.000001 -q")
    for place, label in enumerate(theirs.get_labels()):
        assert ours.matrix[:, label] == pytest.approx(theirs.get_decfun(place)[0], abs=1e-2)


def test_naive_bayes_is_scikit_learns():
    scores = learn(learners.NaiveBayes(smoothing=0.3)).scores(UNSEEN)
    theirs = MultinomialNB(alpha=0.3).fit(TAUGHT, TAUGHT_TARGETS).predict_proba(UNSEEN)
    assert normalize(np.exp(scores), "l1") == pytest.approx(theirs, abs=1e-5)


def test_the_neighbours_are_scikit_learns_and_vote_with_their_cosines():
    distances, nearest = NearestNeighbors(n_neighbors=5, metric="cosine").fit(TAUGHT).kneighbors(UNSEEN)
    theirs = np.array(
        [((1 - distances) * (TAUGHT_TARGETS[nearest] == k)).sum(axis=1) for k in range(CLASSES)]
    ).T
    ours = learn(learners.NearestNeighbours(k=5), TAUGHT * 3)
    assert ours.scores(UNSEEN * 2) == pytest.approx(theirs, abs=2e-3)
    assert ours.credits(UNSEEN[0], 1).sum() == pytest.approx(theirs[0, 1] - theirs[0].mean(), abs=2e-3)


def test_the_forest_votes_as_scikit_learns_trees_do():
    # As in a fold, one class has no example.
    targets = np.array([0, 1, 3, 4], np.int32)[TAUGHT_TARGETS]
    theirs = RandomForestClassifier(30, random_state=0, oob_score=True).fit(TAUGHT, targets)
    ours = learn(RandomForest(trees=30), targets=targets, classes=5)
    assert ours.scores(UNSEEN)[:, theirs.classes_] == pytest.approx(theirs.predict_proba(UNSEEN))
    assert ours.out_of_bag[:, theirs.classes_] == pytest.approx(theirs.oob_decision_function_)


def means(weights):
    dense = TAUGHT.toarray()
    return [np.average(dense, axis=0, weights=weights * (k == TAUGHT_TARGETS)) for k in range(CLASSES)]


def test_the_centroid_answers_by_cosine_to_the_mean():
    expected = cosine_similarity(UNSEEN, means(np.ones(150)))
    assert learn(centroids.Centroid()).scores(UNSEEN) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("leave_one_out", [False, True])
def test_boosting_is_adaboost_with_sammes_alpha_past_one_half(leave_one_out):
    weights, errors = np.ones(150), []
    for ours in islice(centroids.boost(TAUGHT, TAUGHT_TARGETS, CLASSES, leave_one_out), 5):
        without = [
            cosine_similarity(TAUGHT[i], means(weights * (np.arange(150) != i)))[0] for i in range(150)
        ]
        cosines = np.array(without) if leave_one_out else cosine_similarity(TAUGHT, means(weights))
        wrong = cosines.argmax(axis=1) != TAUGHT_TARGETS
        errors.append(error := weights[wrong].sum() / weights.sum())
        alpha = log((1 - error) / error) / 2 + (error >= 0.5) * log(CLASSES - 1) / 2
        assert pytest.approx(alpha * normalize(means(weights)), abs=1e-5) == ours.centroids.T
        assert ours.cosines == pytest.approx(alpha * np.array(without), abs=1e-4)
        weights *= np.exp(np.where(wrong, alpha, -alpha))
    assert len(errors) >= 3 and (max(errors) >= 0.5 or not leave_one_out)


def test_boosting_keeps_the_rounds_within_a_point_of_the_best_held_out_accuracy():
    rounds = list(islice(centroids.boost(VECTORS, TARGETS, CLASSES, True), 4))
    rights = [
        np.sum(scores.argmax(axis=1) == TARGETS) for scores in np.cumsum([r.cosines for r in rounds], 0)
    ]
    last = max(i for i, right in enumerate(rights) if right >= max(rights) - 0.01 * len(TARGETS))
    expected = sum(each.centroids for each in rounds[: last + 1])
    matrix = learn(centroids.BoostedCentroid(max_rounds=4), VECTORS, TARGETS).matrix
    assert matrix / np.linalg.norm(matrix) == pytest.approx(expected / np.linalg.norm(expected), abs=1e-6)


def test_boosting_stops_when_no_mistake_is_left():
    vectors = csr_matrix(np.array([[1, 0], [1, 0], [0, 1], [0, 1]], np.float32))
    assert len(list(centroids.boost(vectors, np.array([0, 0, 1, 1], np.int32), 2, True))) == 1


def test_concentration_centroids():
    didf = np.log(5 / np.array([3, 5, 3, 1]) + 0.1)
    cidf = np.log(2 / np.array([1, 2, 2, 1]) + 0.001)
    # (F / n)(F / df) for each class
    fc = np.array([[1, 3 / 5, 1 / 3 * 1 / 3, 0], [0, 2 / 5, 2 / 3, 1 / 2]])
    vectors = TfIdf("raw", "none")(SMALL, SMALL_TARGETS, 2).apply(SMALL)
    ours = learn(centroids.Concentration(), vectors, SMALL_TARGETS, 2)
    assert pytest.approx(normalize(didf * cidf * fc), rel=1e-4) == ours.matrix.T
    strict = learn(centroids.Concentration(min_class_documents=2), vectors, SMALL_TARGETS, 2)
    assert (
        pytest.approx(normalize(didf * cidf * fc * [[1, 1, 0, 0], [0, 1, 1, 0]]), rel=1e-4) == strict.matrix.T
    )
