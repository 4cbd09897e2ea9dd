"""Faults of a worker and of its topics, where more is promised than that nothing is lost."""

import time

import pytest
from confluent_kafka import TopicPartition

from tests.faults.schedule import REFUSALS


def serve(scene, **options):
    scene.publish()
    worker = scene.start("worker", **options)
    scene.until_members(scene.settings.workers_group, len(scene.workers))
    return worker


def test_clean_stops_and_starts_under_load_repeat_nothing(scene):
    serve(scene)
    scene.traffic.start()
    for _ in range(3):
        scene.start("worker")
        scene.until(lambda: "is live" in scene.workers[-1].said(), "the new worker's model")
        scene.traffic.send(20_000)
        scene.until_members(scene.settings.workers_group, 2)
        scene.traffic.send(20_000)
        scene.terminate(scene.workers[0])
    audit = scene.audit()
    assert (audit.problems[:10], audit.repeats) == ([], 0)


def test_two_workers_stopped_together_repeat_nothing(scene):
    """The first to leave starts a rebalance just as the other makes its last commit."""
    serve(scene)
    serve(scene)
    scene.traffic.start()
    scene.settle()
    scene.traffic.send(50_000)
    scene.terminate(*scene.workers)
    scene.start("worker")
    audit = scene.audit()
    assert (audit.problems[:10], audit.repeats) == ([], 0)


@pytest.mark.parametrize("refusal", REFUSALS, ids=lambda refusal: next(iter(refusal)))
def test_nothing_is_committed_while_the_results_topic_refuses_writes(scene, refusal):
    worker, topic = serve(scene), scene.settings.results_topic
    scene.topics.configure(topic, refusal)
    scene.traffic.send(2000)
    scene.traffic.flush()
    scene.until(lambda: worker.metric("streamclf_failures_total") >= 2, "two refusals")
    assert f"cannot write to {topic}" in worker.said()
    assert worker.metric("streamclf_ready") == 0
    assert not any(scene.committed().values())

    scene.topics.configure(topic, dict.fromkeys(refusal))
    assert scene.audit().problems[:10] == []


def test_a_worker_follows_a_lowered_size_limit(scene):
    """Kafka holds a whole batch to the limit, so a worker that kept its batch size would never recover."""
    scene.traffic.send(30_000)
    scene.traffic.flush()
    worker = scene.start("worker")
    scene.until_said(worker, "waiting for a model")
    scene.topics.configure(scene.settings.results_topic, {"max.message.bytes": 50_000})
    scene.publish()
    assert scene.audit().problems[:10] == []


def overtake(scene):
    """Send documents and delete them, as retention would. Returns how many they were."""
    topic = scene.settings.documents_topic
    before = scene.topics.count(topic)
    scene.traffic.send(600)
    scene.traffic.flush()
    ends = scene.topics.ends(topic)
    for deletion in scene.topics.admin.delete_records(
        [TopicPartition(topic, *end) for end in ends.items()]
    ).values():
        deletion.result()
    return sum(ends.values()) - before


@pytest.mark.parametrize("worker_was", ["stopped", "frozen"])
def test_retention_overtaking_the_group_is_loud_and_counted(scene, worker_was):
    worker = serve(scene)
    scene.traffic.send(600)
    scene.drain()
    if worker_was == "stopped":
        scene.terminate(worker)
        deleted = overtake(scene)
        worker = scene.start("worker")
    else:
        worker.freeze()
        # The fetch that was under way comes back empty, so the worker cannot have these in its socket.
        time.sleep(1)
        deleted = overtake(scene)
        worker.thaw()
    scene.traffic.send(600)

    audit = scene.audit()
    assert len(audit.lost) == deleted == worker.metric("streamclf_deleted_unread_messages_total")
    assert audit.wrong == []
    assert any(" error " in line and "before they were read" in line for line in worker.said().splitlines())
    scene.until(lambda: sum(w.deleted_unread for w in scene.client.status().workers) == deleted, "the status")


def test_a_worker_needs_no_room_on_its_disk(scene, tmp_path):
    """numba's cache is the only file that it writes. Here every write to a file fails, its log's too."""
    cache = tmp_path / "cache"
    no_room = ["sh", "-c", 'ulimit -f 0 && exec "$@"', "sh"]
    serve(scene, launcher=no_room, variables={"NUMBA_CACHE_DIR": str(cache)})
    scene.traffic.send(5000)
    assert scene.audit().problems[:10] == []
    assert not any(path.stat().st_size for path in cache.rglob("*") if path.is_file())
