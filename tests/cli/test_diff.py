"""`models diff` on files, which needs no broker."""

import subprocess
import sys
from dataclasses import asdict

from streamclf.learning.gate.difference import difference
from tests.support.news import FIRST_LABELS, news, news_model

WITH_FOOD = (*FIRST_LABELS, "美食")


def test_a_difference_counts_every_change_and_shows_the_confident_ones_first():
    texts = [text for text, _ in news(60, WITH_FOOD, seed=1)]
    first, second = news_model(), news_model(labels=("体育", "财经", "美食"))
    found, was, now = (
        difference(first, second, texts, examples=100),
        *(m.classify(texts) for m in (first, second)),
    )
    assert found.changed == sum(a != b for a, b in zip(was.labels, now.labels, strict=True)) >= 120
    assert (found.before.flagged, found.after.flagged) == (was.review.sum(), now.review.sum())
    assert [c.count for c in found.changes] == sorted((c.count for c in found.changes), reverse=True)
    for change in found.changes:
        shown = [example.text for example in change.examples]
        assert (set(first.classify(shown).labels), set(second.classify(shown).labels)) == (
            {change.before},
            {change.after},
        )
        flags = [False] * change.confident + [True] * (change.count - change.confident)
        assert first.classify(shown).review.tolist() == flags
    warnings = difference(first, news_model(labels=("体育", "财经")), texts).warnings
    assert "科技 would lose 100% of its confident answers" in warnings
    same = asdict(difference(first, first, texts))
    assert (same["changed"], same["changes"], same["warnings"]) == (0, [], [])


def test_two_files_are_compared_on_a_file_of_texts(tmp_path):
    def diff(*arguments):
        command = [sys.executable, "-m", "streamclf", "models", "diff", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    news_model().save(tmp_path / "a.model")
    news_model(labels=WITH_FOOD).save(tmp_path / "b.model")
    (tmp_path / "texts.txt").write_text("足球联赛冠军\n火锅饺子\x1b[2J面条\n")
    said = diff("a.model", "b.model", "--unlabelled", "texts.txt").stdout
    assert "1 of 2 documents get another answer (50.0%)" in said
    assert "-> 美食: 1 document, 0 confident" in said and "火锅饺子\\x1b[2J面条" in said
    assert "c.model is no model file" in diff("a.model", "c.model").stderr
