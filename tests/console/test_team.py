"""Several people, several tabs, a phone, a proxy, and a broker that stalls."""

import re
import signal

from playwright.sync_api import expect

from tests.console.pages import examples, feedback, is_refused, press, shown, start_console, text_of
from tests.console.proxy import tls_proxy
from tests.console.test_review import ask_review, cards
from tests.support.kafka import Kafka
from tests.support.news import news, news_model
from tests.support.subjects import written
from tests.support.topology import Topology

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


def sign_in(page, token):
    page.get_by_label("Access token").fill(token)
    press(page, "Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def test_copies_of_a_long_text_share_a_card(topology):
    texts = written(400)[0]
    articles = ["".join(texts[start : start + 10]) for start in range(0, 400, 10)]
    topology.client.models.publish(news_model())
    console = start_console(topology)
    console.settled(lambda state: state["model"])
    ask_review(topology, *articles, *articles)
    console.settled(lambda state: state["queued"] == 80)
    dealt = [card for person in range(10) for card in cards(console, f"person {person}", 5)]
    assert sorted(map(text_of, dealt)) == sorted(articles)
    assert {len(card["sources"]) for card in dealt} == {2}


def test_two_annotators_behind_a_tls_proxy(topology, apache_kafka, tmp_path, visit):
    topology.client.teach(news(30))
    topology.start("trainer")
    text = "暴雨台风寒潮雷电" * 30
    ask_review(topology, text)
    topology.client.send("a document that nobody was asked about")
    console = start_console(topology, console_token="operator", annotator_token="annotator")
    console.headers = {"Authorization": "Bearer annotator"}
    console.settled(lambda state: state["model"] and state["labels"])
    console.headers = {}
    with tls_proxy(console, tmp_path) as proxy:
        lin, wei = (visit(proxy, "models", name, ignore_https_errors=True) for name in ("lin", "wei"))
        sign_in(lin, "annotator")
        expect(lin.locator("nav a")).to_have_text([re.compile("Review"), "Try"])
        expect(lin.locator(".sheet .text")).to_have_text(text)

        # A name that is changed in one tab is the one that every tab shows and saves under.
        other = lin.context.new_page()
        other.goto(f"{proxy.url}/#try")
        other.get_by_role("button", name="lin").click()
        other.get_by_label("Your name").fill("zhao")
        press(other, "Enter")
        expect(lin.get_by_role("button", name="zhao")).to_be_visible()
        lin.get_by_role("option", name="体育").click()
        expect(lin.locator(".log .state")).to_have_text("Saved")
        assert feedback(topology)[-1]["annotator"] == "zhao"

        # Both are shown that they disagree, until an operator decides.
        sign_in(wei, "operator")
        wei.get_by_role("link", name="Try").click()
        wei.locator("textarea").fill(text)
        wei.get_by_role("option", name="财经").click()
        for page in (lin, wei):
            expect(page.locator("#banners")).to_contain_text("Someone else gave 1 text another label")
        lin.get_by_role("button", name="Look").click()
        expect(lin.locator("dialog tbody")).to_contain_text("体育财经 wei")
        wei.get_by_role("link", name="Labels").click()
        wei.get_by_role("link", name="In doubt").click()
        expect(wei.locator(".sheet")).to_contain_text("People disagree")
        press(wei, "Enter")
        expect(lin.locator("#banners")).to_be_empty()
        assert examples(topology)[text] == "财经"

        # Signing out in one tab leaves no text in another, not even in a dialog.
        other.get_by_role("button", name="Sign out").click()
        expect(lin.get_by_label("Access token")).to_be_visible()
        expect(lin.locator("body")).not_to_contain_text("暴雨")
        sign_in(other, "annotator")
        expect(lin.locator(".sheet")).to_contain_text("Nothing to review")

    console.headers = {"Authorization": "Bearer annotator"}
    for partition, offset in [(0, 1), (1, 0)]:
        source = f"{topology.prefix}.documents/{partition}/{offset}"
        assert console.get("document", 410, source=source)["code"] == "not_in_review"


def test_on_a_phone(topology, apache_kafka, visit):
    topology.client.teach(news(30))
    topology.start("trainer")
    topology.start("worker", sample_rate=1)
    topology.serving()
    topology.client.send("球队教练，" * 200, id="/archive/2026/incoming/letters/from/customers/letter-17.txt")
    page = visit(start_console(topology), **PHONE)
    expect(page.locator(".sheet .text")).to_contain_text("球队")
    for name in ("体育", "财经", "科技"):
        expect(page.get_by_role("option", name=name)).to_be_in_viewport(ratio=0.9)
    name, room = (page.locator(selector).bounding_box() for selector in (".id bdi", ".id"))
    assert name["width"] > room["width"] and abs(name["x"] + name["width"] - room["x"] - room["width"]) < 2

    topic = f"{topology.prefix}.feedback"
    topology.topics.configure(topic, {"max.message.bytes": 1})
    topology.until(lambda: is_refused(topology), "Kafka to refuse feedback")
    page.get_by_role("option", name="体育").tap()
    expect(page.get_by_text("1 label not saved")).to_be_in_viewport()

    for name, cell in {"Labels": "Examples", "Models": "Accuracy", "Overview": "State"}.items():
        page.get_by_role("link", name=name).tap()
        heading = "(cell) => getComputedStyle(cell, '::before').content"
        assert page.locator(f"td[data-heading={cell}]").first.evaluate(heading) == f'"{cell}"'
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_broker_that_stalls_during_a_save(apache_kafka, tmp_path, visit):
    with Kafka(tmp_path / "kafka") as kafka, Topology(kafka.address, tmp_path) as topology:
        topology.client.models.publish(news_model())
        ask_review(topology, "暴雨台风", "寒潮雷电", "霜冻大雾")
        topology.start("worker")
        console = start_console(topology)
        page, overview = visit(console), visit(console, "overview", locale="zh-CN")
        expect(overview.locator("tbody .badge")).to_have_text("运行中")
        states = page.locator(".log .state")
        expect(page.locator(".sheet .text")).to_be_visible()
        kept = shown(page)
        page.get_by_role("option", name="体育").click()
        expect(states).to_have_text(["Saved"])
        expect(page.locator(".sheet .text")).not_to_have_text(kept)
        undone = shown(page)

        # The message is in the broker's socket, so it is stored when the broker wakes.
        kafka.processes[0].send_signal(signal.SIGSTOP)
        page.get_by_role("option", name="财经").click()
        expect(states).to_have_text(["Waiting for Kafka", "Saved"])
        expect(overview.locator("tbody .badge")).to_have_text("未知")
        expect(overview.locator("#banners")).to_contain_text("无法连接 Kafka")
        assert not re.search("[a-z]+ [a-z]+", overview.locator("#banners").inner_text())
        kafka.processes[0].send_signal(signal.SIGCONT)
        expect(states).to_have_text(["Saved", "Saved"])

        press(page, "ArrowLeft")
        topology.until(lambda: feedback(topology)[-1]["label"] is None, "the withdrawal")
        topology.start("trainer")
        assert shown(page) == undone
        assert examples(topology) == {kept: "体育"}
