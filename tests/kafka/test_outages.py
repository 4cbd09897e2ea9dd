"""While a broker is away, no client is left behind, and silence is not taken for an answer."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
from confluent_kafka import Producer

from streamclf import Client
from streamclf.errors import BrokerError
from streamclf.kafka import cluster, reader
from streamclf.kafka.cluster import Cluster
from streamclf.kafka.embedded import PARTITIONS, EmbeddedBroker
from streamclf.kafka.publisher import Publisher
from streamclf.topology.settings import Settings
from streamclf.topology.worker.service import Worker
from tests.support.kafka import Kafka
from tests.support.needs import need
from tests.support.topics import Topics, until


def clients():
    """Each of librdkafka's has one thread of this name."""
    found = set()
    for thread in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            if (thread / "comm").read_text() == "rdk:main\n":
                found.add(thread.name)
    return found


@pytest.fixture
def uncollected():
    """The collector is off, as it may be for hours in a process that makes few objects."""
    need(Path("/proc/self/task").exists(), "needs Linux")
    gc.disable()
    yield
    gc.enable()


def assert_none_but(earlier):
    # The kernel lists a thread for a moment after it was joined.
    until(lambda: clients() <= earlier, "the clients to be gone", seconds=30)


def test_failed_writes_leave_no_client_even_if_their_errors_are_kept(uncollected):
    with EmbeddedBroker() as broker:
        publisher = Publisher(Cluster(broker.address, {}), {"topic": None}, patience=0)
    earlier, errors = clients(), []
    for _ in range(3):
        publisher.send("topic", "key", b"value")
        with pytest.raises(BrokerError, match="took no message") as raised:
            publisher.flush()
        errors.append(raised.value)
    assert_none_but(earlier)


def test_a_failed_heartbeat_leaves_nothing_behind(uncollected, monkeypatch):
    with EmbeddedBroker() as broker:
        worker = Worker(Settings(brokers=broker.address))
        worker.topology.connect()
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0)
    monkeypatch.setattr(worker, "condition", lambda: ("running", None))
    monkeypatch.setattr(worker, "details", dict)
    worker._heartbeats, earlier = worker.topology.publisher(patience=0), clients()
    with worker.retries.attempt("heartbeat"):
        worker._beat()
    assert "cannot reach Kafka" in str(worker.retries.problems["heartbeat"])
    assert_none_but(earlier)
    # Only a frame that is kept for ever would still hold the publisher.
    publisher, worker._heartbeats = weakref.ref(worker._heartbeats), None
    gc.collect()
    assert publisher() is None


def test_a_client_that_is_let_go_leaves_no_connection(uncollected):
    with EmbeddedBroker() as broker:
        earlier = clients()
        for sent in (1, 2):
            with Client(broker.address) as client:
                client.send("a text")
                client.marks.confirm("key")
                client.models.put_record("key", b"value")
                assert client.status().topics["documents"].lag == sent
                assert clients() - earlier
            del client
            assert_none_but(earlier)


def test_a_leader_that_does_not_answer_in_time_gives_no_offsets(monkeypatch):
    slow = {"test.mock.num.brokers": 1, "test.mock.broker.rtt": 100, "log_level": 2}
    with closing(Producer(slow)) as host:
        [broker] = host.list_topics("topic", timeout=60).brokers.values()
        asked = Cluster(f"{broker.host}:{broker.port}", {})
        empty = dict.fromkeys(range(PARTITIONS), (0, 0))
        assert asked.spans("topic") == empty
        monkeypatch.setattr(cluster, "REQUEST_SECONDS", 0.02)
        # On a busy machine, the answer may be there before the time-out is noticed.
        with suppress(BrokerError):
            assert asked.offsets("topic") == empty


def test_a_follower_keeps_its_place_through_an_outage(apache_kafka, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(reader, "_PARTITIONS_SECONDS", 0)
    with Kafka(tmp_path) as kafka, Client(kafka.address) as client, ThreadPoolExecutor(1) as thread:

        def write(value):
            producer = Topics(kafka.address).producer({})
            producer.produce("topic", value)
            assert producer.flush(60) == 0

        Topics(kafka.address).create("topic", 1)
        patient, hasty = (client.tail("topic", last=0, timeout=seconds) for seconds in (120, 1))
        write(b"before")
        assert next(patient).value() == next(hasty).value() == b"before"
        kafka.stop()
        later = thread.submit(next, patient)
        with pytest.raises(BrokerError, match="stopped answering"):
            next(hasty)
        until(lambda: caplog.text.count("waiting to go on with topic") == 2, "both to miss the broker")
        kafka.start()
        write(b"after")
        assert later.result().value() == b"after"
