import time

from hypothesis import given
from hypothesis import strategies as st

from streamclf import Client
from streamclf.kafka.cluster import OffsetRange
from streamclf.topology.trainer.pool import Pool, spread
from tests.support import samples
from tests.support.topics import until


@given(st.integers(0, 2**40), st.integers(2000, 2**40))
def test_runs_are_spread_evenly_and_mostly_stay_as_the_topic_grows(start, length):
    runs = spread({0: OffsetRange(start, start + length)}, 200)
    assert 198 <= len(set(runs)) <= 200 and all(start <= run < start + length for _, run in runs)
    assert 70 < sum(run < start + length // 2 for _, run in runs) < 130
    assert len(set(runs) & set(spread({0: OffsetRange(start, start + length * 21 // 20)}, 200))) > 80


def filled(topology, size):
    pool = Pool(Client(**topology.settings | {"pool_size": size}).topology)

    def at_rest():
        changes = pool.changes
        pool.step(())
        return pool.changes == changes

    until(at_rest, "the pool to fill", every=0)
    pool.close()
    return pool


def test_files_are_read_and_repeats_and_refusals_left_out(topology):
    topology.produce("documents", samples.docx("文件"), {"text": "一"}, {"text": " 一 "}, b"{", None)
    assert sorted(text.strip() for text in filled(topology, 100).texts.values()) == ["一", "文件"]


def test_a_burst_does_not_crowd_out_the_days_before_it(apache_kafka, topology):
    topology.client.topology.connect()
    now, producer = int(time.time() * 1000), topology.topics.producer()
    for number in range(42_000):
        text, age = (
            (f"quiet {number}", (2000 - number) * 100_000) if number < 2000 else (f"burst {number}", 0)
        )
        producer.produce(f"{topology.prefix}.documents", text, partition=number % 2, timestamp=now - age)
    producer.flush()
    texts = filled(topology, 1000).texts
    quiet = sum(text.startswith("quiet") for text in texts.values())
    assert 950 <= len(texts) <= 1000 and 150 < quiet < 500
    assert len(texts.keys() & filled(topology, 1000).texts.keys()) > 950
