"""The gate's verdicts, from real training runs, and the bookkeeping of people's labels."""

import random
from datetime import UTC, datetime

import numpy as np
import pytest

from streamclf.learning.evaluation import evaluate
from streamclf.learning.pipeline import fit_dataset
from streamclf.topology.examples import Opinion, revised, set_aside, with_opinion
from streamclf.topology.messages import Relabel, Settle
from streamclf.topology.trainer import trials
from streamclf.topology.trainer.rows import History
from streamclf.topology.trainer.withdrawals import held_withdrawal
from tests.support.loop import Loop
from tests.support.news import WORDS, headline, news
from tests.support.subjects import tagged, written

SWAP = {"体育": "财经", "财经": "体育"}


def blurred(each, labels=("体育", "财经", "科技"), seed=0):
    """Headlines that borrow another label's words, so that honest labels leave errors too."""
    chance = random.Random(seed)
    return [
        (text + headline(chance.choice(list(WORDS)), chance)[: chance.randrange(14)], label)
        for text, label in news(each, labels, seed)
    ]


def swapped(each, seed):
    return [(text, SWAP[label]) for text, label in blurred(each, SWAP, seed)]


@pytest.fixture
def loop():
    loop = Loop().teach(blurred(150), "first")
    assert loop.train().verdict == "passed"
    return loop


def test_swapped_labels_are_refused_and_only_their_annotator_is_blamed(loop):
    loop.teach(blurred(100, seed=1), "busy").teach(swapped(200, 2), "confused").teach(
        news(20, ["美食"]), "new"
    )
    outcome = loop.train()
    assert (outcome.verdict, loop.aside().keys()) == ("refused", {"confused"})
    outcome = loop.train()
    assert outcome.verdict == "passed" and "美食" in outcome.model.labels


def test_one_label_for_everything_is_refused(loop):
    assert (
        loop.teach([(text, "体育") for text, _ in blurred(200, seed=1)], "lazy").train().verdict == "refused"
    )


def test_small_harms_cannot_add_up(loop):
    verdicts = [loop.teach(swapped(10, seed), "confused").train().verdict for seed in range(1, 13)]
    assert verdicts[0] == "passed" and "refused" in verdicts
    live = [example.opinion() for example in loop.examples.values()]
    assert sum(opinion is not None and opinion.annotator == "confused" for opinion in live) < 150


@pytest.mark.parametrize("seed", range(3))
def test_honest_feedback_passes_however_lopsided(loop, seed):
    lessons = [(600, ["体育"]), (1, ["美食"]), (12, ["美食"]), (500, ["美食"]), (20, list(WORDS))]
    for number, (each, labels) in enumerate(lessons):
        assert loop.teach(blurred(each, labels, 10 * seed + number + 1), "honest").train().verdict == "passed"


def test_a_small_first_corpus_gives_way_to_a_real_one():
    loop = Loop().teach(swapped(3, 1), "trying it out")
    assert [loop.train().verdict, loop.teach(blurred(100), "corpus").train().verdict] == ["passed", "passed"]


def history(*opinions, late=None):
    example = None
    for serial, (label, annotator, when) in enumerate(opinions, 1):
        example = with_opinion(example, " 文 ", Opinion(label, annotator, when, serial), None, serial == late)
    return example


def test_the_latest_label_wins_unless_it_only_arrived_late():
    assert history(("a", "x", 20), ("b", "y", 10)).label == "b"
    assert history(("a", "x", 20), ("b", "y", 10), late=2).label == "a"
    assert history(("a", "x", 1), ("a", "x", 2)) == history(("a", "x", 1))


def test_retracting_brings_the_earlier_label_back():
    example = history(("a", "x", 10), *((f"b{n}", "y", 20 + n) for n in range(30)))
    assert revised(example, Settle(command="retract", annotator="y")).label == "a"
    assert revised(example, Settle(command="retract", sets=True)) == example
    assert revised(example, Settle(command="retract", since=datetime.fromtimestamp(49, UTC))).label == "b28"
    assert revised(example, Settle(command="retract", until=datetime.fromtimestamp(99, UTC))) is None


def test_feedback_without_a_name_can_be_settled_alone():
    example = history(("a", "x", 1), ("b", None, 2))
    assert revised(example, Settle(command="retract", unnamed=True)).label == "a"


def test_what_is_set_aside_counts_again_once_accepted():
    example = set_aside(history(("a", "x", 1), ("b", "y", 2)), {2}, "worse")
    assert example.label == "a"
    accepted = revised(example, Settle(command="accept"))
    assert accepted.label == accepted.opinion(through=1).label == "b"


def test_dropping_a_label_does_not_revive_one_that_it_corrected():
    example = history(("a", "x", 1), ("b", "y", 2))
    assert revised(example, Relabel(labels=["b"], to=None)) is None
    assert [o.label for o in revised(example, Relabel(labels=["a"], to=None)).opinions] == ["b"]


def test_a_repaired_row_replaces_its_set_aside_label():
    example = set_aside(history(("a", "x", 1), ("b", "x", 2)), {2}, "worse")
    repaired = with_opinion(example, "文", Opinion("a", "x", 3, 3, corpus=True), None, False)
    assert revised(repaired, Settle(command="accept")).label == "a"


def texts_of(size, seed):
    return list(zip(*written(size, seed), strict=True))


def flagged_and_right(model):
    texts, labels = written(2000, 99)
    out = model.classify(texts)
    return out.review.mean(), (np.array(out.labels) == np.array(labels))[~out.review].mean()


def test_a_first_corpus_that_was_cleaned_counts_as_clean():
    clean, chance = texts_of(1500, 0), random.Random(0)
    noisy = [(text, f"s{chance.randrange(5)}" if chance.random() < 0.3 else label) for text, label in clean]
    loop = Loop().teach(noisy, "corpus").stream(written(1000, 1)[0])
    assert loop.settle() + loop.teach(clean, "corpus").settle() == ["passed", "passed"]
    before, _ = flagged_and_right(loop.live)
    loop.teach(texts_of(5, 2), "person").train()
    assert flagged_and_right(loop.live)[0] < before + 0.02


def test_answers_approved_unread_do_not_lower_the_threshold():
    loop = Loop().teach(texts_of(1000, 0), "corpus")
    loop.train()
    for seed in (1, 2, 3):
        out = loop.stream(texts := written(1500, seed)[0]).live.classify(texts)
        loop.teach(
            [row[:2] for row in zip(texts, out.labels, out.review, strict=True) if row[2]], "idle"
        ).settle()
    assert flagged_and_right(loop.live)[1] > 0.93


def test_a_drip_of_random_labels_under_many_names_is_stopped():
    loop, chance = Loop().teach(texts_of(1000, 0), "corpus").stream(written(1000, 1)[0]), random.Random(0)
    before = evaluate(loop.train().model, *written(2000, 99)).accuracy
    for seed in range(2, 12):
        loop.teach(
            [(text, f"s{chance.randrange(5)}") for text in written(100, seed)[0]], f"name {seed}"
        ).settle()
    assert sum(loop.aside().values()) > 500
    assert evaluate(loop.live, *written(2000, 99)).accuracy > before - 0.03


@pytest.mark.parametrize("corrections_only", [False, True])
def test_honest_sets_pass_and_swapped_ones_are_set_aside(corrections_only):
    loop = Loop().teach(zip(*tagged(1000), strict=True), "first").stream(tagged(1500, seed=1)[0])
    loop.train()
    texts, labels = tagged(1500, seed=2)
    answers = loop.live.classify(texts).all_labels
    honest = [
        row[:2]
        for row in zip(texts, labels, answers, strict=True)
        if not corrections_only or row[1] != sorted(row[2])
    ]
    assert loop.teach(honest, "careful").settle() == ["passed"]
    texts, labels = tagged(600, seed=3)
    swapped = [[{"s0": "s1", "s1": "s0"}.get(label, label) for label in each] for each in labels]
    loop.teach(zip(texts, swapped, strict=True), "confused").settle()
    assert loop.aside().keys() == {"confused"}


def test_an_accepted_withdrawal_takes_only_the_labels_before_it():
    held = with_opinion(history(("a", "x", 1)), "文", held_withdrawal("y", 2, 2), None, False)
    assert (held.label, held.format) == ("a", 3)
    assert revised(held, Settle(command="retract", set_aside_only=True)) == history(("a", "x", 1))
    assert revised(held, Settle(command="accept")) is None
    assert revised(held, Settle(command="retract", annotator="x")) is None
    relabelled = with_opinion(held, "文", Opinion("b", "z", 3, 3), None, False)
    assert [o.label for o in revised(relabelled, Settle(command="accept")).opinions] == ["b"]


def test_a_history_gives_the_training_sets_that_the_examples_themselves_do():
    chance, loop = random.Random(0), Loop()
    for _ in range(300):
        loop.teach([(f"text {chance.randrange(100)}", chance.choice("abc"))], chance.choice("xy"))
    serials = range(loop.serial - 299, loop.serial + 1)
    aside, left_out = set(chance.sample(serials, 60)), set(chance.sample(serials, 60))
    examples = {key: set_aside(example, aside, "worse") for key, example in loop.examples.items()}
    without = {key: set_aside(example, left_out, "worse") for key, example in examples.items()}
    made = History(examples, "")
    for rows, source, serial in [
        (made.present, examples, None),
        (made.through(serials[150]), examples, serials[150]),
        (made.without(left_out), without, None),
    ]:
        opinions = {key: source[key].opinion(serial) for key in sorted(source)}
        expected = [(key, source[key].text, each.label) for key, each in opinions.items() if each]
        assert list(zip(rows.keys, rows.texts, rows.labels, strict=True)) == expected
    later = sorted(aside | set(serials[151:]))
    given = {opinion.serial for example in examples.values() for opinion in example.opinions}
    assert [opinion.serial for _, opinion in made.after(serials[150])] == [n for n in later if n in given]


def test_a_corrected_row_does_not_have_the_corpus_trained_twice(monkeypatch):
    corpus, fits = texts_of(3000, 0), []
    loop = Loop().teach(corpus, "corpus")
    loop.train(), loop.teach(texts_of(5, 1), "person").train()
    monkeypatch.setattr(trials, "fit_dataset", lambda *a, **k: fits.append(1) or fit_dataset(*a, **k))
    assert loop.teach([(corpus[0][0], "s1" if corpus[0][1] == "s0" else "s0")], "person").settle() == [
        "passed"
    ]
    assert len(fits) == 1
