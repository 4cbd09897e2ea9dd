"""Feedback that would ruin the model, on Apache Kafka. The texts are seeded and model-written."""

import json

import pytest

from tests.support.subjects import written
from tests.support.topology import Topology
from tests.support.training import aside, pooled, settled


def pairs(each, seed):
    return list(zip(*written([each] * 6, seed), strict=True))


# The stream is enough for the gate, and too little for guesses, which come when they come.
CORPUS, STREAM, TEST = pairs(200, 0), pairs(110, 1), pairs(100, 2)
LABELS = sorted({label for _, label in CORPUS})
ONE, OTHER = LABELS[:2]
SWAP = {ONE: OTHER, OTHER: ONE}


def swapped(each, seed):
    return [(text, SWAP[label]) for text, label in pairs(each, seed) if label in SWAP]


class Taught:
    """A trainer whose live model is that of CORPUS."""

    def __init__(self, topology):
        self.topology, self.client, self.examples = topology, topology.client, topology.client.training_set

    def aside(self):
        return aside(self.topology)

    def settled(self):
        return settled(self.topology)

    def accuracy(self):
        answers = self.settled().classify(text for text, _ in TEST).labels
        return sum(answer == label for answer, (_, label) in zip(answers, TEST, strict=True)) / len(TEST)

    def verdict(self):
        return next(m.verdict for m in self.client.models.catalogue().versions if m.verdict != "passed")


@pytest.fixture(scope="module")
def running(apache_kafka, tmp_path_factory):
    with Topology(apache_kafka, tmp_path_factory.mktemp("gate")) as topology:
        topology.produce("documents", *({"text": text} for text, _ in STREAM))
        topology.start("trainer")
        topology.until(lambda: pooled(topology) == len(STREAM), "the pool")
        topology.client.teach(CORPUS, annotator="corpus")
        topology.serving(0, lambda model: model.examples == len(CORPUS))
        yield topology


@pytest.fixture
def loop(running):
    taught = Taught(running)
    taught.before = taught.accuracy()
    yield taught
    for name in {o.annotator for _, o in taught.examples.feedback()} - {"corpus"}:
        taught.examples.retract(annotator=name, unnamed=name is None)
    if taught.aside():
        taught.examples.retract(set_aside_only=True)


@pytest.mark.parametrize("moves", [dict(zip(LABELS, LABELS[1:] + LABELS[:1], strict=True)), SWAP])
def test_a_corpus_taught_again_with_its_labels_moved_is_held(loop, moves):
    loop.client.teach([(text, moves.get(label, label)) for text, label in CORPUS], annotator="corpus")
    model = loop.settled()
    assert loop.verdict() == "held" and loop.aside() == {"corpus": 200 * len(moves)}
    assert model.classify(text for text, _ in CORPUS).labels == [label for _, label in CORPUS]
    shown = loop.topology.run("feedback", "list").stdout.partition("Set aside because")[2]
    assert "if accepted" in shown and any(text[:25] in shown for text, _ in CORPUS)


def test_ordinary_texts_under_a_new_label_are_held_until_accepted(loop):
    loop.client.teach([(text, "other") for text, _ in pairs(200, 3)], annotator="lazy")
    assert "other" not in loop.settled().labels and loop.verdict() == "held"
    loop.topology.run("feedback", "accept")
    assert "other" in loop.settled().labels and not loop.aside()


def test_a_true_new_label_goes_live_unasked(loop):
    loop.client.teach(zip(*written([0] * 6 + [150], 4), strict=True), annotator="new")
    assert len(loop.settled().labels) == 7 and not loop.aside()


def test_whoever_corrects_well_is_not_blamed_and_the_flagged_share_does_not_rise(loop):
    model, tried = loop.settled(), pairs(600, 5)
    flagged = model.classify(text for text, _ in TEST).review.mean()
    answers = model.classify(text for text, _ in tried).labels
    corrections = [pair for pair, answer in zip(tried, answers, strict=True) if answer != pair[1]]
    bad = [text for text, label in pairs(250, 6) if label == ONE]
    with loop.client.batch() as batch:
        for text, label in corrections:
            batch.feedback(label, text=text, annotator="good")
        for text in bad:
            batch.feedback(OTHER, text=text, annotator="bad")
    model = loop.settled()
    assert loop.aside() == {"bad": 250} and model.examples == len(CORPUS) + len(corrections)
    assert model.classify(text for text, _ in TEST).review.mean() <= flagged + 0.02
    assert "documents from the stream" in loop.topology.run("status").stdout


def test_an_annotators_record_carries_over_small_batches(loop):
    for seed in range(10, 16):
        loop.client.teach(swapped(20, seed), annotator="confused")
        loop.settled()
    assert loop.aside() == {"confused": 240} and loop.accuracy() > loop.before - 0.02
    listed = json.loads(loop.topology.run("feedback", "list", "--annotator", "corpus", "--json").stdout)
    assert len(listed) == len(CORPUS)


def test_only_the_bad_batch_among_unnamed_labels_is_set_aside_and_a_repeat_is_judged_afresh(loop):
    good, bad = pairs(60, 7), swapped(150, 8)
    loop.client.teach([*good[:180], *bad, *good[180:]])
    loop.settled()
    counting = dict(loop.examples.examples())
    assert (
        sum(text in counting for text, _ in bad) < 10 and sum(text not in counting for text, _ in good) < 10
    )
    text, label = bad[150]
    loop.client.feedback(label, text=text)
    assert text not in counting and loop.settled().classify([text]).labels == [label]


def withdraw(loop, examples, annotator):
    with loop.client.batch() as batch:
        for text, _ in examples:
            batch.feedback(None, text=text, annotator=annotator)
    return loop.settled()


def test_an_annotator_may_take_back_all_that_they_have_just_said(loop):
    own = pairs(60, 20)
    with loop.client.batch() as batch:
        for text, label in own:
            batch.feedback(label, text=text, annotator="hasty")
    assert withdraw(loop, own, "hasty").examples == len(CORPUS) and not loop.aside()


def test_a_mass_of_withdrawals_is_held_however_slowly_it_comes(loop):
    doomed = [pair for pair in CORPUS if pair[1] == ONE]
    assert withdraw(loop, doomed[:15], "script").examples == len(CORPUS) - 15 and not loop.aside()
    assert withdraw(loop, doomed[15:30], "script").examples == len(CORPUS) - 20
    assert withdraw(loop, CORPUS, "script").examples == len(CORPUS) - 120
    assert loop.aside() == {"script": len(CORPUS) - 120} and loop.accuracy() > loop.before - 0.03
    assert "withdrawn a tenth" in loop.topology.run("feedback", "list").stdout

    loop.examples.retract(set_aside_only=True)
    assert withdraw(loop, doomed[-50:], "cleaner").examples == len(CORPUS) - 120
    loop.examples.accept(annotator="cleaner")
    assert loop.settled().examples == len(CORPUS) - 170 and not loop.aside()
    assert {text for text, _ in doomed[-50:]}.isdisjoint(text for text, _ in loop.examples.feedback())
    assert withdraw(loop, doomed[100:101], None).examples == len(CORPUS) - 171
    loop.client.teach(CORPUS, annotator="corpus")
