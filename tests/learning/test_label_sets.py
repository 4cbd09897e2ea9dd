"""Several labels for a text, and labels in two levels. The texts are seeded and model-written."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamclf import Classifier, Model, Rule, audit, train
from streamclf.errors import TrainingError
from streamclf.learning import fit
from streamclf.learning.evaluation import evaluate, score
from streamclf.model.results import model_results
from tests.support import twins
from tests.support.subjects import tagged, vocabulary, written

TEXTS, LABELS = tagged(2000)
FRESH = tagged(2000, seed=1)


@cache
def model():
    return train(TEXTS, LABELS)


def test_sets_are_learned_and_unflagged_ones_are_right():
    found = evaluate(model(), *FRESH)
    assert found.micro.f1 > 0.93 and found.accuracy > 0.8
    assert found.all_unflagged.precision > 0.93 and found.all_unflagged.answers > 600
    out = model().classify(FRESH[0])
    assert out.labels == [next(iter(labels), None) for labels in out.all_labels]
    assert {len(labels) for labels in out.all_labels} >= {0, 1, 2, 3}


def test_each_label_s_probability_is_calibrated():
    out = model().classify(FRESH[0])
    true = np.array(
        [[f"s{k}" in labels for k in row] for row, labels in zip(out.top[:, :3], FRESH[1], strict=True)]
    )
    for low in (0, 0.25, 0.5, 0.75):
        inside = (low <= out.top_scores[:, :3]) & (out.top_scores[:, :3] <= low + 0.25)
        assert true[inside].mean() == pytest.approx(out.top_scores[:, :3][inside].mean(), abs=0.1)


def test_lists_of_one_label_give_the_single_label_model():
    texts, labels = written(200)
    single = train(texts, [[label, label] for label in labels])
    assert single.to_bytes() == train(texts, labels).to_bytes() and single.to_bytes()[16] == 1
    out = single.classify([texts[0], ""])
    assert out.all_labels == [labels[:1], []] and not single.multi_label


def test_the_memory_gives_back_whole_sets_and_beats_rules():
    copy = Model.from_bytes(model().to_bytes())
    ruled = Classifier(copy, [Rule("Legal > Letters", (TEXTS[0][:4], "律师"))])
    out = ruled.classify([*TEXTS, FRESH[0][0] + "律师"])
    assert out.all_labels == [*LABELS, ["Legal > Letters"]] and out.human[:-1].all() and not out.review.any()
    *_, last = model_results(ruled, out, [("id", "source", None)] * len(out))
    assert (last.by, last.routes(), copy.to_bytes()[16]) == ("rule", ["Legal > Letters", "Legal"], 2)


def test_each_label_has_its_own_explanation():
    text = "".join(vocabulary(0)[:4] + vocabulary(3)[:4])
    assert sorted(model().classify([text]).all_labels[0]) == ["s0", "s3"]
    first, second = (model().explain(text, label)[0] for label in ("s0", "s3"))
    assert first.start + first.end < 16 < second.start + second.end


def test_a_recipe_that_cannot_do_it_says_so():
    with pytest.raises(TrainingError, match="the recipe thuctc gives each text one label"):
        train(TEXTS, LABELS, "thuctc")


def test_scores_of_sets():
    found = score([["a", "b"], [], "a", ["b"]], [["b", "a"], ["a"], ["a", "b"], None])
    assert (found.examples, found.accuracy, found.micro.precision, found.micro.recall) == (4, 0.25, 0.6, 0.75)
    assert found.classes["a"].precision == pytest.approx(2 / 3) and found.classes["b"].recall == 0.5


def test_the_pool_teaches_sets_and_shows_an_untaught_subject():
    few, strange = (TEXTS[:100], LABELS[:100]), written([0] * 5 + [700], seed=5, own=0.6)[0]
    plain, pooled = train(*few), train(*few, unlabelled=TEXTS[100:])
    assert evaluate(pooled, *FRESH).micro.f1 > evaluate(plain, *FRESH).micro.f1 + 0.01
    wary = train(TEXTS, LABELS, unlabelled=[*tagged(1500, seed=2)[0], *strange[:500]])
    assert (
        wary.classify(strange[500:]).unfamiliar.mean() > 0.7 > 10 * wary.classify(FRESH[0]).unfamiliar.mean()
    )


def test_audit_finds_a_missing_label_and_a_wrong_one():
    planted = {i: sorted(set(LABELS[i]) ^ {f"s{i % 5}"}) for i in range(0, 2000, 41)}
    found = audit(TEXTS, [planted.get(i, labels) for i, labels in enumerate(LABELS)])[: len(planted)]
    mended = [each for each in found if each.index in planted and each.suggested == LABELS[each.index]]
    assert len(mended) > 0.6 * len(planted) and all(each.label == planted[each.index] for each in mended)


def test_parents_are_flagged_less_often_and_are_right():
    def in_levels(texts, labels):
        return texts, [f"p{int(label[1]) // 3} > {label}" for label in labels]

    levelled = train(*in_levels(*written([150] * 6)))
    found = evaluate(levelled, *in_levels(*written([400] * 6, seed=1)))
    assert found.parents.classes.keys() == {"p0", "p1"} and found.parents.all_unflagged.precision > 0.95
    assert found.parents.all_unflagged.answers > found.all_unflagged.answers and levelled.to_bytes()[16] == 1


def test_a_stray_set_leaves_every_text_its_label_and_parents_their_precision():
    texts, labels = written([40] * 8)
    labels = [[f"p{int(label[1]) % 2} > {label}"] for label in labels]
    stray = train(texts, [["p0 > s0", "p1 > s1"], *labels[1:]])
    texts, labels = written([200] * 8, seed=1)
    found = evaluate(stray, texts, [f"p{int(label[1]) % 2} > {label}" for label in labels])
    assert all(stray.classify(texts).all_labels) and (found.parents.all_unflagged.precision or 1) > 0.93


def test_a_blank_label_is_no_empty_set():
    with pytest.raises(TrainingError, match="label 1 is '', which is blank"):
        train([*"abc"], ["x", "", "y"])


@settings(max_examples=30)
@given(
    st.lists(st.tuples(twins.texts, st.lists(st.sampled_from(["a", "b", "c > d"]))), max_size=12),
    st.lists(twins.texts),
)
def test_any_sets_train_or_are_refused(examples, pool):
    texts, labels = [text for text, _ in examples], [labels for _, labels in examples]
    try:
        trained, held_out = fit(texts, labels, unlabelled=pool)
    except TrainingError as error:
        assert len({label for each in labels for label in each}) < 2 or "nothing to learn" in str(error)
        return
    last = {text.strip(): set(each) for text, each in examples}
    out = trained.classify([text for text in last if text])
    assert [*map(set, out.all_labels)] == [last[text] for text in last if text] and len(held_out) == len(
        texts
    )


@pytest.mark.parametrize("one_in", [1000, 10])
def test_a_label_that_nearly_every_text_has_costs_the_others_nothing(one_in):
    (texts, labels), (fresh, true) = written(500), written(2000, seed=1)
    tagged_too = [[label, "news"][: 1 + bool((n + 1) % one_in)] for n, label in enumerate(labels)]
    answers = train(texts, tagged_too).classify(fresh).all_labels
    right = np.mean([set(answer) - {"news"} == {label} for answer, label in zip(answers, true, strict=True)])
    assert right > evaluate(train(texts, labels), fresh, true).accuracy - 0.04
    assert all(set(answer) - {"news"} for answer in answers)
