"""The consumer's promises, one at a time, on each broker."""

import time
import uuid

import pytest
from confluent_kafka import Message, Producer, TopicPartition

from streamclf.errors import BrokerError
from streamclf.kafka.batches import BatchConsumer
from streamclf.kafka.cluster import Cluster, OffsetRange
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.reader import Reader
from streamclf.kafka.source import Source
from streamclf.kafka.table import Table, WritableTable
from streamclf.kafka.topics import Topic, ensure_topics
from tests.support.topics import until

pytestmark = pytest.mark.slow


class Bench:
    def __init__(self, brokers):
        self.topic = self.group = f"test-{uuid.uuid4().hex[:8]}"
        self.cluster = Cluster(brokers, {})
        self.publisher = Publisher(self.cluster, ensure_topics(self.cluster, [Topic(self.topic, 4)]), 2)
        self.reader = Reader(self.cluster, "readers")
        self.losses = []
        self.consumer = BatchConsumer(
            self.cluster, self.topic, self.group, self.publisher, self.losses.append
        )

    def fill(self, numbers, key=str):
        self.publisher.send_all(self.topic, map(key, numbers), (b"%d" % number for number in numbers))
        self.publisher.flush()

    def batch(self):
        return until(lambda: self.consumer.poll(0.1), "a batch", every=0)

    def drain(self, count, at_once=10**6):
        seen = []
        while len(seen) < count:
            batch = self.batch()
            seen += [int(message.value()) for message in batch.messages[:at_once]]
            self.consumer.finish(batch, min(at_once, len(batch.messages)))
        return sorted(seen)


@pytest.fixture(params=["apache_kafka", "embedded_broker"])
def bench(request):
    bench = Bench(request.getfixturevalue(request.param))
    yield bench
    bench.consumer.abandon()
    bench.reader.close()


only_apache = pytest.mark.parametrize("bench", ["apache_kafka"], indirect=True)


def test_the_rest_of_a_batch_comes_again_and_nothing_twice(bench):
    bench.fill(range(200))
    assert bench.drain(200, at_once=30) == list(range(200))
    bench.consumer.close()
    assert bench.cluster.lag(bench.topic, bench.group) == 0


@only_apache
def test_a_failed_delivery_commits_nothing(bench):
    bench.fill(range(20))
    batch = bench.batch()
    bench.publisher.send("no-such-topic", None, b"result")
    bench.consumer.finish(batch, len(batch.messages))
    with pytest.raises(BrokerError):
        bench.consumer.close()
    assert bench.cluster.lag(bench.topic, bench.group) == 20
    assert bench.drain(20) == list(range(20))


@only_apache
def test_transactions_leave_gaps_that_are_neither_loss_nor_lag(bench):
    producer = Producer({"bootstrap.servers": bench.cluster.brokers, "transactional.id": bench.topic})
    producer.init_transactions()
    for number in range(5):
        producer.begin_transaction()
        producer.produce(bench.topic, b"%d" % number, partition=0)
        producer.flush()
        producer.abort_transaction() if number == 2 else producer.commit_transaction()
    assert bench.drain(4) == [0, 1, 3, 4] and bench.losses == []
    assert [message.value() for message in bench.reader.latest(bench.topic, 100)] == [b"0", b"1", b"3", b"4"]

    def lag():
        bench.consumer.poll(0.1)
        return bench.cluster.lag(bench.topic, bench.group)

    until(lambda: lag() == 0, "the commit to pass the last marker", seconds=20)


@only_apache
def test_messages_deleted_behind_the_prefetched_ones_are_counted(bench):
    bench.fill(range(400_000), key=lambda _: "one partition")
    [number] = [number for number, span in bench.cluster.spans(bench.topic).items() if span.end]
    seen = bench.drain(1)
    for deletion in bench.cluster.admin.delete_records(
        [TopicPartition(bench.topic, number, 399_000)]
    ).values():
        deletion.result()
    while seen[-1] < 399_999:
        # Slowly, so that the messages before the gap and after it meet in one batch.
        time.sleep(0.02)
        seen += bench.drain(1)
    assert bench.losses == [400_000 - len(seen)] != [0]


def test_reading_chosen_offsets(bench):
    bench.fill(range(3000), key=lambda _: "one partition")
    [number] = [number for number, span in bench.cluster.spans(bench.topic).items() if span.end]
    sources = [Source(bench.topic, number, offset) for offset in (2999, 0, 3, 1500, 3000)]
    picked = bench.reader.pick([*sources, Source(bench.topic, 99, 0)])
    assert sorted(int(message.value()) for message in picked) == [0, 3, 1500, 2999]
    assert [int(m.value()) for m in bench.reader.read(bench.topic, {number: OffsetRange(7, 9)})] == [7, 8]


def test_a_table_follows_its_topic(bench):
    table = Table(bench.reader, bench.topic, lambda message: int(message.value()))
    bench.fill(range(6), key=lambda number: str(number % 3))
    assert table.refresh() and not table.refresh() and table.rows == {"0": 3, "1": 4, "2": 5}
    bench.publisher.send(bench.topic, "1", None)
    bench.publisher.flush()
    assert table.refresh() and table.rows == {"0": 3, "2": 5}


def test_a_replaced_writer_cannot_undo_its_successor(bench):
    def writer():
        return WritableTable(bench.reader, bench.publisher, bench.topic, Message.value, bytes)

    def latest():
        bench.publisher.flush()
        return {message.key(): message.value() for message in bench.reader.latest(bench.topic, 100)}

    old, new = writer(), writer()
    new.put("kept", b"new"), new.put("deleted", b"new"), new.put("deleted", None)
    old.put("kept", b"old"), old.put("deleted", b"old")
    assert latest() == {b"kept": b"old", b"deleted": b"old"}
    reader = Table(bench.reader, bench.topic, Message.value)
    assert reader.refresh() and reader.rows == {"kept": b"new"}
    with pytest.raises(BrokerError, match="another writer"):
        old.repair()
    new.repair()
    assert latest() == {b"kept": b"new", b"deleted": None}
