"""A plain client's view of a cluster, for checking streamclf from outside. Benchmarks use it too."""

import time
import warnings

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_INVALID,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    ConfigSource,
    NewPartitions,
    NewTopic,
    OffsetSpec,
)

TIMEOUT = 10
_SET_ON_THE_TOPIC = ConfigSource.DYNAMIC_TOPIC_CONFIG.value
# Brokers die on purpose around these clients, so their complaints are noise.
QUIET = {"log_level": 0, "error_cb": lambda _error: None, "reconnect.backoff.max.ms": 500}


def until(condition, what, seconds=300, every=0.1):
    """What `condition` returns once it is true. A cluster that cannot answer yet counts as false."""
    deadline, refusal = time.monotonic() + seconds, None
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except KafkaException as error:
            refusal = error
        time.sleep(every)
    raise TimeoutError(f"waited {seconds} s for {what}") from refusal


class Topics:
    def __init__(self, brokers):
        self.config = {"bootstrap.servers": brokers, "socket.timeout.ms": TIMEOUT * 1000} | QUIET
        self.admin = AdminClient(self.config)
        self._onlookers = {}

    def producer(self, tuning=None):
        """It never gives up on a message."""
        patient = {"enable.idempotence": True, "message.timeout.ms": 0, "queue.buffering.max.messages": 0}
        return Producer(self.config | patient | (tuning or {}))

    def consumer(self, topic, tuning=None):
        reader = {"group.id": "unused", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
        consumer = Consumer(self.config | reader | {"auto.offset.reset": "earliest"} | (tuning or {}))
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in self.leaders(topic)])
        return consumer

    def create(self, topic, partitions):
        self.admin.create_topics([NewTopic(topic, partitions)])[topic].result()
        until(lambda: self.ends(topic), f"{topic} to have leaders")

    def delete(self, topics):
        for deletion in self.admin.delete_topics(list(topics)).values():
            deletion.result()

    def names(self):
        return set(self.admin.list_topics(timeout=TIMEOUT).topics)

    def grow(self, topic, partitions):
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()

    def configure(self, topic, changes):
        """Set a topic's numeric configs; None puts one back to the broker's."""
        entries = [
            ConfigEntry(name, None, incremental_operation=AlterConfigOpType.DELETE)
            if value is None
            else ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
            for name, value in changes.items()
        ]
        resource = ConfigResource("topic", topic, incremental_configs=entries)
        self.admin.incremental_alter_configs([resource])[resource].result()

        def holds():
            asked = ConfigResource("topic", topic)
            shown = self.admin.describe_configs([asked])[asked].result()
            own = {name: e.value for name, e in shown.items() if e.source == _SET_ON_THE_TOPIC}
            return all((name in own) == (value is not None) for name, value in changes.items()) and all(
                float(own[name]) == value for name, value in changes.items() if value is not None
            )

        until(holds, f"the broker to know the new configs of {topic}")

    def expire_offsets(self, group):
        """As Kafka does a week after the last member has left."""

        def deleted():
            # A client of its own, since one that knew an earlier coordinator crashes the process.
            admin = AdminClient(self.config)
            return not admin.delete_consumer_groups([group])[group].result()

        until(deleted, f"the deletion of {group}")

    def leaders(self, topic):
        # Asking for this topic alone could make the broker create it.
        found = self.admin.list_topics(timeout=TIMEOUT).topics.get(topic)
        return {number: partition.leader for number, partition in found.partitions.items()} if found else {}

    def in_sync(self):
        topics = self.admin.list_topics(timeout=TIMEOUT).topics.values()
        partitions = [partition for topic in topics for partition in topic.partitions.values()]
        return partitions and all(p.leader >= 0 and len(p.isrs) == len(p.replicas) for p in partitions)

    def ends(self, topic, partitions=None):
        asked = {TopicPartition(topic, n): OffsetSpec.latest() for n in partitions or self.leaders(topic)}
        found = self.admin.list_offsets(asked, request_timeout=TIMEOUT) if asked else {}
        ends = {partition.partition: answer.result().offset for partition, answer in found.items()}
        if OFFSET_INVALID in ends.values():  # librdkafka reports a leader's silence so, and not as an error
            raise KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE))
        return ends

    def count(self, topic):
        return sum(self.ends(topic).values())

    def committed(self, group, topic):
        # The admin client's way of asking crashes the process while the coordinator moves.
        if group not in self._onlookers:
            self._onlookers[group] = Consumer(self.config | {"group.id": group, "enable.auto.commit": False})
        asked = [TopicPartition(topic, number) for number in self.leaders(topic)]
        found = self._onlookers[group].committed(asked, TIMEOUT) if asked else []
        return {at.partition: max(at.offset, 0) for at in found}

    def caught_up(self, group, topic):
        ends, committed = self.ends(topic), self.committed(group, topic)
        return bool(ends) and all(committed.get(number, 0) >= end for number, end in ends.items())

    def members(self, group):
        """How many the group has; none while it rebalances."""
        # Its successor, describe_consumer_groups, has that same crash.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            found = self.admin.list_groups(group, timeout=TIMEOUT)
        return sum(len(each.members) for each in found if each.state == "Stable")

    def read(self, topic):
        """Every message that the topic holds now."""
        unread = set(until(lambda: self.ends(topic), f"the end of {topic}"))
        consumer = self.consumer(topic, {"enable.partition.eof": True, "fetch.wait.max.ms": 10})
        try:
            heard = time.monotonic()
            while unread:
                for message in consumer.consume(10_000, 0.05):
                    heard = time.monotonic()
                    if not (error := message.error()):
                        yield message
                    elif error.code() == error._PARTITION_EOF:
                        unread.discard(message.partition())
                if time.monotonic() - heard > 60:
                    raise TimeoutError(f"partitions {sorted(unread)} of {topic} do not answer")
        finally:
            consumer.close()
