"""What the trainer has to remember so that labels can be taken back, across renames and restarts."""

import pytest
from confluent_kafka import TopicPartition

from streamclf.topology.codec.decoder import Decoder
from streamclf.topology.live_model import LiveModel
from streamclf.topology.messages import Relabel, Settle
from streamclf.topology.runtime.metrics import Metrics
from streamclf.topology.trainer import state
from streamclf.topology.trainer.feedback import FeedbackHandler
from tests.support.training import aside


@pytest.fixture
def take_in(apache_kafka, topology):
    """Has a newly started handler take in the feedback sent so far, and returns it."""
    client = topology.client
    client.topology.connect()
    publisher = client.topology.publisher()

    def run():
        live = LiveModel(client.models, lambda _: None)
        handler = FeedbackHandler(
            client.topology, publisher, Decoder(client.settings), Metrics("trainer"), live
        )
        handler.begin()
        messages = list(client.topology.reader.latest(client.settings.feedback_topic, 1000))
        while messages:
            del messages[: handler.take(messages)]
        while state.under(handler.state, state.RESTATE):
            handler.maintain(retrained=False)
        publisher.flush()
        return handler

    return run


@pytest.mark.parametrize("renamed", [["a"], ["a", "b"]])
def test_a_rename_or_a_merge_gives_no_new_allowance(topology, take_in, renamed):
    client = topology.client
    sizes = {"a": 50, "b": 50, "other": 400}
    client.teach((f"{label} {number}", label) for label, size in sizes.items() for number in range(size))
    with client.batch() as batch:
        for label in "ab":
            for number in range(5):
                batch.feedback(None, text=f"{label} {number}")
        batch.command(Relabel(labels=renamed, to="new"))
        batch.feedback(None, text="a 49", annotator="late")
        batch.feedback(None, text="other 0")
    assert len(take_in().training_set.examples) == 500 - 11
    assert aside(topology) == {"late": 1}


def test_every_document_of_a_text_is_answered_again_when_its_label_is_taken_back(topology, take_in):
    client, count = topology.client, 30
    documents = client.settings.documents_topic
    topology.produce("documents", *[{"text": "thanks"}] * count, partition=0)

    def answers():
        results = sorted(topology.results(), key=lambda result: result["revision"])
        return list({result["source"]: result["label"] for result in results}.values())

    client.feedback("right", text="thanks", annotator="first")
    with client.batch() as batch:
        for offset in range(count):
            batch.feedback("wrong", source=f"{documents}/0/{offset}", annotator="script")
    take_in()
    assert answers() == ["wrong"] * count

    with client.batch() as batch:
        batch.command(Settle(command="retract", annotator="script"))
    handler = take_in()
    assert answers() == ["right"] * count

    # They are remembered only for as long as a new answer can follow.
    [deletion] = topology.topics.admin.delete_records([TopicPartition(documents, 0, 4)]).values()
    deletion.result()
    handler.older_sources.prune()
    assert len(state.under(handler.state, state.ANSWERED)) == count - 20 - 4
    client.feedback(None, text="thanks")
    handler.take(list(client.topology.reader.latest(client.settings.feedback_topic, 1)))
    assert not state.under(handler.state, state.ANSWERED)
    assert len(state.under(handler.state, state.RESTATE)) == count - 4


def test_a_model_that_cannot_be_replaced_does_not_repeat_a_dropped_label(topology):
    client = topology.client
    topology.start("trainer")
    topology.start("worker")
    client.send("基金大涨", id="a")
    client.teach([("股市基金", "财经"), ("球队比赛", "体育")])
    topology.results(1)
    client.feedback("体育", id="a")
    topology.serving(1, lambda model: model.examples == 3)
    topology.run("labels", "drop", "体育")
    assert "every example has the label '财经'" in topology.run("wait").stderr

    client.feedback("天气", text="台风登陆")
    topology.serving(1, lambda model: "天气" in model.labels)
    _, corrected, restated = topology.results(3)
    assert (corrected["label"], restated["label"], restated["by"]) == ("体育", "财经", "model")
