"""Deciding on sets of labels and on parents, each beside a plain twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from streamclf.model.decider import Decider
from streamclf.model.file import Calibration, OwnThreshold, Sets

SCORES = st.lists(st.integers(-24, 24).map(lambda eighths: eighths / 8), min_size=2, max_size=40)


def decided(labels, scores, known=1.0, **more):
    calibration = Calibration(3.0, 0.5, 0.7, 0.95, **more)
    return Decider(labels, calibration)(np.array([scores], np.float32), np.array([known]))


@given(SCORES, st.integers(1, 8), st.sampled_from([0.0, 0.5]), st.booleans())
def test_sets_agree_with_the_formula(scores, most, bonus, always):
    labels, order = [f"l{k}" for k in range(len(scores))], np.argsort(-np.array(scores), kind="stable")
    out = decided(labels, scores, sets=Sets(0.25, bonus, -0.0625, most, 0.5, always))
    leads = np.array(scores) + 0.25 + bonus * (np.arange(len(scores)) == order[0])
    chances, chosen = (
        expit(3 * leads),
        [k for k in order if leads[k] > -0.0625 or (always and k == order[0])][: max(most, 3)],
    )
    assert out.all_labels == [[labels[k] for k in chosen]] and out.labels == [
        labels[order[0]] if chosen else None
    ]
    shown = order[: max(len(chosen), 3)]
    assert out.top[0, : len(shown)].tolist() == shown.tolist() and (out.top[0, len(shown) :] == -1).all()
    assert out.top_scores[0, : len(shown)] == pytest.approx(chances[shown], abs=1e-4)
    sides = np.maximum(chances, 1 - chances)
    sides[chosen[:1]] = chances[chosen[:1]]
    assert out.certainty[0] == pytest.approx(sides.prod() ** 0.5, abs=1e-3)
    assert out.review[0] == (out.certainty[0] < 0.7)


def test_no_label_is_an_answer_and_an_unknown_text_is_none():
    none, unknown = (decided([*"ab"], [-3, -3], known, sets=Sets(0, 0, 0, 2)) for known in (1.0, 0.0))
    assert (none.all_labels, none.labels, none.review_reason) == ([[]], [None], [None]) and none.answers[0]
    assert (unknown.all_labels, unknown.answers, unknown.review_reason) == ([[]], [None], ["unfamiliar"])


def test_a_set_needs_the_highest_of_its_labels_thresholds():
    more = {"sets": Sets(0, 0, 0, 3), "own": {"a": OwnThreshold(0.99, 0.99)}}
    assert [decided([*"abc"], row, **more).review[0] for row in ([1, 1, -1], [-1, 1, 1])] == [True, False]


@given(SCORES, st.data())
def test_a_parent_sums_over_all_its_children(scores, data):
    parents = [data.draw(st.sampled_from("PQR")) for _ in scores]
    out = decided([f"{parent} > {k}" for k, parent in enumerate(parents)], scores, spread=100.0)
    chances = np.exp(0.3 * np.array(scores))
    sums = {parent: chances[np.array(parents) == parent].sum() / chances.sum() for parent in parents}
    [parent] = out.parents
    assert (
        parent.confidence
        == pytest.approx(max(sums.values()), abs=1e-4)
        == pytest.approx(sums[parent.label], abs=2e-4)
    )
    assert parent.review == (out.review[0] and parent.confidence < np.float32(0.7))


def test_doubt_between_siblings_still_routes_to_their_parent():
    labels = ["食品", "食品 > 乳品", "食品 > 饮料", "其他"]
    unsure, sure, other = (decided(labels, row) for row in ([0, 3, 3, 0], [0, 0, 3, 0], [0, 0, 0, 3]))
    assert unsure.review[0] and [name for name, _ in unsure.routes()] == ["食品"]
    assert [name for name, _ in sure.routes()] == ["食品 > 饮料", "食品"]
    assert other.parents == [None] and [name for name, _ in other.routes()] == ["其他"]
    assert not list(decided(labels, [0, 3, 3, 0], known=-1.0).routes())
