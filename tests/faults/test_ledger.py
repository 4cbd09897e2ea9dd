"""The audit has to be able to fail."""

import json

import pytest
from confluent_kafka import Message

from tests.faults.ledger import Entry, Ledger


def result(name="a", source="t/0/0", by="model", review=False, headers=None):
    value = json.dumps({"id": name, "source": source, "by": by, "review": review}).encode()
    return Message(key=name.encode(), value=value, headers=headers)


def dead_letter(source="t/0/1", reason="no_text"):
    return Message(headers=[("streamclf.source", source.encode()), ("streamclf.reason", reason.encode())])


def audit(**changes):
    ledger = Ledger()
    ledger.inputs = {"t/0/0": Entry("a", None), "t/0/1": Entry("b", "no_text")}
    ledger.labels = {"kept": "x", "withdrawn": None}
    sound = {
        "results": [result()],
        "reviews": [],
        "dead_letters": [dead_letter()],
        "examples": [("kept", "x")],
    }
    return ledger.audit(**sound | changes)


def test_repeats_are_counted_and_are_no_problem():
    found = audit(results=[result()] * 3, dead_letters=[dead_letter()] * 2)
    assert (found.problems, found.repeats) == ([], 3)


@pytest.mark.parametrize(
    "changes",
    [
        {"results": []},
        {"results": [result(source="t/0/7")]},
        {"results": [result(by="human", headers=[("streamclf.correction", b"true")])]},
        {"results": [result(review=True)]},
        {"dead_letters": []},
        {"examples": []},
        {"examples": [("kept", "y")]},
        {"examples": [("kept", "x"), ("withdrawn", "x")]},
    ],
)
def test_a_loss_is_found(changes):
    assert len(audit(**changes).lost) == 1


@pytest.mark.parametrize(
    "changes",
    [
        {"results": [result(), result(name="b")]},
        {"results": [result(), result(by="human")]},
        {"results": [result(), result(name="b", source="t/0/1")]},
        {"dead_letters": [dead_letter(), dead_letter(source="t/0/0")]},
        {"dead_letters": [dead_letter(), dead_letter(reason="corrupt")]},
    ],
)
def test_a_wrong_outcome_is_found(changes):
    assert len(audit(**changes).wrong) == 1
