"""The review calls against Kafka: what comes, what never comes back, and what an undo leaves."""

import json
import re

from confluent_kafka import TopicPartition
from playwright.sync_api import expect

from streamclf.console.queue import HELD_CHARS, UNCERTAIN
from streamclf.topology.messages import EXCERPT_CHARS
from tests.console.pages import examples, start_console, text_of
from tests.support.news import FIRST_LABELS, news, news_model

LONG = "火锅饺子烤鸭甜点。" * (HELD_CHARS // 8)


def ask_review(topology, *texts, sampled=False):
    """What a worker does with texts that it is unsure of, on a topic that nothing else writes to."""
    topic = f"{topology.prefix}.documents"
    topology.client.topology.connect()
    start = topology.topics.ends(topic)[0]
    topology.produce("documents", *({"text": text} for text in texts), partition=0)
    sources = [f"{topic}/0/{start + number}" for number in range(len(texts))]
    reviews = (
        {"id": source, "label": None, "confidence": 0, "review": True, "scores": {}, "by": "model"}
        | {"model": "v", "source": source, "meta": {}, "excerpt": text[:EXCERPT_CHARS], "sampled": sampled}
        for source, text in zip(sources, texts, strict=True)
    )
    topology.produce("review", *reviews)
    return sources


def cards(console, annotator="lin", count=10):
    return console.post("next", session=annotator, annotator=annotator, count=count)["cards"]


def label(console, name, source, annotator="lin", status=200):
    return console.post("label", status, annotator=annotator, label=name, sources=[source])


def test_labels_outlast_a_restart_and_an_undo_takes_back_only_its_own(topology):
    texts = ["暴雨台风", "寒潮雷电", "霜冻大雾", "清蒸豆腐", LONG]
    mine, theirs, by_script, left, long = ask_review(topology, *texts)
    topology.produce("review", b"not JSON", {"id": "no more"}, None)
    console = start_console(topology)
    console.settled(lambda state: state["queued"] == 5)
    first, second = cards(console, "lin", 3), cards(console, "wei")
    assert sorted(card["sources"][0] for card in first + second) == [mine, theirs, by_script, left, long]
    assert text_of(console.get("document", source=long)) == LONG

    # No trainer runs, so only the feedback topic knows of these.
    label(console, "天气", mine)
    label(console, "美食", long)
    topology.client.feedback("天气", source=by_script)
    assert console.process.terminate() == 0
    console = start_console(topology)
    console.settled()
    assert {card["sources"][0] for card in cards(console)} == {theirs, left}

    trainer = topology.start("trainer", retrain_interval=3600)
    topology.until(lambda: topology.client.status().training, "the trainer")
    topology.client.feedback("天气", text="寒潮雷电", annotator="wei")
    receipts = [label(console, "美食", source)["receipt"] for source in (theirs, left)]
    assert examples(topology) == dict(zip(texts, ["天气", "美食", "天气", "美食", "美食"], strict=True))
    for receipt in receipts:
        console.post("undo", session="lin", receipt=receipt)
    assert examples(topology) == {"暴雨台风": "天气", "寒潮雷电": "天气", "霜冻大雾": "天气", LONG: "美食"}
    sent = len(topology.read("feedback"))
    console.post("undo", session="lin", receipt=receipts[0])
    assert len(topology.read("feedback")) == sent
    assert console.post("undo", 410, session="lin", receipt="unknown")["code"] == "too_old"

    # A later copy of a labelled text is not asked about; the text whose label was undone is.
    trainer.kill()
    ask_review(topology, "暴雨台风", LONG, "甜点菜谱")
    console.process.kill()
    console = start_console(topology)
    console.settled()
    assert sorted(map(text_of, cards(console))) == ["清蒸豆腐", "甜点菜谱"]


def test_a_new_model_reorders_a_backlog_larger_than_the_queue(topology):
    food, sport = (
        list(dict(news(size, [name], seed=1))) for name, size in (("美食", UNCERTAIN + 500), ("体育", 50))
    )
    ask_review(topology, *sport, *food)
    console = start_console(topology)

    def first_under(model):
        version = topology.client.models.publish(model)
        console.settled(lambda state: state["model"] == version)
        scores = model.classify(sport + food, memory=False).top_scores
        closest = float((scores[:, 0] - scores[:, 1]).min())

        def is_first():
            [card] = cards(console, count=1)
            best, second, *_ = [one["score"] for one in card["scores"]] + [0, 0]
            return abs(best - second - closest) < 1e-6

        topology.until(is_first, "the closest call to come first")
        state = console.settled()
        assert (state["queued"], state["more"]) == (UNCERTAIN, True)

    first_under(news_model(labels=FIRST_LABELS))
    first_under(news_model(labels=("美食", "财经", "科技")))


def test_documents_that_kafka_has_deleted(topology, apache_kafka):
    held, short, _ = ask_review(topology, LONG, "暴雨台风", "寒潮雷电。" * HELD_CHARS)
    console = start_console(topology)
    console.settled(lambda state: state["queued"] == 3)
    assert cards(console, count=1)[0]["sources"] == [held]
    end = TopicPartition(f"{topology.prefix}.documents", 0, 3)
    for deletion in topology.topics.admin.delete_records([end]).values():
        deletion.result()
    console.settled(lambda state: state["queued"] == 1)

    assert label(console, "美食", held, status=410)["code"] == "gone"
    assert console.get("document", 410, source=held)["code"] == "gone"
    assert [text_of(card) for card in cards(console)] == ["暴雨台风"]
    label(console, "天气", short)
    [sent] = topology.read("feedback")
    assert json.loads(sent.value()) == {
        "label": "天气",
        "annotator": "lin",
        "text": "暴雨台风",
        "source": short,
    }


def test_a_twin_that_the_card_cannot_show_is_not_ticked(topology):
    topology.client.models.publish(news_model())
    start = "".join(text for text, _ in news(20, ["美食"]))
    ask_review(topology, start + "结尾一", start + "结尾一", start + "另一个结尾")
    console = start_console(topology)
    console.settled(lambda state: state["queued"] == 3)

    [card] = cards(console)
    [twin] = card["twins"]
    assert (twin["cut"], twin["ticked"]) == (True, False)
    assert sorted([len(card["sources"]), len(twin["sources"])]) == [1, 2]


def test_spot_checks_give_the_live_accuracy_which_outlasts_the_trainer(topology, visit):
    topology.client.teach(news(30))
    trainer = topology.start("trainer", sample_rate=1)
    topology.start("worker", sample_rate=1)
    topology.serving(where=lambda model: model.examples == 90)
    console = start_console(topology)
    # An excerpt that is not the whole text must never be taken for it.
    sizes = [20, EXCERPT_CHARS - 1, EXCERPT_CHARS, EXCERPT_CHARS + 1]
    texts = [(text * 30)[:size] for (text, _), size in zip(news(4, ["体育"], seed=2), sizes, strict=True)]
    for text in texts:
        topology.client.send(text)
    console.settled(lambda state: state["queued"] == 4)
    for card, name in zip(cards(console), ["体育", "体育", "体育", "财经"], strict=True):
        assert card["sampled"]
        label(console, name, card["sources"][0])
    page = visit(console, "overview")
    page.get_by_text("from 4 spot checks").wait_for()
    assert set(texts) < examples(topology).keys()
    assert trainer.terminate() == 0
    expect(page.locator("#banners")).to_contain_text("No trainer is running")
    page.reload()
    expect(page.locator(".tile").last).to_contain_text(re.compile("75.0%.*from 4 spot checks"))
