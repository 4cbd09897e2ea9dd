"""The gate, rollbacks and label commands, as an operator meets them."""

import json

import streamclf
from tests.support.needs import shared
from tests.support.news import news, news_model


def versions(topology):
    return json.loads(topology.run("models", "list", "--json").stdout)


def set_aside(topology):
    return [(group.annotator, group.count) for group in topology.client.training_set.summary().set_aside]


def swapped(examples, one, other):
    return [(text, {one: other, other: one}[label]) for text, label in examples if label in (one, other)]


def test_a_thousand_headlines_with_two_labels_swapped_do_not_go_live(topology):
    def headlines(split):
        return dict(
            zip(*streamclf.read_corpus(shared(f"corpora/thucnews_titles/{split}.jsonl.gz")), strict=True)
        )

    examples = list(headlines("train").items())
    *known, new = sorted({label for _, label in examples})
    good = [example for example in examples if example[1] != new][:5000]
    bad = swapped(headlines("test").items(), *known[:2])
    topology.start("trainer")
    topology.client.teach(good, annotator="good")
    first = topology.serving(0, lambda model: model.examples == 5000)

    topology.client.teach(bad[:1000], annotator="confused")
    topology.until(lambda: set_aside(topology) == [("confused", 1000)], "the feedback to be set aside")
    assert topology.client.status().model.version == first.version

    topology.client.teach([example for example in examples if example[1] == new][:200], annotator="other")
    assert topology.serving(0, lambda model: new in model.labels).examples == 5200


def test_refused_feedback_is_shown_and_can_be_accepted_or_retracted(topology):
    topology.start("trainer")
    topology.client.teach(news(50), annotator="good")
    first = topology.serving(0, lambda model: model.examples == 150)
    topology.client.teach(swapped(news(100, seed=1), "体育", "财经"), annotator="confused")
    topology.until(lambda: set_aside(topology) == [("confused", 200)], "the feedback to be set aside")

    refused, live = versions(topology)[0], versions(topology)[-1]
    assert (refused["verdict"], refused["live"], live["version"], live["live"]) == (
        "refused",
        False,
        first.version,
        True,
    )
    shown = json.loads(topology.run("feedback", "list", "--json").stdout)
    assert len(shown) == 200 and refused["reason"] in shown[0]["reason"]
    topology.until(lambda: "200 labels from confused" in topology.run("status").stdout, "status to say so")

    assert "Changed 200" in topology.run("feedback", "accept", "--annotator", "confused").stdout
    topology.serving(0, lambda model: model.examples == 350)
    assert "say which" in topology.run("feedback", "retract", check=False).stderr
    assert "matches" in topology.run("feedback", "retract", "--until", "2001-01-01", check=False).stderr
    topology.run("feedback", "retract", "--annotator", "confused", "--since", "2001-01-01T09:30")
    topology.serving(0, lambda model: model.version == first.version)


def test_a_rollback_holds_until_it_is_released(topology):
    topology.start("trainer", keep_models=3), topology.start("worker")
    client = topology.client
    client.teach(news(10))
    first = topology.serving(where=lambda model: model.examples == 30)
    client.feedback("美食", text="火锅")
    topology.serving(where=lambda model: model.examples == 31)
    assert first.version in topology.run("models", "rollback").stdout

    for number in range(32, 37):
        client.feedback("美食", text=f"饺子{number}")
        topology.until(lambda n=number: client.models.catalogue().trained.curve[-1].examples == n, "training")
    assert topology.serving().version == first.version and client.status().rolled_back
    topology.until(lambda: [m["examples"] for m in versions(topology)] == [36, 35, 34, 30], "old ones to go")

    def chunks():
        latest = {m.key(): m.value() for m in topology.read("models-chunks") if b"chunk/" in m.key()}
        return sum(value is not None for value in latest.values())

    topology.until(lambda: chunks() == 4, "their chunks to go")

    topology.run("models", "release")
    assert topology.serving().examples == 36
    topology.run("models", "promote", first.version[:8])
    assert topology.serving().version == first.version and not client.status().rolled_back
    assert "holds no models" in topology.run("models", "promote", "zzz", check=False).stderr


def test_a_published_model_is_not_replaced_by_a_few_corrections(topology, tmp_path):
    model = news_model(each=30)
    model.save(tmp_path / "model.bin")
    topology.run("models", "publish", "model.bin")
    trainer = topology.start("trainer")
    topology.client.teach([("火锅饺子", "美食"), ("台风暴雨", "天气")])
    topology.until(lambda: "to replace it anyway" in topology.run("status").stdout, "the advice")
    topology.until(lambda: "streamclf teach CORPUS" in trainer.said(), "the trainer to log it")
    assert [(m["verdict"], m["live"]) for m in versions(topology)] == [("held", False), ("published", True)]

    topology.client.teach(news(30))
    assert len(topology.serving(0, lambda live: live.examples == 92).labels) == 5
    topology.run("models", "save", "live.bin")
    assert streamclf.Model.load(tmp_path / "live.bin").classify(["火锅饺子"]).labels == ["美食"]


def test_labels_are_renamed_merged_and_dropped(topology, tmp_path):
    lessons = news(5, ["体育", "财经", "科技", "美食"])
    topology.start("trainer")
    topology.client.teach(lessons)
    topology.serving(0)
    assert "exists" in topology.run("labels", "rename", "体育", "财经", check=False).stderr
    assert "no example has the label 音乐" in topology.run("labels", "drop", "音乐", check=False).stderr
    topology.run("labels", "rename", "体育", "=运动")
    topology.run("labels", "merge", "财经", "科技", "--into", "产业")
    topology.run("labels", "drop", "美食")
    topology.serving(0, lambda model: sorted(model.labels) == ["=运动", "产业"])

    now = {"体育": "=运动", "财经": "产业", "科技": "产业"}
    for name in ("set.jsonl", "set.csv"):
        topology.run("export", "-o", name)
        exported = dict(zip(*streamclf.read_corpus(tmp_path / name), strict=True))
        assert exported == {text: now[label] for text, label in lessons if label in now}
