from collections import Counter
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from streamclf.errors import CorpusError
from streamclf.learning import train
from streamclf.learning.evaluation import evaluate, score, score_flagged
from tests.support.news import news


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([*"abd", None])), min_size=1))
def test_scores_match_scikit_learn(pairs):
    true, predicted = zip(*pairs, strict=True)
    result = score(true, predicted)

    def expected(average):
        answers, labels = [label or "none" for label in predicted], list(result.classes)
        return precision_recall_fscore_support(true, answers, labels=labels, average=average, zero_division=0)

    assert result.accuracy == pytest.approx(sum(a == b for a, b in pairs) / len(pairs))
    assert astuple(result.micro)[:3] == pytest.approx(expected("micro")[:3])
    assert astuple(result.macro)[:3] == pytest.approx(expected("macro")[:3])
    for scores, row in zip(result.classes.values(), zip(*expected(None), strict=True), strict=True):
        assert astuple(scores) == pytest.approx(row)


def test_confusions_come_commonest_first():
    result = score("aaabbb", ["b", None, "a", "a", "a", "b"])
    assert list(map(astuple, result.confusions)) == [("b", "a", 2), ("a", None, 1), ("a", "b", 1)]


def test_memory_does_not_help():
    model = train(*zip(*news(50), *[("足球联赛冠军", "体育")] * 5, ("足球联赛冠军", "财经"), strict=True))
    result = evaluate(model, ["足球联赛冠军", "股市基金"], ["财经", "财经"])
    assert (result.accuracy, result.trained_on) == (0.5, 1)


def test_nothing_to_evaluate():
    with pytest.raises(CorpusError, match="no examples"):
        score([], [])


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([*"abd", None]), st.booleans()), min_size=1)
)
def test_unflagged_answers_are_counted_by_the_label_answered(rows):
    result = score_flagged(Counter(rows))

    def expected(labels):
        right = [true == given for true, given, flagged in rows if given in labels and not flagged]
        return len(right), sum(right) / len(right) if right else None

    assert {name: astuple(each) for name, each in result.unflagged.items()} == {
        name: expected([name]) for name in result.classes
    }
    assert astuple(result.all_unflagged) == expected(list("abd"))
    assert result.classes == score(*list(zip(*rows, strict=True))[:2]).classes
