import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamclf
from streamclf.model.decision import decide, in_lanes
from streamclf.model.predictions import Predictions
from tests.support import twins
from tests.support.news import news, news_model


@cache
def awkward_model(classes):
    """A model that knows most of what `twins.texts` draws."""
    chance, pool = np.random.default_rng(classes), list(twins.AWKWARD)
    own = [chance.choice(len(pool), 8) for _ in range(classes)]
    texts = ["".join(pool[i] for i in chance.choice(own[n % classes], 12)) for n in range(classes * 9)]
    model = streamclf.train(texts, [f"label {n % classes}" for n in range(len(texts))])
    return model, twins.Scorer(model)


@pytest.mark.parametrize("classes", [2, 8, 9, 16, 17, 40])
@given(texts=st.lists(twins.texts, max_size=6))
def test_the_scorer_matches_its_twin(classes, texts):
    model, twin = awkward_model(classes)
    out, shown = model.classify(texts, memory=False), min(classes, 3)
    assert len(out) == len(out.labels) == len(texts)
    for i, text in enumerate(texts):
        expected, strange = twin.probabilities(text)
        if expected is None:
            assert (out.labels[i], out.top[i].tolist(), out.confidence[i]) == (None, [-1] * 3, 0)
        else:
            assert out.top_scores[i, :shown] == pytest.approx(np.sort(expected)[::-1][:shown], abs=1e-3)
            assert out.top_scores[i, :shown] == pytest.approx(expected[out.top[i, :shown]], abs=1e-3)
            assert out.top[i, shown:].tolist() == [-1] * (3 - shown)
            assert out.labels[i] == model.labels[out.top[i, 0]]
        assert out.review[i] == (strange or float(out.confidence[i]) < model.threshold)


@given(st.lists(st.floats(width=32), min_size=2, max_size=40))
def test_any_scores_give_distinct_classes_in_order(scores):
    out = Predictions((), 1)
    calibration = awkward_model(2)[0].calibration.arguments()
    decide(in_lanes(np.array([scores], np.float32)), np.ones(1), len(scores), calibration, 0, out.arguments())
    top = out.top[0, : len(scores)].tolist()
    assert len(set(top)) == len(top) and set(top) <= set(range(len(scores)))
    if not np.isnan(scores).any():
        assert [scores[k] for k in top] == sorted(scores, reverse=True)[:3]


def test_long_and_hostile_texts_leave_no_trace_in_the_next():
    model, text = news_model(), "球队教练赢得决赛"
    long = [
        "a" * 10_000_000,
        "足球" * 600_000,
        "㌀" * 1_100_000,
        "ﬃ" * 1_100_000,
        "\0" * 50_000,
        "\ud800" * 50_000,
    ]
    out = model.classify([text, *long, text])
    assert out.labels == ["体育", None, "体育", None, None, None, None, "体育"]
    assert out.top_scores[0].tolist() == out.top_scores[-1].tolist()


def test_a_term_repeated_past_the_highest_count_scores_as_its_twin():
    model, twin = awkward_model(2)
    text = max(twins.AWKWARD, key=lambda one: model.scores([one])[1][0]) * 70_000
    expected, _ = twin.probabilities(text)
    assert model.classify([text]).confidence[0] == pytest.approx(max(expected), abs=1e-3)


def test_batches_threads_and_single_texts_agree():
    model, texts = news_model(), [text for text, _ in news(3000, seed=1)]
    expected = model.classify(texts).top_scores
    with ThreadPoolExecutor(4) as pool:
        for out in pool.map(model.classify, [texts] * 12):
            assert np.array_equal(out.top_scores, expected)
    assert np.array_equal([model.classify([text]).top_scores[0] for text in texts[::50]], expected[::50])
    assert np.array_equal(model.classify(iter(texts)).top_scores, expected)


def test_memory_holds_the_last_label_of_the_very_text():
    examples = [*news(30), ("足球联赛冠军", "体育"), ("足球联赛冠军\n", "财经"), ("", "科技")]
    model = streamclf.train(*zip(*examples, strict=True))
    texts = [" 足球联赛冠军\u3000", "足球联赛冠军。", "足球聯賽冠軍"]
    out = model.classify(texts)
    assert out.labels == ["财经", "体育", "体育"]
    assert out.human.tolist() == model.knows(texts).tolist() == [True, False, False]
    assert (out.confidence[0], out.review[0], out.top[0, 1]) == (1, False, -1)
    forgetful = model.classify(texts, memory=False)
    assert forgetful.labels[0] == "体育" and not forgetful.human.any()
    assert (model.examples, model.remembered) == (93, 92)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("足球", r"pass \[text\]"),
        (["a", None], "text 1 is NoneType"),
        ([b"a"], "text 0 is bytes"),
        (["a", 1.5], "float"),
    ],
)
def test_what_is_not_a_list_of_str_is_refused(texts, message):
    model, _ = awkward_model(2)
    for method in (model.classify, model.knows):
        with pytest.raises(TypeError, match=message):
            method(texts)


def test_classifying_imports_nothing_that_only_training_needs(tmp_path):
    news_model().save(path := tmp_path / "model")
    code = "import json, sys, streamclf; streamclf.Model.load(sys.argv[1]).classify(['a', 'b'])"
    for _ in range(2):  # the first run may have to compile
        done = subprocess.run(
            [sys.executable, "-c", f"{code}; print(json.dumps(list(sys.modules)))", path], capture_output=True
        )
    slow = {"scipy.sparse", "scipy.linalg", "sklearn", "opencc", "jieba", "liblinear", "pydantic"}
    assert not slow & set(json.loads(done.stdout))
