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
    worker = topology.start("worker", extract_seconds=120)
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

    def await_more_than(count):
        topology.until(lambda: len(answered(topology)) > count, "another scan")

    first = topology.start("worker", extract_seconds=120)
    await_more_than(scans * texts)
    second = topology.start("worker", extract_seconds=120)
    topology.until(lambda: "partitions of" in second.said(), "the rebalance")
    assert first.terminate() == 0
    before = len(answered(topology))
    topology.produce("documents", samples.scan(SPORT))
    await_more_than(before)
    # However fast the machine is, these wait when the second is killed.
    for parser in second.children():
        parser.suspend()
    topology.produce("documents", *[samples.scan(SPORT)] * 2)
    topology.until(lambda: second.metric("streamclf_waiting_files") >= 2, "scans to wait")
    assert len(offsets := answered(topology)) == len(set(offsets))
    second.kill()

    topology.start("worker", extract_seconds=120)
    everything = list(range(scans * (texts + 1) + 3))
    topology.until(lambda: sorted(set(answered(topology))) == everything, "every document")
    of_texts = [offset for offset in everything[:-3] if offset % (texts + 1)]
    assert [offset for offset in answered(topology) if offset in of_texts] == of_texts
    assert {result["label"] for result in topology.results()} == {"体育"}


def test_files_that_find_no_room_in_memory_are_fetched_again_or_counted_as_deleted(topology):
    large = samples.pdf(SPORT, padding=random.Random(0).randbytes(12 * 2**20))
    topology.produce("documents", samples.slow_pdf(), *[large] * 5, {"text": SPORT})
    worker = topology.start("worker", extract_seconds=120)
    assert topology.until(lambda: answered(topology), "the text") == [6]
    first_kept = TopicPartition(f"{topology.prefix}.documents", 0, 4)
    for deletion in topology.topics.admin.delete_records([first_kept]).values():
        deletion.result()
    # The first file has held the others up until now.
    [parser] = topology.until(worker.children, "the parser")
    topology.until(lambda: parser.cpu_times().user > 2, "the parser to be well into that file")
    parser.kill()

    topology.until(lambda: topology.client.status().topics["documents"].lag == 0, "the commit")
    # Two fitted in memory, and so outlived their deletion.
    assert answered_offsets(topology) == [1, 2, 4, 5, 6]
    assert worker.metric("streamclf_deleted_unread_messages_total") == 1
    assert [letter["streamclf.reason"] for letter in topology.dead_letters()] == ["corrupt"]
