"""The short fault run. benchmarks/faults.py is the long one, with every kind of fault."""

import pytest

from tests.faults import schedule
from tests.support import kafka
from tests.support.needs import need

# The kinds left out have tests of their own beside this one, or add only time to these.
KINDS = [
    "change_rules",
    "swap_every_second",
    "lose_offsets",
    "send_unreadable_batch",
    "lose_registry",
    "recreate_topics",
    "add_partitions",
    "stall_files",
    "freeze_worker",
    "send_ruinous_feedback",
    "kill_trainer",
    "kill_leader",
    "kill_all_brokers",
]


@pytest.mark.slow
def test_nothing_is_lost_under_faults(tmp_path):
    need(not kafka.missing(), f"needs Apache Kafka: {kafka.missing()}")
    report = schedule.run(tmp_path, KINDS, documents=100_000, seed=0)
    assert report.audit.problems[:10] == []
    assert report.audit.inputs >= 100_000 and report.set_aside > 0


def test_a_seed_fixes_the_schedule_and_every_kind_comes_round():
    assert schedule.shuffled(50, seed=1) == schedule.shuffled(50, seed=1) != schedule.shuffled(50, seed=2)
    assert sorted(schedule.shuffled(len(schedule.KINDS), seed=1)) == sorted(schedule.KINDS)
