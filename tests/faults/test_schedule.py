"""The short fault run. benchmarks/faults.py is the long one, with every kind of fault."""

import pytest

from tests.faults import schedule
from tests.support import kafka
from tests.support.needs import need

pytestmark = pytest.mark.slow

# The kinds left out have tests of their own beside this one, or add only time to these.
KINDS = [
    "swap_every_second",
    "kill_worker",
    "add_partitions",
    "scale_1_4_1",
    "kill_leader",
    "freeze_worker",
    "kill_trainer",
    "kill_all_brokers",
]


@pytest.mark.timeout(600)
def test_nothing_is_lost_under_faults(tmp_path):
    need(not kafka.missing(), f"needs Apache Kafka: {kafka.missing()}")
    audit = schedule.run(tmp_path, KINDS, documents=100_000, seed=0).audit
    assert audit.inputs >= 100_000
    assert audit.problems[:10] == []


def test_a_seed_fixes_the_schedule_and_every_kind_comes_round():
    assert schedule.shuffled(50, seed=1) == schedule.shuffled(50, seed=1) != schedule.shuffled(50, seed=2)
    assert sorted(schedule.shuffled(len(schedule.KINDS), seed=1)) == sorted(schedule.KINDS)
