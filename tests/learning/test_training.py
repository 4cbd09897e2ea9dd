import random
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from streamclf.errors import TrainingError
from streamclf.learning import fit, pipeline, train
from streamclf.learning.counting import Counts
from streamclf.learning.evaluation import evaluate
from streamclf.learning.linear import one_against_rest
from streamclf.learning.recipes import default, svm
from streamclf.learning.recipes.weightings import TfIdf
from tests.support import twins
from tests.support.news import WORDS, news


def columns(examples):
    return tuple(map(list, zip(*examples, strict=True)))


def counts_of(rows):
    matrix = csr_matrix(np.array(rows, np.uint16))
    return Counts(matrix, np.sum(rows, axis=1, dtype=np.int64))


def test_the_same_data_gives_the_same_bytes_even_in_threads():
    texts, labels = columns(news(200))
    with ThreadPoolExecutor(3) as pool:
        files = set(pool.map(lambda _: train(texts, labels).to_bytes(), range(6)))
    assert files == {train(iter(texts), iter(labels)).to_bytes()}


@pytest.mark.parametrize("each", [1, 2, 4, 30])
@pytest.mark.parametrize("labels", [("体育", "财经"), tuple(WORDS)])
def test_tiny_corpora_learn_their_own_examples(each, labels):
    texts, labels = columns(news(each, labels))
    assert train(texts, labels).classify(texts, memory=False).labels == labels


@pytest.mark.parametrize("each", [4, 100, 3000])
@pytest.mark.parametrize(
    ("taught", "close"),
    [
        ("今天暴雨台风寒潮预警发布", ["昨晚暴雨台风寒潮预警", "台风寒潮预警"]),
        ("电竞战队夺得联赛冠军", ["电竞战队再次夺得联赛冠军", "电竞战队夺得冠军"]),
    ],
)
def test_one_example_teaches_a_label_and_takes_nothing_from_the_others(each, taught, close):
    model = train(*columns([*news(each), (taught, "新")]))
    assert model.classify([taught, *close], memory=False).labels == ["新"] * 3
    assert each < 100 or evaluate(model, *columns(news(100, seed=1))).accuracy > 0.99


@pytest.mark.parametrize(
    ("texts", "labels", "reason"),
    [
        ([], [], "no examples"),
        (["a", "b"], ["x", "x"], "every example has the label 'x'"),
        (["", " "], ["x", "y"], "nothing to learn"),
        (["a", "b"], ["x"], "more texts than labels"),
        (["a"], ["x", "y"], "more labels than texts"),
        (["a", None], ["x", "y"], "text 1 is NoneType"),
        (["a", "b"], ["x", 2], "label 1 is int"),
        (["a", "b"], ["x", [["y"]]], "label 1 is list"),
        (["a", "b"], ["x", " "], "blank"),
        (["a", "b"], ["x", "\ud800"], "not valid Unicode"),
        ("ab", "xy", "not one string"),
        (["a"] * 2001, list(map(str, range(2001))), "over 2,000 labels"),
    ],
)
def test_what_cannot_train_says_why(texts, labels, reason):
    with pytest.raises(TrainingError, match=reason):
        train(texts, labels)


@given(st.lists(st.tuples(twins.texts, st.sampled_from("xyz")), max_size=8))
def test_any_texts_train_and_are_remembered(examples):
    examples = [("a", "x"), ("b", "y"), *examples]
    texts, labels = columns(examples)
    last = {text.strip(): label for text, label in examples}
    model = train(np.array(texts, object), np.array(labels))
    assert model.classify(texts).labels == [last[text.strip()] for text in texts]
    assert np.isfinite(model.classify(texts, memory=False).top_scores).all()


def test_texts_are_not_kept():
    class Text(str):
        pass

    alive, most = weakref.WeakSet(), 0

    def texts():
        nonlocal most
        for number in range(1000):
            alive.add(text := Text(f"{number} " + "足球股市"[number % 2 :: 2] * 2500))
            most = max(most, len(alive))
            yield text

    train(texts(), ["x", "y"] * 500)
    assert most < 300


def test_progress_runs_to_its_end():
    calls = []
    train(*columns(news(10)), progress=lambda *call: calls.append(call))
    steps = [done for done, total in calls if total]
    assert calls[0] == (30, None) and steps == sorted(steps) and calls[-1][0] == calls[-1][1]


def test_held_out_answers_come_from_a_model_that_saw_neither_the_text_nor_its_repeat():
    chance = random.Random(0)
    noise = [
        ("".join(chance.choices("甲乙丙丁戊己庚辛壬癸子丑寅卯", k=12)), chance.choice("xy"))
        for _ in range(300)
    ]
    texts, labels = columns([*noise, *noise, *news(50), ("ꙮ", "x")])
    model, held_out = fit(texts, labels)
    right = held_out == [model.labels.index(label) for label in labels]
    assert held_out.dtype == np.int32 and held_out[-1] == pipeline.NO_ANSWER
    assert held_out[:300].tolist() == held_out[300:600].tolist()
    assert right[:600].mean() < 0.6 and right[600:-1].mean() > 0.95


def test_a_large_corpus_scores_a_third_that_stays_as_it_grows(monkeypatch):
    monkeypatch.setattr(pipeline, "ENOUGH_HELD_OUT", 50)
    small, large = (fit(*columns(news(each))).held_out != pipeline.NOT_SCORED for each in (200, 300))
    assert 0.28 < small.mean() < 0.39 and small.tolist() == large[:600].tolist()


@pytest.mark.parametrize("classes", [2, 16, 37])
@pytest.mark.parametrize("jumps", [svm.JUMPS, 40], ids=["one by one", "in runs"])
def test_the_weighted_svms_match_scikit_learn(monkeypatch, classes, jumps):
    monkeypatch.setattr(svm, "JUMPS", jumps)
    monkeypatch.setattr(svm, "TOLERANCE", 1e-10)
    monkeypatch.setattr(svm, "MOST_PASSES", 1000)
    chance = np.random.default_rng(0)
    vectors = csr_matrix(chance.poisson(0.2, (300, 60)).astype(np.float32) / 3)
    targets, (own, other) = np.arange(300) % classes, chance.uniform(0.2, 3, (2, 300))
    learned = svm.add_svms(np.zeros((60, classes), np.float32), vectors, targets, own, other, lambda: None)
    for k in range(classes):
        expected = LinearSVC(tol=1e-8).fit(vectors, targets == k, np.where(targets == k, own, other))
        assert learned.scores(vectors)[:, k] == pytest.approx(expected.decision_function(vectors), abs=2e-3)


@pytest.mark.parametrize("recipe", ["default", "thuctc"])
def test_more_tied_terms_than_a_model_keeps(recipe):
    chance = random.Random(0)
    texts = ["".join(chr(chance.randrange(0x4E00, 0x5E00)) for _ in range(1300)) for _ in range(400)]
    labels = [f"l{n % 20}" for n in range(400)]
    model = train(texts * 2, labels * 2, recipe)
    assert np.mean(np.array(model.classify(texts, memory=False).labels) == labels) > 0.9


def test_tf_idf_and_the_svm_match_scikit_learn():
    chance = np.random.default_rng(0)
    rows, targets = chance.poisson(0.4, (90, 30)), chance.integers(0, 3, 90).astype(np.int32)
    vectors = TfIdf()(counts_of(rows), targets, 3).apply(counts_of(rows))
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(rows)
    assert vectors.toarray() == pytest.approx(expected.toarray(), abs=1e-6)
    learned = one_against_rest(vectors, targets, 3, lambda: None, "-s 1 -c 1 -e 0.00001")
    peer = LinearSVC(tol=1e-6).fit(expected, targets)
    assert learned.scores(vectors) == pytest.approx(peer.decision_function(expected), abs=1e-3)


def test_the_default_weights_by_a_worked_example():
    # Three terms: in both documents of one class; in one document; in all four.
    counts = counts_of([[2, 1, 1], [1, 0, 1], [0, 0, 5], [0, 0, 1]])
    weighting = default.weigh(counts, np.array([0, 0, 1, 1], np.int32), 2)
    once = (np.log(5 / 2) + 1) ** 0.4 * np.sqrt(1 / 2)
    assert weighting.terms == pytest.approx(
        [(np.log(5 / 3) + 1) ** 0.4 * np.sqrt(2 / 3), once, np.sqrt(0.001 * 4 / 5)]
    )
    assert weighting.unknown == pytest.approx(once)
