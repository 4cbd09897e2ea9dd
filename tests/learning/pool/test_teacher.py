import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from streamclf import train
from streamclf.corpus.descriptions import LabelDescription
from streamclf.errors import TrainingError
from streamclf.learning.pool.teacher import Teacher
from tests.support.news import WORDS, news
from tests.support.subjects import written

NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@cache
def real():
    pytest.importorskip("sentence_transformers", reason="needs the extra teacher")
    return Teacher(NAME)


def test_a_missing_extra_gives_the_command_that_mends_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(TrainingError, match=r"pip install 'streamclf\[teacher\]'"):
        train(["a", "b"], ["x", "y"], unlabelled=["c"], teacher=NAME)


@pytest.mark.slow
def test_a_missing_model_gives_the_command_that_mends_it(tmp_path):
    real()
    with pytest.raises(TrainingError, match=r"cannot load the teacher .*hf download"):
        Teacher(tmp_path)
    with pytest.raises(TrainingError, match="there is no such folder"):
        Teacher(tmp_path / "absent")


@pytest.mark.slow
def test_english_names_label_chinese_texts_and_the_model_serves_without_the_teacher(tmp_path):
    names = dict(zip(WORDS, ("sports", "finance", "technology", "food", "weather"), strict=True))
    pool = [text for text, _ in news(60, tuple(WORDS))]
    model = train([], [], unlabelled=pool, descriptions=map(LabelDescription, names.values()), teacher=real())
    texts, labels = zip(*news(50, tuple(WORDS), seed=1), strict=True)
    assert np.mean(np.array(model.classify(texts).labels) == [names[label] for label in labels]) > 0.9
    model.save(tmp_path / "model")
    code = "import sys, streamclf; streamclf.train('ab'.split('a'), ['x', 'y'], unlabelled=['b c']);"
    code += "streamclf.Model.load(sys.argv[1]).classify(['a']); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, tmp_path / "model"], check=True)


@pytest.mark.slow
def test_each_text_is_embedded_once():
    teacher, counts = real(), []
    first = teacher.embed(
        ["足球", "银行", "足球", "\ud800", "长" * 100_000], lambda _, total: counts.append(total)
    )
    again = teacher.embed(["银行", "天气", "足球"], lambda _, total: counts.append(total))
    assert counts == [4, 1] and np.array_equal(first[:2], again[[2, 0]])


@pytest.mark.slow
def test_a_teacher_that_does_not_know_the_language_changes_nothing():
    def tibetan(texts):
        return [
            "་".join("".join(chr(0xF49 + ord(c) // 20**n % 20) for n in range(3)) for c in x) for x in texts
        ]

    (texts, labels), pool = written(200, own=0.6), tibetan(written(200, seed=1, own=0.6)[0])
    models = [train(tibetan(texts), labels, unlabelled=pool, teacher=each) for each in (real(), None)]
    assert models[0].version == models[1].version
