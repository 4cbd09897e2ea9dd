"""Corpora as people really have them: with near-duplicates, a rare label, or wrong labels."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamclf.learning import fit, train
from streamclf.learning.calibration.noise import wrong_share
from streamclf.learning.evaluation import score, weak_labels
from streamclf.learning.pipeline import dataset_for
from streamclf.learning.recipes.loader import load_recipe
from tests.support import twins
from tests.support.subjects import written

RECIPE = load_recipe("default")


def families(texts):
    return dataset_for(RECIPE, ["a", "b", *texts], ["x", *"y" * (len(texts) + 1)]).families[2:]


@pytest.mark.parametrize("copy", ["{}。", "【快讯】{}", "{} (2)", "转发：{}！"])
def test_near_duplicates_do_not_flatter_the_held_out_score(copy):
    texts, labels = written(600)
    doubled = [*texts, *map(copy.format, texts)]
    model, held_out = fit(doubled, labels * 2)
    fresh, true = written(3000, seed=1)
    out = model.classify(fresh)
    right = np.array(out.labels) == true
    assert (np.array(model.labels)[held_out] == labels * 2).mean() < right.mean() + 0.01 < 0.9
    assert right[~out.review].mean() > 0.94


def test_a_text_keeps_its_family_as_the_corpus_grows():
    texts, _ = written(2000)
    before = families(texts[:500])
    after = families([*texts, *(f"{text}。" for text in texts[:500])])
    assert len(set(before)) == 500 and before.tolist() == after[:500].tolist() == after[2000:].tolist()


def test_a_shared_footer_or_a_form_makes_no_family():
    texts, _ = written(300)
    assert len(set(families([text + "本文版权归作者所有，未经许可不得转载" * 3 for text in texts]))) == 300
    forms = [f"{text} {number}" for text in texts[:5] for number in range(100)]
    assert len(set(families([*texts, *forms]))) > 700


@given(st.lists(twins.texts, max_size=12))
def test_any_repeats_share_a_family(texts):
    found = families(texts * 2).tolist()
    assert found[: len(texts)] == found[len(texts) :]


@pytest.mark.parametrize("sizes", [(990, 10), (1000, 1000, 12)])
def test_a_rare_label_is_answered_or_flagged_and_is_named(sizes):
    recalls, (common, true) = [], written(sizes[:-1], seed=9)
    for seed in range(4):
        texts, labels = written(sizes, seed=seed)
        model, held_out = fit(texts, labels)
        rare = model.labels[-1]
        out = model.classify(written([0] * (len(sizes) - 1) + [500], seed=9)[0])
        found = np.array(out.labels) == rare
        recalls.append(found.mean())
        assert (found | out.review).mean() > 0.6
        assert (np.array(model.classify(common).labels) == true).mean() > 0.8
        assert list(weak_labels(score(labels, np.array(model.labels)[held_out]))) == [rare]
    assert np.mean(recalls) > 0.1


def test_a_few_more_examples_never_undo_a_rare_label_s_lift():
    (common, _), (rare, _) = written([450]), written([0, 100], seed=1)
    fresh, _ = written([0, 1000], seed=2)
    models = (train([*common, *rare[:size]], ["s0"] * 450 + ["s1"] * size) for size in range(30, 100, 5))
    recalls = [model.classify(fresh).labels.count("s1") / 1000 for model in models]
    assert min(recalls) > 0.3 and np.diff(recalls).min() > -0.15


@pytest.mark.parametrize("wrong", ["random", "shifted", "one"])
def test_some_wrong_labels_do_not_send_everything_to_review(wrong):
    (texts, labels), (fresh, true), chance = written(3200), written(3000, seed=1), random.Random(0)
    names = sorted(set(labels))
    step = {"random": lambda: chance.randrange(1, len(names)), "shifted": lambda: 1}.get(wrong)
    spoilt = [names[(names.index(x) + step()) % len(names)] if step else names[0] for x in labels[3000:]]
    clean = train(texts[:3000], labels[:3000]).classify(fresh)
    out = train(texts, labels[:3000] + spoilt).classify(fresh)
    assert 0.1 < clean.review.mean() < out.review.mean() + 0.1 < clean.review.mean() + 0.25
    assert (np.array(out.labels) == true)[~out.review].mean() > 0.94


@pytest.mark.parametrize("share", [0, 0.03, 0.1])
def test_the_share_of_wrong_labels_is_found(share):
    chance = np.random.default_rng(0)
    confidence = 1 / (1 + np.exp(-chance.normal(2.5, 2, 20_000)))
    right = chance.random(20_000) < confidence * (1 - share)
    assert share - 0.015 < wrong_share(confidence, right) <= share + 0.005
