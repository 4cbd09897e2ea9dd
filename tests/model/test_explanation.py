import pytest
from hypothesis import given

import streamclf
from tests.support import twins
from tests.support.news import news


@pytest.fixture(scope="module")
def model():
    others = [
        ("my refund is late", "refund"),
        ("ask for a refund", "refund"),
        ("བོད་སྐད་ཡིག", "藏文"),
        ("བོད་ཡིག", "藏文"),
    ]
    return streamclf.train(*zip(*news(60), *others, strict=True))


@pytest.mark.parametrize(
    ("text", "deciding"),
    [
        ("今天北京的籃球消息", "籃球"),
        ("㎏😀ﬃ 昨晚芯片", "芯片"),
        ("ß… ＲＥＦＵＮＤ!", "ＲＥＦＵＮＤ"),
        ("ཀ་བོད་ཡིག།", "བོད་ཡིག"),
    ],
)
def test_the_first_span_is_the_deciding_word_as_it_was_written(model, text, deciding):
    first = model.explain(text)[0]
    assert first.text == text[first.start : first.end] == deciding


def test_a_weight_is_the_lift_of_the_score(model):
    twin, label = twins.Scorer(model), model.labels.index("体育")
    lifts = twin.scores("足球，足球")[0] - twin.arrays["bias"]
    (span,) = model.explain("足球，足球")
    assert span[:3] == (0, 2, "足球")
    assert span.weight == pytest.approx(lifts[label] - lifts.mean(), rel=1e-4)


def test_no_answer_has_no_spans(model):
    assert model.explain("") == model.explain("ꙮꙮ") == []


@given(text=twins.texts)
def test_spans_are_of_the_original_text_and_strongest_first(model, text):
    spans = model.explain(f"{text}足球{text}")
    assert all(span.text and span.text == f"{text}足球{text}"[span.start : span.end] for span in spans)
    weights = [span.weight for span in spans]
    assert weights == sorted(weights, reverse=True) and all(weight > 0 for weight in weights)
