import random

import pytest

import streamclf
from streamclf.errors import TrainingError
from tests.support.news import news
from tests.support.subjects import written


@pytest.mark.parametrize("copies", [1, 2])
def test_planted_labels_come_first_with_the_right_suggestion(copies):
    (texts, true), chance = written(2000, own=0.45), random.Random(0)
    labels = [chance.choice(sorted(set(true) - {x})) if n % 20 == 0 else x for n, x in enumerate(true)]
    texts += [f"{text}。" for text in texts] * (copies - 1)
    found = streamclf.audit(iter(texts), iter(labels * copies))
    first = found[: 100 * copies]
    assert sum(s.index % 20 == 0 and s.suggested == true[s.index % 2000] for s in first) > 80 * copies
    assert [s.score for s in found] == sorted((s.score for s in found), reverse=True)
    assert all((s.text, s.label) == (texts[s.index], labels[s.index % 2000]) for s in found)
    assert all(s.label != s.suggested for s in found)


def test_a_clean_or_tiny_corpus_has_no_suspect():
    assert streamclf.audit(*zip(*news(100), strict=True)) == streamclf.audit(["a", "b"], ["x", "y"]) == []


def test_one_label_is_refused():
    with pytest.raises(TrainingError, match="two labels"):
        streamclf.audit(["a", "b"], ["x", "x"])
