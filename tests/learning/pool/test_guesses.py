"""Learning from unlabelled texts, and quick trainings with guesses that have grown old."""

import random
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamclf import Model
from streamclf.corpus.descriptions import LabelDescription
from streamclf.errors import TrainingError
from streamclf.learning import fit, train
from streamclf.learning.dataset import folds_of
from streamclf.learning.pipeline import dataset_for, fit_dataset
from streamclf.learning.pool.guessing import guess
from streamclf.learning.pool.mix import examples_mix, held_to, pool_mix
from streamclf.learning.recipes.loader import load_recipe
from tests.support import twins
from tests.support.subjects import vocabulary, written

RECIPE = load_recipe("default")
TEXTS, LABELS = written(200)
POOL, POOL_LABELS = written(4000, seed=1)
FRESH = written(2000, seed=2)


def accuracy(model, texts=FRESH[0], labels=FRESH[1]):
    return np.mean(np.array(model.classify(texts, memory=False).labels) == labels)


@cache
def guesses():
    return guess(RECIPE, dataset_for(RECIPE, TEXTS, LABELS), POOL)


def quickly(texts, labels):
    return fit_dataset(RECIPE, dataset_for(RECIPE, texts, labels), 0.95, guesses=guesses()).model


def test_the_pool_teaches_but_is_never_remembered_scored_or_counted():
    model, held_out = fit(TEXTS, LABELS, unlabelled=iter(POOL))
    assert accuracy(model) > accuracy(train(TEXTS, LABELS)) + 0.1
    assert (model.examples, model.remembered, len(held_out)) == (200, 200, 200)
    assert model.guessed > 3000 and not model.knows(POOL).any() and not model.classify(POOL).human.any()
    assert model.to_bytes() == quickly(TEXTS, LABELS).to_bytes()
    assert Model.from_bytes(model.to_bytes()).guessed == model.guessed


def test_a_label_does_not_come_back_through_the_pool_to_flatter_its_held_out_score():
    chance = random.Random(0)
    labels = [chance.choice("xy") for _ in TEXTS]
    dataset = dataset_for(RECIPE, TEXTS, labels)
    made = guess(RECIPE, dataset, [text + ending for text in TEXTS for ending in "。！？"])
    training = fit_dataset(RECIPE, dataset, 0.95, guesses=made)
    assert (training.held_out == dataset.targets).mean() < 0.6
    assert training.model.classify(FRESH[0]).review.mean() > 0.95


def test_a_fold_s_guesses_do_not_follow_its_labels():
    own = folds_of(dataset_for(RECIPE, TEXTS, LABELS).families) == 0
    spoilt = [
        "s0" if held and n % 8 == 0 else label
        for n, (held, label) in enumerate(zip(own, LABELS, strict=True))
    ]
    other = guess(RECIPE, dataset_for(RECIPE, TEXTS, spoilt), POOL)
    _, here, there = np.intersect1d(guesses().hashes, other.hashes, return_indices=True)
    same = guesses().targets[:, here] == other.targets[:, there]
    assert same[0].all() and not same[1].all()


@pytest.mark.parametrize("pool", [[], ["", " "], TEXTS])
def test_a_pool_with_nothing_new_gives_the_plain_model_in_format_1(pool):
    data = train(TEXTS, LABELS, unlabelled=pool).to_bytes()
    assert data == train(TEXTS, LABELS).to_bytes() and data[16] == 1


def test_a_pool_that_misleads_is_not_used():
    chance, (texts, labels) = random.Random(0), written(1000)
    # Each text joins the words of two subjects that have nothing to do with each other.
    words = [word for subject in range(5) for word in vocabulary(subject)]
    chance.shuffle(words)
    pool = ["".join(chance.choices(words[n % 5 :: 5], k=12)) for n in range(5000)]
    model = train(texts, labels, unlabelled=pool)
    assert accuracy(model) >= accuracy(train(texts, labels)) - 0.01


def test_a_burst_of_one_label_does_not_bend_the_model():
    burst, _ = written([3000, 100, 100, 100, 100], seed=3)
    texts, labels = written(500)
    assert accuracy(train(texts, labels, unlabelled=burst)) >= accuracy(train(texts, labels)) - 0.01


@pytest.mark.parametrize("change", [{"s0": "z"}, {"s0": "s1"}, {"s0": "s1", "s1": "s0"}])
def test_old_guesses_follow_renamed_and_merged_labels(change):
    model = quickly(TEXTS, [change.get(label, label) for label in LABELS])
    true = [change.get(label, label) for label in FRESH[1]]
    assert accuracy(model, FRESH[0], true) > accuracy(quickly(TEXTS, LABELS)) - 0.02


def test_a_dropped_label_s_guesses_go_with_it():
    kept = [pair for pair in zip(TEXTS, LABELS, strict=True) if pair[1] != "s0"]
    model = quickly(*zip(*kept, strict=True))
    assert "s0" not in model.labels and 2000 < model.guessed < 0.9 * quickly(TEXTS, LABELS).guessed


def test_a_guessed_text_that_is_then_labelled_counts_as_labelled():
    before = quickly(TEXTS, LABELS)
    text = POOL[before.classify(POOL).confidence.argsort()[2000]]
    label = next(name for name in before.labels if name != before.classify([text]).labels[0])
    after = quickly([*TEXTS, text], [*LABELS, label])
    assert after.guessed == before.guessed - 1 and after.classify([text]).labels == [label]


def test_a_label_that_is_split_off_does_not_drown_in_old_guesses():
    def split(texts, labels):
        marks = vocabulary(0)[:3]
        return [
            "new" if y == "s0" and any(m in x for m in marks) else y
            for x, y in zip(texts, labels, strict=True)
        ]

    texts, labels = written(1500, seed=4)
    texts, labels = [*TEXTS, *texts], [*LABELS, *split(texts, labels)]
    new = [text for text, label in zip(FRESH[0], split(*FRESH), strict=True) if label == "new"]
    recalls = [
        accuracy(model, new, ["new"] * len(new)) for model in (quickly(texts, labels), train(texts, labels))
    ]
    assert recalls[0] > 0.75 * recalls[1] > 0.4


def test_descriptions_alone_make_a_model_that_vouches_for_nothing():
    described = [LabelDescription(f"s{k}", keywords=tuple(vocabulary(k)[:5])) for k in range(5)]
    alone, model = (train([], [], descriptions=described, unlabelled=pool) for pool in (None, POOL))
    assert accuracy(model) > accuracy(alone) + 0.1 > 0.5
    assert model.examples == 0 and set(model.classify(FRESH[0]).review_reason) <= {"uncertain", "unfamiliar"}


def test_a_label_with_no_example_is_answered_but_flagged():
    described = [LabelDescription("s5", keywords=tuple(vocabulary(5)[:20]))]
    texts, _ = written([200] * 6, seed=5)
    model = train(*written(1000), descriptions=described)
    out = model.classify([*texts, "".join(vocabulary(5)[:20])])
    new = np.array(out.labels) == "s5"
    assert new[-1] and out.review[new].all() and not out.review[~new].all()
    assert model.decide(*model.scores(texts)).review.tolist() == out.review[:-1].tolist()


def test_a_description_belongs_to_the_label_that_the_examples_spell_differently():
    model = train(TEXTS, LABELS, descriptions=[LabelDescription("Ｓ0", "zebra crossing")])
    assert len(model.labels) == 5 and model.classify(["zebra"]).labels == ["s0"]


def test_a_label_may_have_a_precision_of_its_own():
    described = [LabelDescription("s0", precision=0.995), LabelDescription("s1", precision=0.7)]
    plain, out = (train(*written(3000), descriptions=d).classify(FRESH[0]) for d in ((), described))
    flagged = [[each.review[each.top[:, 0] == k].mean() for k in range(3)] for each in (plain, out)]
    strict, lax, other = np.subtract(flagged[1], flagged[0])
    assert strict > 0.1 and lax < -0.05 and abs(other) < 0.05


@pytest.mark.parametrize("recipe", ["thuctc", "vsm-knn"])
def test_other_recipes_learn_from_a_pool_too(recipe):
    model = train(TEXTS, LABELS, recipe, unlabelled=POOL[:1500])
    assert model.guessed and accuracy(model) > accuracy(train(TEXTS, LABELS, recipe))


@settings(max_examples=25)
@given(
    st.lists(st.tuples(twins.texts, st.sampled_from("xy1")), max_size=6), st.lists(twins.texts, max_size=30)
)
def test_any_examples_and_pool_train(examples, pool):
    texts, labels = zip(("a", "x"), ("b", "y"), *examples, strict=True)
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        model = train(texts, labels, unlabelled=pool)
    assert np.isfinite(model.classify([*texts, *pool], memory=False).top_scores).all()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"unlabelled": "one text"}, "not one string"),
        ({"unlabelled": ["a", None]}, "unlabelled text 1 is NoneType"),
        ({"teacher": "any"}, "only labels unlabelled texts"),
    ],
)
def test_a_wrong_pool_is_refused(options, reason):
    with pytest.raises(TrainingError, match=reason):
        train(TEXTS, LABELS, **options)


def test_the_examples_mix_is_evened_only_as_far_as_chance_explains():
    assert examples_mix(np.array([8, 12, 9, 11])) == pytest.approx([0.25] * 4, abs=0.005)
    assert examples_mix(np.array([900, 90, 10])) == pytest.approx([0.9, 0.09, 0.01], abs=0.002)


@pytest.mark.parametrize("true", [[0.25] * 4, [0.7, 0.1, 0.1, 0.1]])
def test_the_pool_s_mix_is_found_through_a_confused_model(true):
    chance, targets = np.random.default_rng(0), np.arange(2000) % 4

    def answers(labels):
        return np.eye(4)[
            np.where(chance.random(len(labels)) < 0.6, labels, chance.integers(0, 2, len(labels)))
        ]

    pool = answers(chance.choice(4, 10_000, p=true))
    mix = pool_mix(np.full(4, 0.25), answers(targets), targets, pool)
    assert mix == pytest.approx(true, abs=0.04)
    assert held_to(mix, (pool + 0.2).astype(np.float32)).mean(axis=0) == pytest.approx(mix, abs=1e-3)


def test_labels_that_are_only_numbers_cannot_start_a_model():
    with pytest.raises(TrainingError, match="only numbers"):
        train([], [], descriptions=map(LabelDescription, "123"), unlabelled=POOL)
