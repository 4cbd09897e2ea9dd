"""Each check of the audit has to be able to fail."""

import json
from types import SimpleNamespace

import pytest
from confluent_kafka import Message

import streamclf
from tests.faults.ledger import RUINED_BELOW, Entry, Examined, Ledger, unreadable_batch
from tests.faults.scene import CORPUS, examined
from tests.faults.traffic import LABELS, Traffic


def result(name="a", source="t/0/0", label="x", by="model", model="sound", review=False, headers=None):
    value = {"id": name, "source": source, "label": label, "by": by, "model": model, "review": review}
    return Message(key=name.encode(), value=json.dumps(value).encode(), headers=headers)


def correction(label="x"):
    return result("corrected", "t/0/4", label, "human", headers=[("streamclf.correction", b"true")])


def ruled(label="second", by="rule"):
    return result("ruled", "t/0/3", label, by)


def dead_letter(key=b"b", source="t/0/1", reason="no_text"):
    headers = [("streamclf.source", source.encode()), ("streamclf.reason", reason.encode())]
    return Message(key=key, headers=headers)


SOUND = {
    "a": result(),
    "ruled": ruled(),
    "first_answer": result("corrected", "t/0/4"),
    "correction": correction(),
    # In a topic that was made anew, it has the source that another once had.
    "anew": result("anew"),
    "letter": dead_letter(),
    "batch": dead_letter(None, "t/0/2", "corrupt"),
}


def audit(extra=(), examples=(("kept", "x"),), set_aside=(("false", "y"),), models=None, **changes):
    ledger = Ledger()
    ledger.inputs = {
        "a": Entry("t/0/0", "text", "x"),
        "b": Entry("t/0/1", reason="no_text"),
        unreadable_batch("t/0/2"): Entry("t/0/2", reason="corrupt"),
        "ruled": Entry("t/0/3", "text", "x", rules_from=2),
        "corrected": Entry("t/0/4", "text", "x", corrected=True),
        "anew": Entry("t/0/0", "text", "x"),
    }
    ledger.labels, ledger.false_labels = {"kept": "x", "withdrawn": None}, {"false": "y"}
    ledger.rules = [None, "first", "second", "third"]
    ledger.models = {"sound": Examined(1, lambda _: "x"), "erring": Examined(0.99, lambda _: "y")}
    ledger.models |= models or {}
    messages = [message for message in [*(SOUND | changes).values(), *extra] if message is not None]
    results, letters = ([m for m in messages if bool(m.value()) == wanted] for wanted in (True, False))
    found = ledger.audit(results, [], letters, examples, set_aside)
    return [problem.partition(":")[0] for problem in found.problems], found.repeats


def test_a_models_own_mistake_is_no_problem():
    assert audit(a=result(label="y", model="erring")) == ([], 0)


def test_repeats_are_counted_and_are_no_problem():
    later = [ruled("third"), result("corrected", "t/0/4", by="human")]
    assert audit() == ([], 0) and audit([result(), dead_letter(), *later]) == ([], 4)


@pytest.mark.parametrize(
    "changes",
    [
        {"a": None},
        {"anew": None},
        {"a": result(source="t/0/7")},
        {"a": result(review=True)},
        {"first_answer": None},
        {"letter": None},
        {"batch": None},
    ],
)
def test_a_lost_document_is_found(changes):
    assert audit(**changes)[0] == ["lost"]


@pytest.mark.parametrize(
    "message",
    [
        result(label="y"),
        result(label="z", model="erring"),
        result(label=None),
        result(by="human"),
        result(label="second", by="rule"),
        result(model="never live"),
        result("never sent"),
        result("b", "t/0/1"),
        ruled("first"),
        ruled("x", by="model"),
        correction("y"),
        dead_letter(b"a", "t/0/0"),
        dead_letter(reason="corrupt"),
        dead_letter(None, "t/0/9", "corrupt"),
    ],
)
def test_a_wrong_outcome_is_found(message):
    assert audit([message])[0] == ["wrong"]


@pytest.mark.parametrize(
    "changes",
    [
        {"correction": None},
        {"examples": []},
        {"examples": [("kept", "y")]},
        {"examples": [("kept", "x"), ("withdrawn", "x")]},
        {"examples": [], "set_aside": [("kept", "x"), ("false", "y")]},
        {"set_aside": []},
    ],
)
def test_a_lost_correction_is_found(changes):
    assert audit(**changes)[0] == ["lost_corrections"]


def test_the_false_labels_would_ruin_a_model_and_that_model_is_found():
    def produce(topic, value, key, on_delivery):
        on_delivery(None, Message(topic=topic, partition=0, offset=0))

    traffic = Traffic(SimpleNamespace(producer=lambda _: SimpleNamespace(produce=produce)), "t", seed=0)
    corpus = traffic.teach(CORPUS)
    false = traffic.mislabel({LABELS[0]: LABELS[1], LABELS[1]: LABELS[0]})
    sound, ruined = (examined(streamclf.train(*zip(*rows, strict=True))) for rows in (corpus, corpus + false))
    assert ruined.accuracy < RUINED_BELOW < sound.accuracy
    assert audit(models={"ruined": ruined})[0] == ["ruinous_models"]
