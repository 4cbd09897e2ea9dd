"""Rows' weights and origins."""

import numpy as np

from streamclf.learning.dataset import Origin
from streamclf.learning.pipeline import NOT_SCORED, dataset_for, fit_dataset
from streamclf.learning.recipes.loader import load_recipe
from tests.support.recipes import muddled_news

RECIPE = load_recipe("default")


def test_a_guess_teaches_but_is_never_remembered_scored_or_counted():
    texts, labels = muddled_news(300)
    dataset = dataset_for(RECIPE, [*texts, *["zebra crossing"] * 9], [*labels, *[labels[0]] * 9])
    dataset.origins[300:] = Origin.GUESS
    model, held_out, _ = fit_dataset(RECIPE, dataset, 0.95)
    answer = model.classify(["zebra crossing"])
    assert answer.labels == [labels[0]] and not answer.human[0]
    assert model.examples == 300 and model.knows(texts).all()
    assert (held_out == NOT_SCORED).tolist() == [False] * 300 + [True] * 9


def test_the_heavier_of_two_contrary_rows_wins():
    dataset = dataset_for(RECIPE, ["zebra", "zebra", "apple", "pear"], ["a", "b", "a", "b"])
    for weights, label in (([5, 1, 1, 5], "a"), ([1, 5, 5, 1], "b")):
        model, *_ = fit_dataset(RECIPE, dataset._replace(weights=np.array(weights)), 0.95)
        assert model.classify(["zebra"], memory=False).labels == [label]
