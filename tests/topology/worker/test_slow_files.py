"""Scans in front of other documents, in one partition, through real workers and real OCR."""

import random

import pytest
from confluent_kafka import TopicPartition

from tests.support import samples
from tests.support.expected import need_ocr
from tests.support.news import news_model
from tests.support.topology import Topology

SPORT = "球队赢得联赛冠军"


@pytest.fixture
def topology(apache_kafka, tmp_path):
    with Topology(apache_kafka, tmp_path, partitions=1) as running:
        running.client.models.publish(news_model())
        yield running


def answered_offsets(topology):
    return sorted(int(result["source"].rpartition("/")[2]) for result in topology.results())


def answered(topology):
    """The offsets that have a result, repeats too. Fails if one that has none was committed."""
    [committed] = topology.topics.committed(
        f"{topology.prefix}.workers", f"{topology.prefix}.documents"
    ).values()
    offsets = answered_offsets(topology)
    assert set(range(committed)) <= set(offsets)
    return offsets


def test_text_and_other_files_pass_a_hundred_scans(topology):
    need_ocr()
    worker = topology.start("worker")
    topology.produce(
        "documents", *[samples.scan(SPORT)] * 100, {"text": SPORT}, SPORT.encode(), samples.docx(SPORT)
    )
    offsets = topology.until(
        lambda: {100, 101, 102} <= set(found := answered(topology)) and found, "the three"
    )
    assert len(offsets) < 50 < worker.metric("streamclf_waiting_files")
    assert worker.terminate() == 0 and len(answered(topology)) < 103


def test_no_scan_is_lost_and_no_text_repeated_as_workers_come_and_go(topology):
    need_ocr()
    scans, texts = 12, 50
    topology.produce("documents", *[samples.scan(SPORT), *[{"text": SPORT}] * texts] * scans)

    def await_another_scan():
        before = max(len(answered(topology)), scans * texts)
        topology.until(lambda: len(answered(topology)) > before, "another scan")

    first = topology.start("worker")
    await_another_scan()
    second = topology.start("worker")
    topology.until(lambda: "partitions of" in second.said(), "the rebalance")
    assert first.terminate() == 0
    # However many the first has read by now, some are waiting when the second is killed.
    topology.produce("documents", *[samples.scan(SPORT)] * scans)
    await_another_scan()
    assert len(offsets := answered(topology)) == len(set(offsets))
    assert second.metric("streamclf_waiting_files") > 0
    second.kill()

    topology.start("worker")
    everything = list(range(scans * (texts + 2)))
    topology.until(lambda: sorted(set(answered(topology))) == everything, "every document")
    of_texts = [offset for offset in everything[:-scans] if offset % (texts + 1)]
    assert [offset for offset in answered(topology) if offset in of_texts] == of_texts
    assert {result["label"] for result in topology.results()} == {"体育"}


def test_files_that_find_no_room_in_memory_are_fetched_again_or_counted_as_deleted(topology):
    large = samples.pdf(SPORT, padding=random.Random(0).randbytes(12 * 2**20))
    topology.produce("documents", samples.slow_pdf(), *[large] * 5, {"text": SPORT})
    worker = topology.start("worker", extract_seconds=8)
    assert topology.until(lambda: answered(topology), "the text") == [6]
    first_kept = TopicPartition(f"{topology.prefix}.documents", 0, 4)
    for deletion in topology.topics.admin.delete_records([first_kept]).values():
        deletion.result()

    topology.until(lambda: topology.client.status().topics["documents"].lag == 0, "the commit")
    # Two fitted in memory, and so outlived their deletion.
    assert answered_offsets(topology) == [1, 2, 4, 5, 6]
    assert worker.metric("streamclf_deleted_unread_messages_total") == 1
    assert [letter["streamclf.reason"] for letter in topology.dead_letters()] == ["timeout"]
