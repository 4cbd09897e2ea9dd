"""Faults of the models topic and of the trainer that writes it."""

import json

import pytest

from tests.faults.scene import Scene
from tests.support import kafka
from tests.support.needs import need


def answering(scene):
    """The versions that answer a few new documents."""
    topic, known = scene.settings.results_topic, set(scene.traffic.ledger.inputs)
    scene.traffic.send(100)
    scene.drain()
    results = (json.loads(message.value()) for message in scene.topics.read(topic))
    return {result["model"] for result in results if result["id"] not in known}


@pytest.mark.parametrize(("chunk", "word"), [(b"not a model", "damaged"), (None, "incomplete")])
def test_a_bad_live_model_leaves_the_old_one_answering(scene, chunk, word):
    old, worker = scene.publish(), scene.start("worker")
    assert answering(scene) == {old}

    bad = scene.publish_damaged(chunk)
    scene.until_said(worker, f"model {bad} is {word}")
    assert answering(scene) == {old}
    assert worker.metric("streamclf_model_load_failures_total") >= 1
    scene.until(lambda: any(word in (w.detail or "") for w in scene.client.status().workers), "the status")

    scene.terminate(worker)
    newcomer = scene.start("worker")
    assert answering(scene) == {old}
    scene.until_said(newcomer, f"model {bad} is {word}")

    new = scene.publish()
    scene.until_said(newcomer, f"model {new} is live")
    assert answering(scene) == {new}


def test_a_trainer_killed_while_publishing_is_finished_by_the_next(scene):
    old, worker = scene.publish(), scene.start("worker")
    assert answering(scene) == {old}
    # The gap between the first chunk and going live is some milliseconds, so a kill can come too late.
    for _ in range(5):
        old = scene.client.models.catalogue().live
        scene.traffic.teach(20)
        scene.traffic.flush()
        if scene.kill_while_publishing(pool_size=0):
            break
    else:
        pytest.fail("no kill landed inside a publication")
    scene.until_said(worker, f"model {old} is live")
    assert answering(scene) == {old}

    # With a pool, a model of its guesses would follow at a time of its own.
    scene.start("trainer", pool_size=0)
    new = scene.until(lambda: {scene.client.models.catalogue().live} - {old}, "a new model").pop()
    scene.until_said(worker, f"model {new} is live")
    assert answering(scene) == {new}
    assert " error " not in worker.said()
    assert scene.audit().problems[:10] == []


@pytest.mark.slow
def test_a_cold_start_after_compaction_finds_the_model_and_the_examples(tmp_path):
    need(not kafka.missing(), f"needs Apache Kafka: {kafka.missing()}")
    cluster = kafka.Kafka(tmp_path / "kafka", properties={"log.cleaner.backoff.ms": 200})
    with cluster, Scene(cluster.address, tmp_path, corrections=50) as scene:
        compacted = [scene.settings.topics[name] for name in ("models", "chunks", "examples", "state")]
        for topic in compacted:
            eager = {"segment.ms": 200, "min.cleanable.dirty.ratio": 0, "delete.retention.ms": 0}
            scene.topics.configure(topic, eager)
        scene.start("worker")
        scene.start("trainer", pool_size=0)
        scene.traffic.start()
        scene.settle()
        for _ in range(scene.settings.keep_models + 5):
            scene.publish()

        def has_gaps(topic):
            return len(list(scene.topics.read(topic))) < scene.topics.count(topic)

        # Kafka closes a segment, and may compact it, only when it writes the next message.
        scene.until(lambda: scene.publish() and all(map(has_gaps, compacted)), "compaction")
        scene.traffic.stop()
        for service in scene.workers + scene.trainers:
            scene.kill(service)

        live = scene.client.models.catalogue().live
        scene.start("worker")
        scene.drain()
        assert answering(scene) == {live}
        assert scene.audit().problems[:10] == []
        examples = sum(label is not None for label in scene.traffic.ledger.labels.values())
        scene.until(lambda: scene.trainers[0].metric("streamclf_examples") == examples, "the trainer's count")
