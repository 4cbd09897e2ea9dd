import random

import pytest
from confluent_kafka import TopicPartition
from hypothesis import given
from hypothesis import strategies as st

from streamclf.kafka.batches import BATCH_MESSAGES, MOST_POSTPONED
from streamclf.kafka.positions import MOST_METADATA_BYTES, Position


@given(st.sets(st.integers(0, 2**40), min_size=1, max_size=200))
def test_a_commit_waits_for_the_oldest_and_names_the_rest(offsets):
    position = Position(max(offsets), offsets - {max(offsets)})
    commit = position.commit("topic", 0, "id")
    assert commit.offset == min(offsets)
    assert Position.of(commit, "id") == position
    assert Position.of(commit, "another id") == Position()


def test_all_that_a_partition_may_postpone_fit_in_a_commit():
    chance = random.Random(0)
    scattered = chance.sample(range(10**6), MOST_POSTPONED)
    last_batch = chance.sample(range(10**6, 10**6 + BATCH_MESSAGES), BATCH_MESSAGES // 2)
    position = Position(2 * 10**6, {*scattered, *last_batch})
    assert Position.of(position.commit("topic", 0, "id"), "id") == position


def test_those_that_do_not_fit_are_read_again():
    position = Position(2**40, set(random.Random(0).sample(range(2**40), 5000)))
    commit = position.commit("topic", 0, "id")
    restored = Position.of(commit, "id")
    assert len(commit.metadata) <= MOST_METADATA_BYTES
    assert restored.postponed == {offset for offset in position.postponed if offset < restored.next} != set()


@pytest.mark.parametrize(
    "metadata", ["", "a note", '{"format": 2}', Position(9, {3}).commit("t", 0, "x").metadata]
)
def test_an_offset_that_something_else_committed_is_taken_as_it_is(metadata):
    assert Position.of(TopicPartition("topic", 0, 5, metadata), "id") == Position(5)
