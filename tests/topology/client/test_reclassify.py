"""Classifying past documents again, and comparing models on them."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka import Message

from streamclf import Client
from streamclf.corpus.rules import Rule
from streamclf.errors import ModelError, RequestError, SettingsError, StreamclfError
from streamclf.kafka.batches import Batch
from streamclf.model.classifier import Classifier
from streamclf.topology.client import reclassify
from streamclf.topology.client.standing import LatestResults
from streamclf.topology.topics import label_topic
from tests.support import samples
from tests.support.news import FIRST_LABELS, news, news_model
from tests.support.topology import Topology

WITH_FOOD = (*FIRST_LABELS, "美食")
SPORT, FOOD = "足球联赛冠军球队教练", "火锅饺子面条烤鸭餐厅"


def documents(pairs):
    return [{"id": f"d{number}", "text": text} for number, (text, _) in enumerate(pairs)]


def holding(topology):
    """Each id's result, as a consumer that goes by revisions has it."""
    ordered = sorted(topology.results(), key=lambda result: -result["revision"])
    return {result["id"]: result for result in reversed(ordered)}


def with_revision(topology, revision, topic="results"):
    return {
        result["id"]: result for result in topology.results(topic=topic) if result["revision"] == revision
    }


def test_new_results_reach_the_results_and_label_topics_and_nothing_else(apache_kafka, tmp_path):
    with Topology(apache_kafka, tmp_path) as topology:
        client, pairs = topology.client, news(10, WITH_FOOD, seed=1)
        settings, day = client.settings, timedelta(days=1)
        with pytest.raises(ModelError, match="no model is live"):
            client.reclassify("1h")
        client.models.publish(old := news_model())
        now = datetime.now(UTC)
        for name, age in [("old", 3), ("yesterday", 1), ("tomorrow", -0.01), ("late", 3), ("also", 1)]:
            stamp = int((now - age * day).timestamp() * 1000)
            topology.produce("documents", {"id": name, "text": SPORT}, partition=0, timestamp=stamp)
        topology.produce("documents", *documents(pairs), b'{"text": "cut', None)
        topology.produce("documents", samples.docx(FOOD), key="file")
        worker = topology.start("worker", label_topics=True, sample_rate=0.5)
        topology.until(lambda: len(topology.results()) == 46, "the results")
        assert worker.terminate() == 0

        def untouched():
            counts = map(topology.topics.count, [settings.review_topic, settings.dead_letters_topic])
            return [*counts], topology.topics.committed(settings.workers_group, settings.documents_topic)

        before, first = untouched(), holding(topology)
        assert client.reclassify("7d", changed_only=True).model_dump() | {"first_unreadable": None} == {
            "model": old.version,
            "revision": 1,
            "documents": 47,
            "sent": 0,
            "unchanged": 46,
            "left_alone": 0,
            "unreadable": 1,
            "first_unreadable": None,
            "unrouted": {},
        }

        new = news_model(labels=WITH_FOOD)
        client.models.publish(new)
        shown = json.loads(topology.run("models", "diff", old.version[:6], "live", "--json").stdout)
        assert shown["after"]["answers"]["美食"] == 11 and "美食" not in shown["before"]["answers"]
        example = shown["changes"][0]["examples"][0]
        assert client.document(example["source"]).text == example["text"]

        client.rules.set([Rule("急", ("足球联赛冠军",))])
        done = topology.run("reclassify", "--since", "2d", "--until", now.isoformat())
        assert "2 new results with revision 2" in done.stdout
        assert {name: (r["label"], r["by"]) for name, r in with_revision(topology, 2).items()} == {
            "yesterday": ("急", "rule"),
            "also": ("急", "rule"),
        }

        done = topology.run("reclassify", "--since", "2d", "--changed-only", "--json")
        assert "1 document could not be read" in done.stderr and "cut off" in done.stderr
        texts = {each["id"]: each["text"] for each in documents(pairs)} | {"file": FOOD, "tomorrow": SPORT}
        out = Classifier(new, client.rules.get().rules).classify(texts.values())
        expected = dict(zip(texts, zip(out.labels, out.review.tolist(), strict=True), strict=True))
        changed = {n: e for n, e in expected.items() if e != (first[n]["label"], first[n]["review"])}
        sent = with_revision(topology, 3)
        assert {name: (result["label"], result["review"]) for name, result in sent.items()} == changed
        assert 12 <= len(changed) == json.loads(done.stdout)["sent"] < len(texts)
        assert all(result["source"] == first[name]["source"] for name, result in sent.items())

        # The command was never told of label topics, but the worker was.
        food = label_topic(topology.prefix, "美食").removeprefix(f"{topology.prefix}.")
        assert with_revision(topology, 3, food).keys() == {n for n in sent if expected[n] == ("美食", False)}
        assert all(dict(m.headers())["streamclf.correction"] for m in topology.read(food, 10))
        assert untouched() == before

        assert "holds no document from" in topology.run("reclassify", "--since", "2999-01-01").stdout
        assert "write a time as" in topology.run("reclassify", "--since", "monday", check=False).stderr
        with pytest.raises(RequestError, match="must be later"):
            client.reclassify("1h", "2h")


def test_people_keep_the_last_word(apache_kafka, tmp_path, monkeypatch):
    with Topology(apache_kafka, tmp_path, documents_topic="people.documents") as topology:
        client, texts = topology.client, [text for text, _ in news(5, ["体育"], seed=1)]
        topology.topics.create("people.documents", 1)
        topology.start("trainer", pool_size=0), topology.start("worker")
        client.teach(news(30))
        client.feedback("财经", text=texts[2])
        held = topology.serving(where=lambda model: model.examples == 91).version
        # So that no model that is live learns what follows.
        client.models.rollback(held)
        names = ["corrected", "forgotten", "withdrawn", "plain", "retyped", "twin"]
        for name, text in zip(names, [*texts, texts[0]], strict=True):
            client.send(text, id=name)
        client.feedback("新闻", id="corrected")
        client.feedback("科技", id="withdrawn")
        client.feedback(None, id="withdrawn")
        topology.until(lambda: len(topology.results()) == 9, "two corrections, and the model's answer again")
        client.feedback("科技", source=holding(topology)["retyped"]["source"], text="芯片")
        client.training_set.forget(id="forgotten")
        client.rules.set([Rule("急", tuple(texts[:1]))])
        highest = max(result["revision"] for result in topology.results(10))

        with Client(**topology.settings | {"documents_topic": None}) as other, pytest.raises(SettingsError):
            other.reclassify("1h")
        with monkeypatch.context() as ahead:
            ahead.setattr(time, "time_ns", lambda: 2**62)
            done = client.reclassify("1h")
        assert (done.revision, done.sent, done.left_alone) == (highest + 1, 4, 2)
        assert {
            name: (r["label"], r["by"]) for name, r in with_revision(topology, done.revision).items()
        } == {
            "corrected": ("新闻", "human"),
            "twin": ("新闻", "human"),
            "withdrawn": (client.models.load().classify(texts, memory=False).labels[2], "model"),
            "plain": ("体育", "model"),
        }
        assert holding(topology)["retyped"]["label"] == "科技"

        client.feedback("新闻", id="twin")
        client.feedback("财经", id="plain")
        topology.results(16)
        latest = holding(topology)
        assert latest["plain"]["label"] == "财经"
        assert min(latest["plain"]["revision"], latest["twin"]["revision"]) > done.revision


def test_documents_that_no_worker_answered_can_be_corrected_even_during_a_run(topology, monkeypatch):
    client = topology.client
    client.models.publish(news_model())
    client.send(SPORT, id="early")
    assert client.reclassify("1h", changed_only=True).sent == 1
    topology.start("trainer", pool_size=0)
    client.feedback("财经", id="early")
    assert [(r["label"], r["by"]) for r in topology.results(2)] == [("体育", "model"), ("财经", "human")]

    topology.produce("documents", *documents(news(4)), key="early")
    monkeypatch.setattr(reclassify, "BATCH_MESSAGES", 1)
    monkeypatch.setattr(reclassify, "_REFRESH_SECONDS", 0)
    client.reclassify("1h")

    def meanwhile(done, total):
        if done == 1:
            client.feedback("新闻", id="d10")
            client.training_set.forget(id="d11")

    done = client.reclassify("1h", progress=meanwhile)
    assert (done.sent, done.left_alone) == (11, 2) and holding(topology)["d10"]["label"] == "新闻"

    monkeypatch.setattr(reclassify.BatchDecoder, "read", lambda *_: 1 / 0)
    with pytest.raises(StreamclfError, match="the fault is not theirs"):
        client.reclassify("1h")


def test_the_highest_revision_of_the_same_id_counts_as_the_latest():
    def result(name, offset, revision, label):
        fields = {
            "id": name,
            "label": label,
            "source": f"t/0/{offset}",
            "revision": revision,
            "review": False,
        }
        fields |= {"confidence": 1, "scores": {}, "by": "model", "model": "v", "meta": {}}
        return Message(value=json.dumps(fields).encode())

    earlier = [result("a", 0, 5, "体育"), result("a", 0, 0, "财经"), Message(value=b"junk"), Message()]
    earlier += result("b", 1, 0, "体育"), result("b", 1, 2, "财经"), result("of an older topic", 2, 0, "体育")
    batch = Batch.of([Message(topic="t", partition=0, offset=offset) for offset in range(4)])
    answers = news_model().classify([SPORT] * 4)
    changed = LatestResults("t", earlier).changed(batch, [(0, n) for n in range(4)], list("abcd"), answers)
    assert changed.tolist() == [False, True, True, True]
