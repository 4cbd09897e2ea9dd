"""What holds for a model of every recipe. tests/topology/test_recipes.py serves each through a worker."""

import contextlib
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamclf import Model, train
from streamclf.errors import ModelError, TrainingError
from streamclf.learning import fit
from streamclf.learning.comparison import calibration_error
from streamclf.learning.pipeline import NOT_SCORED
from streamclf.learning.recipes.learners import Learner
from streamclf.learning.recipes.loader import make_recipe, recipe_names
from streamclf.learning.recipes.selectors import Selector
from streamclf.learning.recipes.tokenizers import TokenizerChoice
from streamclf.model import file
from streamclf.model.tokenizer import pack
from tests.support.news import news
from tests.support.recipes import muddled_news

TEXTS, LABELS = muddled_news(1500)
UNSEEN, TRUTH = muddled_news(1500, seed=1)
every_recipe = pytest.mark.parametrize("recipe", recipe_names())


@cache
def fitted(recipe):
    return fit(TEXTS, LABELS, recipe, precision=0.88)


def answers(model, texts):
    out = model.classify(texts, memory=False)
    return list(zip(out.top.tolist(), out.top_scores.tolist(), out.review.tolist(), strict=True))


@every_recipe
def test_it_learns_and_its_confidence_is_calibrated(recipe):
    model, held_out = fitted(recipe)
    out = model.classify(UNSEEN, memory=False)
    right = np.array(out.labels) == np.array(TRUTH)
    assert model.recipe == recipe and 0.65 < right.mean() < 0.9
    assert calibration_error(right, out.confidence) < 0.06
    assert (~out.review).sum() > 100 and right[~out.review].mean() > 0.84
    scored = held_out != NOT_SCORED
    held_out_right = held_out[scored] == np.searchsorted(model.labels, LABELS)[scored]
    assert scored.sum() >= 600 and held_out_right.mean() == pytest.approx(right.mean(), abs=0.06)


@every_recipe
def test_the_same_data_makes_the_same_model_and_it_survives_saving(recipe, tmp_path):
    model = fitted(recipe).model
    train(iter(TEXTS), iter(LABELS), recipe, precision=0.88).save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == model.to_bytes()
    assert answers(Model.load(tmp_path / "model"), UNSEEN) == answers(model, UNSEEN)


@every_recipe
def test_answers_are_the_same_alone_in_a_long_batch_and_in_threads(recipe):
    model, texts = (
        fitted(recipe).model,
        [*UNSEEN[:100], "", "。", "".join(UNSEEN) * 3, "\ud800", *UNSEEN[100:120]],
    )
    alone = [answers(model, [text])[0] for text in texts]
    assert answers(model, UNSEEN * 2 + texts)[-len(texts) :] == alone
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: answers(model, texts), range(4))) == [alone] * 4
    assert answers(model, []) == []


@every_recipe
def test_it_remembers_examples_and_admits_what_it_does_not_know(recipe):
    model = fitted(recipe).model
    out = model.classify([TEXTS[0], "zzzz qqqq", ""])
    assert (out.labels, list(out.human), list(out.review)) == ([LABELS[0], None, None], [1, 0, 0], [0, 1, 1])
    assert list(model.knows([TEXTS[0], "足球"])) == [True, False]


@every_recipe
def test_it_explains_with_spans_of_the_text_as_it_was_written(recipe):
    text = "ﬃ，今天 記者表示：這個聯賽冠軍和籃球教練"
    model = fitted(recipe).model
    spans = model.explain(text)
    assert model.classify([text]).labels == ["体育"]
    assert set(spans[0].text) & set("聯賽冠軍籃球教練")
    assert all(text[span.start : span.end] == span.text and span.weight > 0 for span in spans)
    assert model.explain("zzzz") == []


@every_recipe
@settings(max_examples=15)
@given(st.lists(st.tuples(st.text("足球股市的a ་ཀ。", max_size=8), st.sampled_from("abc")), max_size=8))
def test_a_tiny_corpus_makes_a_model_or_a_clear_error(recipe, examples):
    texts = [text for text, _ in examples]
    with contextlib.suppress(TrainingError):
        model = train(texts, [label for _, label in examples], recipe)
        assert np.isfinite(model.classify(texts, memory=False).top_scores).all()


def mixtures():
    for slot, kinds in (("tokenizer", TokenizerChoice), ("selector", Selector), ("learner", Learner)):
        for kind in get_args(kinds):
            yield {"base": "vsm-bayes", slot: kind.__struct_config__.tag}
    yield {"tokenizer": {"name": "jieba", "pairs": True}}
    yield {"learner": "knn"}
    yield {"base": "thuctc", "learner": {"name": "forest", "trees": 20}}


@pytest.mark.parametrize("parts", list(mixtures()), ids=lambda parts: "-".join(map(str, parts.values())))
def test_parts_mix(parts):
    model = train(TEXTS[:600], LABELS[:600], make_recipe(parts, "mixed"))
    assert np.mean(np.array(model.classify(UNSEEN).labels) == np.array(TRUTH)) > 0.6
    assert model.explain("联赛冠军球队")


def test_concentration_rejects_under_its_threshold():
    texts, labels = zip(*news(100), strict=True)
    models = [
        fit(texts, labels, make_recipe({"base": "concentration", "learner": {"reject": reject}}, "own"))
        for reject in (0, 0.3)
    ]
    lenient, strict = (model.classify(["北京消息今天足球", "足球联赛冠军球队教练"]) for model, _ in models)
    assert (lenient.labels, strict.labels, strict.review[0]) == (["体育", "体育"], [None, "体育"], True)
    assert np.sum(models[1].held_out == -1) > np.sum(models[0].held_out == -1)


def test_a_forest_is_not_flattered_by_repeated_texts():
    random_labels = [str(i % 2) for i in range(200)]
    model, held_out = fit(TEXTS[:200] * 3, random_labels * 3, "tibetan-forest")
    assert np.mean(held_out == np.searchsorted(model.labels, random_labels * 3)) < 0.65


def damages(array):
    yield None
    yield array.ravel()[:-1] if array.size else np.zeros(1, array.dtype)
    yield np.zeros(array.shape, np.int16)
    if array.dtype.kind == "f":
        yield np.full_like(array, np.nan)


OWN_ARRAYS = ("stop_words", "word", "own_", "markov_", "crf_", "knn_", "forest_")


@pytest.mark.parametrize("recipe", ["vsm-knn", "tibetan-forest"])
def test_a_damaged_array_is_a_model_error(recipe):
    _, header, arrays = file.decode(fitted(recipe).model.to_bytes())
    changes = [(name, bad) for name in arrays if name.startswith(OWN_ARRAYS) for bad in damages(arrays[name])]
    changes += [("stop_words", pack(b"\xff\n")), ("stop_words", pack(bytes(70 << 20)))]
    if recipe == "vsm-knn":
        changes += [
            (name, arrays[name] + 10**6) for name in ("knn_documents", "knn_labels", "knn_starts", "knn_k")
        ]
        changes += [("knn_starts", arrays["knn_starts"][::-1]), ("own_words", pack(b"a" * 500 + b"\n"))]
    else:
        changes += [
            (name, arrays[name] + 10**6) for name in ("forest_terms", "forest_rights", "forest_roots")
        ]
        changes += [("forest_rights", arrays["forest_rights"] * 0)]  # a walk that would never end
    for name, bad in changes:
        changed = {key: array for key, array in (arrays | {name: bad}).items() if array is not None}
        # A forest without its last root is still a forest.
        if name != "forest_roots" or bad is None or len(bad) == len(arrays[name]):
            with pytest.raises(ModelError, match="damaged"):
                Model.from_bytes(file.encode(header, changed))


def test_models_run_without_the_training_libraries_and_jieba_leaves_no_trace(tmp_path):
    for recipe in recipe_names():
        fitted(recipe).model.save(tmp_path / f"{recipe}.model")
    program = """if True:
        import pathlib, sys, streamclf
        for path in pathlib.Path().glob("*.model"):
            assert streamclf.Model.load(path).classify(["足球联赛冠军"]).labels == ["体育"]
        assert not {"jieba", "sklearn", "pycrfsuite", "liblinear", "scipy.sparse"} & set(sys.modules)
        streamclf.train(["足球联赛", "股市银行"], ["a", "b"], "vsm-bayes")
    """
    (tmp_path / "temp").mkdir()
    variables = os.environ | {"TMPDIR": str(tmp_path / "temp")}
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=variables, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not list((tmp_path / "temp").iterdir())


def test_training_does_not_keep_the_text():
    def peak(count):
        tracemalloc.start()
        train((TEXTS[i] * 2000 for i in range(count)), LABELS[:count], "concentration")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(20)  # lays out the dictionary
    # The further 400 texts are about 20 MB.
    assert peak(500) < peak(100) + 4_000_000
