"""What is read of the kept models, where their chunks go, and which one a release makes live."""

import json
import random
from types import SimpleNamespace

import pytest

import streamclf
from tests.support.news import news, news_model

pytestmark = pytest.mark.slow


def renamed(model, version, data=None):
    facts = {"recipe": model.recipe, "examples": model.examples, "labels": model.labels}
    return SimpleNamespace(
        multi_label=False, version=version, to_bytes=lambda: data or model.to_bytes(), **facts
    )


def chunks(topology):
    """The versions that have any left."""
    latest = {m.key(): m.value() for name in ("models", "models-chunks") for m in topology.read(name)}
    return {
        key.split(b"/")[1].decode() for key, value in latest.items() if value and key.startswith(b"chunk")
    }


def test_only_the_manifests_and_the_live_model_are_read(strict, topology):
    chance = random.Random(0)
    texts = ["".join(chr(chance.randrange(0x4E00, 0x5E00)) for _ in range(405)) for _ in range(400)]
    model = streamclf.train(texts * 2, [f"l{number % 112}" for number in range(400)] * 2)
    data = model.to_bytes()
    assert len(data) > 19e6
    for number in range(20):
        kept = model if number == 10 else renamed(model, f"{number:012}", data)
        topology.client.models.store(kept, "passed", "for its size")
    topology.client.models.promote(model.version)
    counted = {"STREAMCLF_BROKERS": strict.meter.address}

    strict.meter.take()
    assert model.version in topology.run("status", variables=counted).stdout
    assert len(json.loads(topology.run("models", "list", "--json", variables=counted).stdout)) == 20
    by_commands = strict.meter.take()
    topology.start("worker", variables=counted)
    topology.serving()
    by_worker = strict.meter.take()
    print(f"model {len(data)}, status and list {by_commands}, worker {by_worker}")
    assert by_commands < 1e6 and len(data) < by_worker < 2 * len(data)
    topology.topics.delete([topology.client.settings.chunks_topic])


def test_a_model_is_found_in_a_copy_of_its_topics(topology):
    model = news_model()
    topology.client.models.publish(model)
    copy = f"{topology.prefix}-copy"
    with streamclf.Client(topology.brokers, prefix=copy) as client:
        client.topology.connect()
        producer = topology.topics.producer()
        producer.produce(client.settings.chunks_topic, b"shifts every offset", "other")
        for name in ("models", "models-chunks"):
            for message in topology.read(name):
                producer.produce(f"{copy}.{name}", message.value(), message.key())
        assert producer.flush(30) == 0
        assert client.models.load().to_bytes() == model.to_bytes()


def test_the_chunks_of_dropped_and_unfinished_models_are_deleted(topology):
    model = news_model()
    with streamclf.Client(**topology.settings, keep_models=2) as client:
        topology.produce("models", b"of format 1", key="chunk/old/0", timestamp=1)
        topology.produce("models", {"chunks": 1, "written": 1}, key="chunks/unfinished")
        topology.produce("models-chunks", b"its writer died", key="chunk/unfinished/0")
        for version in "abcd":
            client.models.publish(renamed(model, version))
    assert chunks(topology) == {"c", "d"}


def test_a_release_makes_the_newest_model_that_passed_live(topology):
    models, model = topology.client.models, news_model()
    for version, verdict in (("old", "passed"), ("good", "passed"), ("bad", "refused")):
        models.store(renamed(model, version), verdict, "as given")
        models.promote(version)
    assert models.release() == "bad", "with no rollback there is nothing to release"
    assert "would make model good live" in topology.run("models", "rollback", "old").stdout
    assert "release` makes good live" in topology.run("status").stdout
    assert ["next", "good"] in [
        line.split()[:2] for line in topology.run("models", "list").stdout.splitlines()
    ]
    assert "Model good is live" in topology.run("models", "release").stdout
    assert (models.catalogue().live, models.catalogue().hold) == ("good", None)


def test_a_users_file_is_not_replaced(topology, tmp_path):
    corpus = "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in news(2))
    (tmp_path / "mine.jsonl").write_text(corpus)
    topology.client.models.publish(news_model())
    for command in (["export", "-o"], ["models", "save"]):
        done = topology.run(*command, "mine.jsonl", check=False)
        assert done.returncode == 1 and "mine.jsonl" in done.stderr
        assert (tmp_path / "mine.jsonl").read_text() == corpus
