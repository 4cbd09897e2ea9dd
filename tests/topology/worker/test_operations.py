"""What operators and other teams do to a running topology, on Apache Kafka."""

import base64
import json
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamclf.topology.topics import label_topic
from tests.support import samples
from tests.support.news import news_model
from tests.support.paths import ROOT
from tests.support.recreate import recreate
from tests.support.topology import Topology

SPORT = "足球联赛冠军球队教练"
CUT_OFF = b'{"text": "cut'


@pytest.fixture
def topology(apache_kafka, tmp_path):
    with Topology(apache_kafka, tmp_path, partitions=1) as running:
        running.client.models.publish(news_model())
        yield running


def documents(name, count):
    return [{"id": f"{name}{number}", "text": SPORT} for number in range(count)]


def caught_up(topology):
    return topology.topics.caught_up(f"{topology.prefix}.workers", f"{topology.prefix}.documents")


def listed(topology):
    return json.loads(topology.run("dead-letters", "list", "--json").stdout)


def test_a_topic_that_is_made_anew_is_read_from_its_start(topology):
    worker, topic = topology.start("worker"), f"{topology.prefix}.documents"
    topology.produce("documents", CUT_OFF, *documents("old", 600))
    topology.committed()
    assert topology.client.dead_letters.replay().replayed == [f"{topic}/0/0"]
    topology.dead_letters(2)

    # Frozen, so that it never sees the topic missing or short.
    worker.freeze()
    recreate(topology.topics, topic)
    producer = topology.topics.producer()
    for value in [CUT_OFF, *map(json.dumps, documents("new", 1500)), '{"id": "last", "text": "足球"}']:
        producer.produce(topic, value)
    producer.flush()
    worker.thaw()

    topology.until(lambda: len({x["id"] for x in topology.results()}) == 2101, "every new document")
    assert "made anew" in worker.said()
    topology.dead_letters(3)
    # The first has the source of one that was replayed, but is another message.
    assert sorted(letter["source"] for letter in listed(topology)) == [f"{topic}/0/0", f"{topic}/0/601"]


def test_compressed_batches_never_block_a_partition(topology):
    topology.client.topology.connect()
    producer = topology.topics.producer({"compression.type": "zstd", "message.max.bytes": 10**9})
    noise = random.Random(0).randbytes(31 * 2**20)
    # librdkafka guesses twice the packed size, and then three times its last guess.
    legal = samples.pdf(SPORT, padding=noise[: 19 * 2**20] + bytes(12 * 2**20))
    file = json.dumps({"id": "large", "content_base64": base64.b64encode(legal).decode()})
    for value in [
        '{"id": "first", "text": "足球"}',
        file,
        bytes(310 * 2**20),
        '{"id": "last", "text": "足球"}',
    ]:
        producer.produce(f"{topology.prefix}.documents", value)
        assert producer.flush(60) == 0
    topology.start("worker")

    assert sorted(result["id"] for result in topology.results(3)) == ["first", "large", "last"]
    [letter] = topology.dead_letters(1)
    assert letter["streamclf.source"].endswith("/0/2") and "offsets 2 to 2" in letter["streamclf.message"]
    topology.committed()


FAULTY = """
import os, streamclf

def classify(model, texts, sound=streamclf.Model.classify, **options):
    if os.path.exists("broken") or any("poison" in text for text in texts):
        raise ZeroDivisionError
    return sound(model, texts, **options)

streamclf.Model.classify = classify
"""


def test_a_fault_of_the_worker_is_not_blamed_on_documents(topology, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAULTY)
    worker = topology.start("worker", variables={"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"})
    topology.produce("documents", {"text": "poison"}, samples.docx("poison"), *documents("good", 10))
    topology.committed()
    assert [letter["streamclf.reason"] for letter in topology.dead_letters(2)] == ["corrupt"] * 2

    (tmp_path / "broken").touch()
    topology.produce("documents", *documents("later", 100))
    topology.until(lambda: worker.metric("streamclf_failures_total") >= 3 or caught_up(topology), "the fault")
    assert topology.topics.committed(f"{topology.prefix}.workers", f"{topology.prefix}.documents") == {0: 12}
    assert worker.metric("streamclf_ready") == 0 and "fails on a known-good message" in worker.said()

    (tmp_path / "broken").unlink()
    assert len(topology.results(110)) == 110 and len(topology.dead_letters()) == 2


def test_a_replay_leaves_an_attached_topic_alone(topology):
    theirs = topology.settings["documents_topic"] = f"theirs-{topology.prefix}"
    topology.topics.create(theirs, 1)
    producer = topology.topics.producer()
    producer.produce(theirs, CUT_OFF)
    producer.flush()
    topology.start("worker")
    topology.dead_letters(1)

    done = topology.run("dead-letters", "replay", check=False)
    assert topology.topics.count(theirs) == 1
    assert done.returncode == 1 and f"left 1 dead letter from {theirs}" in done.stderr
    assert "Replayed 1" in topology.run("dead-letters", "replay", "--send").stdout
    assert topology.topics.count(theirs) == 2


def test_replays_at_once_send_each_message_once_and_none_that_was_dismissed(topology):
    worker, topic = topology.start("worker"), f"{topology.prefix}.documents"
    topology.produce("documents", *[CUT_OFF] * 700, {"text": " "}, {"text": " "})
    topology.dead_letters(702)
    assert worker.terminate() == 0

    with ThreadPoolExecutor(3) as threads:
        replay = topology.client.dead_letters.replay
        outcomes = list(threads.map(lambda _: replay(reason="invalid_message"), range(3)))
    assert topology.topics.count(topic) == 702 + 700 == 702 + sum(len(each.replayed) for each in outcomes)

    assert "Dismissed 1 dead letter." in topology.run("dead-letters", "dismiss", f"{topic}/0/700").stdout
    assert topology.run("dead-letters", "dismiss", f"{topic}/0/700", check=False).returncode == 1
    assert replay().replayed == [f"{topic}/0/701"] and listed(topology) == []


def test_the_lock_of_a_replay_that_was_killed_lapses(topology):
    topology.start("worker")
    topology.produce("documents", CUT_OFF)
    topology.dead_letters(1)
    topology.produce("state", b"{}", key="replaying/killed", timestamp=1)
    assert len(topology.client.dead_letters.dismiss()) == 1


def test_a_worker_serves_without_a_label_topic_that_kafka_refuses(topology):
    # Kafka refuses a name that differs from another only in dots and underscores.
    name = label_topic(topology.prefix, "体育")
    topology.topics.create(in_the_way := name.replace(".", "_"), 1)
    worker = topology.start("worker", label_topics=True)
    topology.produce("documents", {"text": SPORT}, {"text": "股市基金银行利率"})

    assert [result["label"] for result in topology.results(2)] == ["体育", "财经"]
    topology.committed()
    assert topology.topics.count(label_topic(topology.prefix, "财经")) == 1
    [beat] = topology.until(lambda: [w for w in topology.client.status().workers if w.results], "a heartbeat")
    assert beat.state == "running" and "体育 has no topic" in beat.detail and name in beat.detail
    assert worker.metric("streamclf_unrouted_results_total") == 1

    topology.topics.delete([in_the_way])
    topology.until(lambda: topology.client.status().workers[0].detail is None, "the topic to be made")
    topology.produce("documents", {"text": SPORT})
    topology.until(lambda: topology.topics.count(name) == 1, "a result in the label's topic")
