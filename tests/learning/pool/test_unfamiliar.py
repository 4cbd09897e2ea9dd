"""Subjects that no label covers: flagging them, and grouping them."""

import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamclf import Model, train
from streamclf.corpus.descriptions import LabelDescription
from streamclf.learning.pool.subjects import find_subjects
from streamclf.learning.pool.terms import telling_terms
from streamclf.learning.pool.topics import varied
from streamclf.model.file import decode
from tests.support import twins
from tests.support.news import WORDS, news
from tests.support.subjects import vocabulary, written

TAUGHT = written(2000, own=0.4)
NEW = written([0] * 5 + [500], seed=3, own=0.4)[0]
FRESH = written(2000, seed=2, own=0.4)[0]


@cache
def wary():
    return train(*TAUGHT, unlabelled=written([600] * 6, seed=1, own=0.4)[0])


def test_an_untaught_subject_is_flagged_and_taught_ones_hardly_more():
    plain = train(*TAUGHT)
    new, old = wary().classify(NEW), wary().classify(FRESH)
    assert (~new.review).mean() < (~plain.classify(NEW).review).mean() / 3
    assert new.review_reason.count("unfamiliar") > 400 and old.review_reason.count("unfamiliar") < 100
    assert old.review.mean() < plain.classify(FRESH).review.mean() + 0.03
    assert set(new.labels) <= set(plain.labels) == set(wary().labels)


@pytest.mark.parametrize("style", ["{}", "本台记者现场报道{}欢迎订阅转发", "{:.8}"])
def test_a_pool_in_another_style_is_not_an_untaught_subject(style):
    pool = list(map(style.format, written(3000, seed=1, own=0.4)[0]))
    fresh = list(map(style.format, FRESH))
    plain, out = train(*TAUGHT).classify(fresh), train(*TAUGHT, unlabelled=pool).classify(fresh)
    assert out.review.mean() < plain.review.mean() + 0.02
    assert out.unfamiliar.mean() < plain.unfamiliar.mean() + 0.05


def test_an_untaught_subject_is_found_under_a_footer():
    def signed(texts):
        return [f"{text}欢迎订阅转发" if number % 3 else text for number, text in enumerate(texts)]

    model = train(*TAUGHT, unlabelled=signed(written([600] * 6, seed=1, own=0.4)[0]))
    assert model.classify(signed(NEW)).unfamiliar.mean() > 0.7
    assert model.classify(signed(FRESH)).unfamiliar.mean() < 0.1


def test_every_way_to_an_answer_gives_the_same_reason():
    model, texts = wary(), [*NEW, *FRESH, "", "zebra"]
    out = model.classify(texts, memory=False)
    assert (
        set(out.review_reason) == {None, "uncertain", "unfamiliar"} and out.review_reason[-1] == "unfamiliar"
    )
    assert [reason is not None for reason in out.review_reason] == out.review.tolist()
    copies = Model.from_bytes(model.to_bytes()), model.recalibrated(model.calibration)
    for other in (model.decide(*model.scores(texts)), *(copy.classify(texts) for copy in copies)):
        assert other.review_reason == out.review_reason and np.array_equal(other.top_scores, out.top_scores)
    assert model.to_bytes()[16] == 2 and all(model.explain(text) for text in NEW[:5])


def test_the_extra_class_does_what_the_file_format_says():
    model, texts = wary(), [*NEW[:30], *FRESH[:100]]
    twin, clear = twins.Scorer(model), decode(model.to_bytes())[1].added.clear_lead
    for text, scores, known in zip(texts, *model.scores(texts), strict=True):
        (*own, extra), share = twin.scores(text)
        lead = max(own) - extra
        assert scores == pytest.approx(np.multiply(own, 0.25 + 0.75 * np.clip(lead / clear, 0, 1)), abs=1e-3)
        assert known == pytest.approx(np.sign(lead) * share)


def test_a_taught_text_is_never_unfamiliar():
    model = train([*TAUGHT[0], NEW[0]], [*TAUGHT[1], "s0"], unlabelled=[*NEW[1:], *FRESH])
    assert model.classify(NEW[:1]).review_reason == [None]


def test_two_untaught_subjects_come_apart_with_their_own_terms():
    pool, true = written([600] * 5 + [500, 250], seed=1, own=0.5)
    model = train(*written(2000, own=0.5), unlabelled=pool)
    found = find_subjects(pool, model.classify(pool).unfamiliar)
    for subject, number in zip(found[:2], (5, 6), strict=True):
        assert np.mean(np.array(true)[subject.members] == f"s{number}") > 0.9 and subject.size > 100
        assert set(subject.terms[:4]) <= set(vocabulary(number))
        assert len(subject.examples) == 5 and set(subject.examples) <= set(subject.members)


def test_strays_and_copies_make_no_subject():
    texts = [*FRESH, *(f"{NEW[0]}{n}" for n in range(20))]
    marked = (np.arange(len(texts)) % 25 == 0) | (np.arange(len(texts)) >= len(FRESH))
    assert find_subjects(texts, marked) == []


@pytest.mark.parametrize(
    ("group", "others", "first"),
    [
        (["世界杯开赛", "看世界杯了", "世界杯之夜"], ["开赛了", "世界很大"], "世界杯"),
        (["My visa expired", "a Visa for my son", "visa, please"], ["my card", "for my son"] * 20, "visa"),
        (["གནམ་གཤིས་ཡག", "དེ་རིང་གནམ་གཤིས", "གནམ་གཤིས་སྡུག"], ["དེ་རིང་སློབ་གྲྭ"], "གནམ་གཤིས"),
    ],
)
def test_terms_are_whole_words_in_any_script(group, others, first):
    assert telling_terms([group], others) == [[first]]


def test_a_varied_choice_reaches_small_subjects_and_skips_copies():
    texts, labels = zip(*news(400, ("体育",)), *news(40, tuple(WORDS)), strict=True)
    chosen = varied([*texts, *texts, ""], 20)
    assert len({texts[i] for i in chosen}) == 20 and {labels[i] for i in chosen} == set(WORDS)


@settings(max_examples=40)
@given(st.lists(st.tuples(twins.texts, st.booleans()), max_size=40), st.integers(0, 10))
def test_any_texts_can_be_grouped_and_chosen_from(rows, count):
    texts, marked = [text for text, _ in rows], np.array([mark for _, mark in rows], np.bool_)
    found, chosen = find_subjects(texts, marked), varied(texts, count)
    members = [index for subject in found for index in subject.members]
    assert marked[members].all() and len(set(members)) == len(members)
    assert len({texts[i] for i in chosen}) == len(chosen) <= count
    assert json.dumps([members, chosen])


def test_untaught_subjects_are_found_when_they_are_most_of_the_pool():
    model = train(*written([300, 300], own=0.4), unlabelled=written([400] * 10, seed=1, own=0.4)[0])
    texts, labels = written([100] * 10, seed=2, own=0.4)
    out, taught = model.classify(texts), np.isin(labels, model.labels)
    assert out.unfamiliar[~taught].mean() > 0.85 and (~out.review[taught]).mean() > 0.5


def test_a_described_label_takes_its_own_subject_and_leaves_another_unfamiliar():
    described = [LabelDescription(f"s{k}", keywords=tuple(vocabulary(k)[:5])) for k in (5, 20)]
    model = train(*TAUGHT, unlabelled=written([500] * 7, seed=1, own=0.4)[0], descriptions=described)
    own, other = model.classify(NEW), model.classify(written([0] * 6 + [500], seed=3, own=0.4)[0])
    assert own.labels.count("s5") > 400 and own.review.mean() > 0.9 and own.unfamiliar.mean() < 0.5
    assert other.unfamiliar.mean() > 0.6 and model.classify(FRESH).labels.count("s20") < 20


@pytest.mark.parametrize("burst", [800, 3000])
def test_a_burst_of_a_taught_label_is_no_new_subject(burst):
    model = train(*TAUGHT, unlabelled=written([burst, 250, 250, 250, 250], seed=1, own=0.4)[0])
    assert model.classify(written([500], seed=2, own=0.4)[0]).unfamiliar.mean() < 0.02
