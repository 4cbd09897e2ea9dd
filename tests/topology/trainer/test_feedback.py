"""How feedback finds its document, and what it does at once."""

import json
import time

import pytest

from streamclf.topology.client import training_set
from streamclf.topology.client.sent import Sent
from streamclf.topology.topics import label_topic
from tests.support import samples
from tests.support.news import news, news_model
from tests.support.training import taught


def test_feedback_by_text_source_and_id(topology):
    client = topology.client
    client.models.publish(news_model())
    topology.start("worker", sample_rate=1), topology.start("trainer", sample_rate=1, label_topics=True)
    client.send(samples.docx("台风预警"), id="file", meta={"page": 1})
    client.send("旧的文字", id="reused")
    topology.results(2)
    client.send("足球联赛冠军", id="reused")
    with client.batch() as batch:
        for text, _ in news(1000, seed=1):
            batch.send(text)
    source = next(result["source"] for result in topology.results(3003) if result["id"] == "file")

    client.feedback("天气", source=source)
    client.feedback(" 体育 ", id="reused")
    client.feedback("美食", text="饺子", id="reused")
    client.feedback("美食", text="面条")
    client.feedback(None, text=" 面条 ")
    topology.produce("feedback", {"label": 7, "text": "七", "source": "", "annotator": None})
    assert taught(topology) == {"台风预警": "天气", "足球联赛冠军": "体育", "饺子": "美食", "七": "7"}

    by_people = [r for r in topology.results(3005) if r["id"] in ("file", "reused") and r["by"] == "human"]
    assert {(r["id"], r["label"], str(r["meta"])) for r in by_people} == {
        ("file", "天气", "{'page': 1}"),
        ("reused", "体育", "{}"),
    }
    assert [message.key() for message in topology.topics.read(label_topic(topology.prefix, "天气"))] == [
        b"file"
    ]
    estimate = client.training_set.summary().live_accuracy
    assert (estimate.samples, estimate.value) == (2, 0.5)
    topology.until(lambda: "50.0%" in topology.run("status").stdout, "status to show the estimate")


def test_a_command_waits_for_a_trainer_that_is_still_starting(topology, monkeypatch):
    monkeypatch.setattr(training_set, "_START_SECONDS", 0)
    topology.client.feedback("a", text="好")
    assert not topology.client.training_set.catch_up()
    monkeypatch.setattr(training_set, "_START_SECONDS", 300)
    trainer = topology.start("trainer")
    assert topology.client.training_set.catch_up()
    # It was heard before it took anything in.
    first_beat, first_example = topology.read("status", 1)[0], topology.read("examples", 1)[0]
    assert json.loads(first_beat.value())["state"] == "starting" and "active" in trainer.said()
    assert first_beat.timestamp() <= first_example.timestamp()


def test_feedback_that_ends_in_a_transactions_marker_is_waited_for(apache_kafka, topology):
    client, topic = topology.client, f"{topology.prefix}.feedback"
    client.topology.connect()
    producer = topology.topics.producer({"transactional.id": topic})
    producer.init_transactions(120)
    producer.begin_transaction()
    for text, label in news(2):
        producer.produce(topic, json.dumps({"text": text, "label": label}))
    producer.commit_transaction(120)
    topology.until(lambda: topology.topics.count(topic) == 7, "the marker")
    sent = Sent(client.topology.cluster, topic)
    assert sent.behind({0: 6}) == {0: 6} and sent.uncommitted(client.settings.trainers_group) == {0: 0}
    topology.start("trainer", pool_size=0)
    topology.until(lambda: any(not sent.behind(t.judged) for t in client.status().trainers), "the training")
    assert client.models.load().examples == len(taught(topology)) == 6


def test_bad_and_unresolvable_feedback_is_dead_lettered(topology):
    topology.start("trainer", feedback_wait=1)
    topology.client.feedback("a", text="好")
    bad = {
        b"not json": "invalid_message",
        b'{"text": "no label"}': "invalid_message",
        b'{"label": " ", "text": "blank label"}': "invalid_message",
        b'{"label": "a"}': "invalid_message",
        b'{"label": "a", "source": "nonsense"}': "invalid_message",
        b'{"label": "a", "id": "nobody"}': "unknown_document",
        b'{"label": "a", "source": "%b.documents/0/99"}' % topology.prefix.encode(): "unknown_document",
        b'{"label": "a", "source": "%b.documents/99/0"}' % topology.prefix.encode(): "unknown_document",
        # Feedback must not be a way to read other topics.
        b'{"label": "a", "source": "%b.feedback/0/0"}' % topology.prefix.encode(): "unknown_document",
    }
    topology.produce("feedback", None, *bad, key="k")
    letters = topology.dead_letters(len(bad))
    assert {letter["value"]: letter["streamclf.reason"] for letter in letters} == bad
    assert {letter["key"] for letter in letters} == {b"k"}
    assert taught(topology) == {"好": "a"}


def test_early_feedback_waits_for_its_result_even_across_a_restart(topology):
    client = topology.client
    trainer = topology.start("trainer", feedback_wait=0)
    client.send("暴雨和台风", id="early")
    client.send("火锅和饺子", id="overruled")
    client.feedback("天气", id="early")
    both = {"label": "天气", "id": "overruled"}, {"label": "美食", "text": "火锅和饺子"}
    topology.produce("feedback", *both, key="k", timestamp=int(time.time() * 1000))
    assert taught(topology) == {"火锅和饺子": "美食"}
    topology.until(lambda: trainer.metric("streamclf_waiting_feedback") == 2, "both to wait")
    assert trainer.terminate() == 0

    trainer = topology.start("trainer", feedback_wait=0)
    client.models.publish(news_model())
    topology.start("worker")
    topology.until(lambda: len(taught(topology)) == 2, "the feedback to be resolved")
    assert taught(topology) == {"暴雨和台风": "天气", "火锅和饺子": "美食"}
    assert trainer.terminate() == 0 and not topology.dead_letters()
    state = {message.key(): message.value() for message in topology.read("state")}
    assert {value for key, value in state.items() if key.startswith(b"waiting/")} == {None}


def test_feedback_that_waited_undoes_nothing_that_was_sent_after_it(topology):
    client = topology.client
    trainer = topology.start("trainer", pool_size=0)
    for name in ("withdrawn", "forgotten", "relabelled"):
        client.send(f"text {name}", id=name)
        client.feedback(None if name == "relabelled" else "a", id=name)
    client.feedback(None, text="text withdrawn")
    client.feedback("b", text="text relabelled")
    assert taught(topology) == {"text relabelled": "b"}
    client.training_set.forget(text="text forgotten")
    assert trainer.terminate() == 0

    def kept(prefix):
        state = {message.key(): message.value() for message in topology.read("state")}
        return [key for key, value in state.items() if value and key.startswith(prefix)]

    assert (len(kept(b"waiting/")), len(kept(b"trainer/deleted/"))) == (3, 2)
    client.models.publish(news_model())
    topology.start("trainer", pool_size=0), topology.start("worker")
    topology.until(lambda: not kept((b"waiting/", b"trainer/deleted/")), "the feedback to be settled")
    assert taught(topology) == {"text relabelled": "b"} and not topology.dead_letters()


@pytest.mark.parametrize("partitions", [1, 3])
def test_two_trainers_publish_one_line_and_the_standby_rebuilds_the_set(apache_kafka, topology, partitions):
    topology.topics.create(f"{topology.prefix}.feedback", partitions)

    def started(state):
        trainer = topology.start("trainer")
        topology.until(lambda: states().get(trainer.popen.pid) == state, f"a trainer to be {state}")
        return trainer

    def states():
        return {int(b.instance.rpartition("-")[2]): b.state for b in topology.client.status().trainers}

    active, standby, lessons = started("running"), started("standby"), dict(news(20))
    rows = [{"text": text, "label": label} for text, label in lessons.items()]
    for partition in range(partitions):
        topology.produce("feedback", *rows[partition::partitions], partition=partition)
    first = topology.serving(workers=0, where=lambda model: model.examples == 60)
    assert standby.metric("streamclf_candidate_models_total") == 0

    assert active.terminate() == 0
    topology.until(lambda: "active, with 60 examples" in standby.said(), "the standby to take over")
    topology.client.feedback("美食", text="火锅")
    second = topology.serving(workers=0, where=lambda model: model.examples == 61)
    assert topology.until(lambda: standby.metric("streamclf_candidate_models_total"), "the count") == 1
    assert topology.client.models.catalogue().earlier[0] == first.version

    # The same examples give the same bytes, so the set that it rebuilt is the one that was taught.
    topology.client.feedback(None, text="火锅")
    third = topology.serving(workers=0, where=lambda model: model.version != second.version)
    assert third.version == first.version and taught(topology) == lessons
