import random
import string

import numpy as np
import pytest

from streamclf.errors import TrainingError
from streamclf.learning import train
from streamclf.learning.calibration.confidence import _threshold
from tests.support.news import news, news_model


def overlapping(count, seed):
    """Four classes that share most of their characters, so that about a fifth of the answers are wrong."""
    chance, characters = random.Random(seed), [chr(0x4E00 + i) for i in range(40)]
    weights = [[3 if i % 4 == k else 1 for i in range(40)] for k in range(4)]
    texts = ["".join(chance.choices(characters, weights[n % 4], k=14)) for n in range(count)]
    return texts, [str(n % 4) for n in range(count)]


@pytest.mark.parametrize("precision", [0.9, 0.95])
def test_confidence_is_honest_and_the_threshold_keeps_its_promise(precision):
    model, (texts, labels) = train(*overlapping(6000, 0), precision=precision), overlapping(6000, 1)
    out = model.classify(texts)
    right = np.array(out.labels) == labels
    gaps = np.bincount(np.minimum(out.confidence * 10, 9).astype(int), right - out.confidence)
    assert right.mean() < 0.85 and np.abs(gaps).sum() / len(right) < 0.04
    assert right[~out.review].mean() == pytest.approx(precision, abs=0.025)


@pytest.mark.parametrize("each", [4, 20, 300])
def test_nonsense_and_other_languages_are_for_review_however_large_a_class(each):
    model = train(*zip(*news(each, ("体育", "财经")), *news(each * 10, ("体育",), seed=1), strict=True))
    chance = random.Random(0)
    han = [chr(code) for code in range(0x4E00, 0x9FA6)]
    strange = [
        "".join(chance.choices(pool, k=size)) for pool in (han, string.printable) for size in (8, 400) * 50
    ]
    strange += [
        "The central bank raised its rates again, 球",
        "བོད་ཀྱི་སྐད་ཡིག 今",
        "これは日本の文章です",
        "",
        "。",
    ]
    out = model.classify(strange)
    assert out.review.all() and out.confidence.max() < 0.8


def test_a_few_new_words_do_not_make_a_text_strange():
    assert not news_model(300).classify(["今天足球联赛决赛球队教练表示满意"]).review.any()


def test_a_small_corpus_asks_sooner():
    assert news_model(4).threshold == 0.95
    small, large = (train(*overlapping(count, 0), precision=0.7).threshold for count in (200, 6000))
    assert 0.6 < large < 0.61 and small > 0.65


def test_a_toss_up_is_for_review_even_for_a_faultless_model():
    model = train(["好", "好 a", "好 b"] * 30 + ["坏", "坏 a", "坏 b"] * 30, ["x"] * 90 + ["y"] * 90)
    assert model.threshold >= 0.6


@pytest.mark.parametrize("precision", [0, 95, -1, float("nan")])
def test_a_precision_that_is_no_share_is_refused(precision):
    with pytest.raises(TrainingError, match=r"such as 0\.95"):
        train(["a", "b"], ["x", "y"], precision=precision)


def test_a_lucky_run_proves_no_precision_and_overconfidence_is_not_believed():
    confidence = np.linspace(0.99, 0.5, 300)
    lucky = np.arange(300) % 2 == 0
    lucky[:30] = True
    assert _threshold(confidence, lucky, 0.95, 0) == 0.95
    assert _threshold(confidence, np.arange(300) % 5 > 0, 0.95, 0) == 1
    assert _threshold(confidence, np.arange(300) < 100, 0.95, 0) < 0.85
