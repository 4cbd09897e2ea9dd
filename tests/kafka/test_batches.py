"""The consumer's promises, one at a time, on each broker."""

import time
import uuid
from contextlib import closing

import pytest
from confluent_kafka import Consumer, Message, Producer, TopicPartition

from streamclf.errors import BrokerError
from streamclf.kafka.batches import BATCH_MESSAGES, MOST_POSTPONED, BatchConsumer
from streamclf.kafka.cluster import Cluster, OffsetRange
from streamclf.kafka.positions import Position
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.reader import Reader
from streamclf.kafka.source import Source
from streamclf.kafka.table import Table, WritableTable
from streamclf.kafka.tail import Tail
from streamclf.kafka.topics import Topic, ensure_topics
from tests.support.recreate import recreate
from tests.support.topics import Topics, until

pytestmark = pytest.mark.slow


class Bench:
    def __init__(self, brokers, partitions=4, properties=None):
        self.topic = self.group = f"test-{uuid.uuid4().hex[:8]}"
        self.cluster = Cluster(brokers, properties or {})
        self.publisher = Publisher(self.cluster, ensure_topics(self.cluster, [Topic(self.topic, partitions)]))
        self.reader = Reader(self.cluster, "readers")
        self.losses, self.unreadable = [], []
        self.consumer = BatchConsumer(
            self.reader,
            self.topic,
            self.group,
            self.publisher,
            self.losses.append,
            lambda *told: self.unreadable.append(told),
        )

    def close(self):
        self.consumer.abandon()
        self.reader.close()

    def recreate(self, numbers):
        recreate(topics := Topics(self.cluster.brokers), self.topic, 4)
        # A producer that knew the old topic would be refused.
        self.publisher.discard()
        producer = topics.producer({"partitioner": "murmur2_random"})
        for number in numbers:
            producer.produce(self.topic, b"%d" % number, str(number))
        producer.flush()

    def fill(self, numbers, key=str):
        self.publisher.send_all(self.topic, [*map(key, numbers)], [b"%d" % number for number in numbers])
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
    bench.close()


only_apache = pytest.mark.parametrize("bench", ["apache_kafka"], indirect=True)


def test_the_rest_of_a_batch_comes_again_and_nothing_twice(bench):
    bench.fill(range(200))
    assert bench.drain(200, at_once=30) == list(range(200))
    bench.consumer.close()
    assert bench.cluster.lag(bench.topic, bench.group) == 0


@only_apache
def test_a_failed_delivery_commits_nothing(bench, monkeypatch):
    bench.fill(range(20))
    monkeypatch.setattr(bench.publisher, "_patience", 1)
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

    until(lambda: lag() == 0, "the commit to pass the last marker")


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


@only_apache
def test_postponed_messages_hold_the_commit_and_pass_to_the_next_member(bench):
    bench.fill(range(100), key=lambda _: "one partition")
    postponed, seen = [], 0
    while seen < 100:
        batch = bench.batch()
        bench.consumer.postpone(slow := [Source.of(m) for m in batch.messages if m.offset() % 30 == 10])
        bench.consumer.finish(batch, len(batch.messages))
        postponed, seen = postponed + slow, seen + len(batch.messages)
    bench.consumer.release([postponed.pop(1)])
    bench.consumer.close()
    assert bench.cluster.lag(bench.topic, bench.group) == 90

    bench.fill([100], key=lambda _: "one partition")
    assert bench.drain(1) == [100] and bench.consumer.postponed() == postponed
    bench.consumer.release(postponed[:1])
    bench.consumer.release(postponed[1:], deleted=True)
    bench.consumer.close()
    assert bench.cluster.lag(bench.topic, bench.group) == 0 and bench.losses == [1]


@only_apache
def test_a_partition_waits_while_too_many_are_postponed(bench):
    bench.fill(range(9000), key=lambda _: "one partition")
    seen, consumer = [], bench.consumer
    while len(seen) < 9000:
        batch = bench.batch()
        consumer.postpone(map(Source.of, batch.messages))
        consumer.finish(batch, len(batch.messages))
        seen += [int(message.value()) for message in batch.messages]
        if consumer.count_postponed() >= MOST_POSTPONED:
            assert consumer.count_postponed() < MOST_POSTPONED + BATCH_MESSAGES
            assert not any(consumer.poll(0.1) for _ in range(10))
            consumer.release(consumer.postponed())
    assert seen == list(range(9000))


@only_apache
def test_an_offset_committed_for_an_earlier_topic_is_not_trusted(bench):
    old = bench.cluster.topic_id(bench.topic)
    bench.recreate(range(400))
    # As a worker would that had yet to notice, and was then killed.
    with closing(Consumer({"bootstrap.servers": bench.cluster.brokers, "group.id": bench.group})) as late:
        commits = [Position(50).commit(bench.topic, number, old) for number in range(4)]
        until(lambda: late.commit(offsets=commits, asynchronous=False), "the commit")
    assert bench.drain(400) == list(range(400))


@only_apache
def test_readers_begin_again_in_a_topic_that_is_made_anew(bench):
    tail, table = Tail(bench.reader, bench.topic), Table(bench.reader, bench.topic, Message.value)
    bench.fill(range(20))
    tail.skip(), table.refresh()
    bench.recreate(range(100, 300))
    next(tail.read())
    assert sorted(int(message.value()) for message in tail.read()) == list(range(100, 300)) and tail.recreated
    assert not list(tail.read()) and not tail.recreated
    assert table.refresh() and sorted(map(int, table.rows)) == list(range(100, 300))


@only_apache
def test_a_writer_puts_its_rows_back_into_a_topic_that_is_made_anew(bench):
    def writer(earlier=None):
        return WritableTable(bench.reader, bench.publisher, bench.topic, Message.value, bytes, earlier)

    def stored():
        table = Table(bench.reader, bench.topic, Message.value)
        table.refresh()
        return table.rows

    first = writer()
    first.put("a", b"1"), first.put("b", b"2"), bench.publisher.flush()
    bench.recreate([])
    first.repair()
    assert stored() == {"a": b"1", "b": b"2"}

    bench.recreate([7])
    second = writer(writer(first))
    second.repair()
    assert stored() == second.rows == {"a": b"1", "b": b"2", "7": b"7"}

    second.put("a", None), bench.publisher.flush()
    assert "a" not in writer(first).rows


def test_every_reader_passes_over_a_batch_that_cannot_be_unpacked(apache_kafka):
    limits = {"receive.message.max.bytes": "2000000", "fetch.max.bytes": "1000000"}
    with closing(Bench(apache_kafka, 1, limits)) as bench:
        tuning = {
            "compression.type": "zstd",
            "message.max.bytes": 10**7,
            "batch.size": 10**7,
            "linger.ms": 9000,
        }
        producer = Topics(apache_kafka).producer(tuning)
        producer.list_topics(bench.topic)
        too_large = [bytes(100_000)] * 37
        for values in [too_large, [b"1", b"2"], too_large, too_large, [b"3"], too_large]:
            for value in values:
                producer.produce(bench.topic, value)
            producer.flush()

        assert bench.drain(3) == [1, 2, 3]
        until(
            lambda: bench.consumer.poll(0.1) or not bench.cluster.lag(bench.topic, bench.group), "the commit"
        )
        assert [source.offset for source, _ in bench.unreadable] == [0, 39, 76, 114] and bench.losses == []
        assert "offsets 39 to 75" in bench.unreadable[1][1]

        reader, picked = bench.reader, [Source(bench.topic, 0, offset) for offset in (5, 37, 38, 113, 120)]
        for found in (
            reader.latest(bench.topic, 150),
            reader.pick(picked),
            reader.follow(bench.topic, {0: 0}, 2),
        ):
            assert [message.value() for message in found] == [b"1", b"2", b"3"]
