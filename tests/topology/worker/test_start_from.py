"""Where a new group begins, and that it skips nothing afterwards."""

import json
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import pytest

from streamclf.errors import SettingsError
from streamclf.kafka.batches import BatchConsumer
from streamclf.topology.runtime.start import workers_start
from streamclf.topology.settings import Settings
from streamclf.topology.topics import Topology as Connection
from tests.support.news import news_model
from tests.support.recreate import recreate
from tests.support.topics import until
from tests.support.topology import Topology

DAY_MS = 86_400_000


@pytest.fixture
def topology(apache_kafka, tmp_path):
    with Topology(apache_kafka, tmp_path) as running:
        yield running


def put(topology, name, partition=0, topic="documents", **options):
    producer = topology.topics.producer()
    value = json.dumps({"id": name, "text": "足球联赛"})
    producer.produce(f"{topology.prefix}.{topic}", value, partition=partition, **options)
    assert producer.flush(30) == 0


@contextmanager
def member(topology, start_from):
    """The consumer of a worker that has just started. It commits only when told to."""
    connection = Connection(Settings.load(**topology.settings, start_from=start_from))
    connection.connect()
    settings, faults = connection.settings, []
    consumer = BatchConsumer(
        connection.reader,
        settings.documents_topic,
        settings.workers_group,
        connection.publisher(),
        faults.append,
        faults.append,
        start=workers_start(connection, awaited=False),
    )
    with closing(connection.reader):
        yield consumer
        consumer.abandon()
    assert faults == []


def read(topology, start_from):
    """All that such a worker takes, up to the topic's end."""
    names, settings = [], topology.client.settings

    def step():
        if batch := consumer.poll(0.1):
            names.extend(json.loads(message.value())["id"] for message in batch.messages)
            consumer.finish(batch, len(batch.messages))
        return consumer.joined and topology.topics.caught_up(settings.workers_group, settings.documents_topic)

    with member(topology, start_from) as consumer:
        until(step, "the group to catch up", every=0)
    return sorted(names)


def expire_offsets(topology):
    topology.topics.expire_offsets(topology.client.settings.workers_group)


def test_latest_is_decided_once(topology):
    topic = topology.client.settings.documents_topic
    topology.client.topology.connect()
    put(topology, "old"), put(topology, "old", 1)
    with member(topology, "latest"):
        pass  # it dies before its first commit
    put(topology, "a")
    assert read(topology, "latest") == ["a"]

    topology.topics.grow(topic, 3)
    until(lambda: len(topology.topics.ends(topic)) == 3, "the new partition")
    put(topology, "b", 2)
    assert read(topology, "latest") == ["b"]

    put(topology, "c", 1)
    expire_offsets(topology)
    assert read(topology, "latest") == ["a", "b", "c"]

    recreate(topology.topics, topic, 2)
    put(topology, "d"), put(topology, "e")
    assert read(topology, "latest") == ["d", "e"]


def test_a_group_that_has_committed_is_not_new(topology):
    topology.client.topology.connect()
    put(topology, "a")
    assert read(topology, "earliest") == ["a"]
    put(topology, "b"), put(topology, "c", 1)
    with member(topology, "latest"):
        expire_offsets(topology)
    assert read(topology, "latest") == ["b", "c"]


def test_a_time(topology):
    topology.client.topology.connect()
    now = int(time.time() * 1000)
    for name, partition, days in [("old", 0, 3), ("a", 0, 1), ("late", 0, 3), ("old", 1, 3)]:
        put(topology, name, partition, timestamp=now - days * DAY_MS)
    assert read(topology, datetime.fromtimestamp(now / 1000 - 2 * 86_400, UTC).isoformat()) == ["a", "late"]


def test_a_worker_skips_nothing_that_comes_while_it_waits_for_its_topic_or_a_model(topology):
    waiting = topology.start("worker", start_from="latest", documents_topic=f"{topology.prefix}.theirs")
    topology.until(lambda: "does not exist" in waiting.said(), "the worker to miss its topic")
    waiting.freeze()
    topology.topics.create(f"{topology.prefix}.theirs", 2)
    put(topology, "a", topic="theirs")
    waiting.thaw()
    topology.until(lambda: "waiting for a model" in waiting.said(), "the worker to connect")
    put(topology, "b", topic="theirs")
    topology.client.models.publish(news_model())
    assert sorted(result["id"] for result in topology.results(2)) == ["a", "b"]


def test_the_setting(tmp_path):
    (tmp_path / "time.toml").write_text("start_from = 2027-01-31T09:30:00Z")
    assert Settings.load(tmp_path / "time.toml").start_from == "2027-01-31T09:30:00+00:00"
    assert [Settings.load(start_from=given).start_from for given in (" Latest", "7d")] == ["latest", "7d"]
    for wrong in ("newest", "2027-13-01", "9999999999w", 5):
        with pytest.raises(SettingsError, match="start_from: it is earliest, latest or a time"):
            Settings.load(start_from=wrong)
