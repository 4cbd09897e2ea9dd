"""The pages in headless Chromium, on running topologies."""

import re

from playwright.sync_api import expect

from tests.console.pages import (
    Console,
    feedback,
    is_refused,
    press,
    shown,
    start_console,
    switch_language_and_back,
)
from tests.support import samples
from tests.support.kafka import Kafka
from tests.support.news import news, news_model
from tests.support.process import Service

SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"
UNKNOWN = ["火锅饺子烤鸭甜点", "暴雨台风寒潮雷电", "ཁ་ལག་ཞིམ་པོ་འདུག", SCRIPT]
DROP = """([name, bytes, ...more]) => {
    const dataTransfer = new DataTransfer();
    for (const each of [name, ...more]) dataTransfer.items.add(new File([new Uint8Array(bytes)], each));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def label_by_typing(page, keys, new=False):
    """Returns the text that was labelled, once the page says that it is saved."""
    text = shown(page)
    page.keyboard.type(keys)
    press(page, *["ArrowDown"] * new, "Enter")
    expect(page.locator(".log li").first).to_contain_text(re.compile(re.escape(text[:20]) + ".*Saved"))
    return text


def test_a_day_with_the_console(topology, visit):
    topology.client.teach(news(30))
    topology.start("trainer")
    topology.start("worker", sample_rate=0)
    console = start_console(topology)
    page = visit(console, annotator=None)
    page.get_by_label("Your name").fill(" lin ")
    page.keyboard.press("Enter")
    first = topology.serving(where=lambda model: model.examples == 90)
    expect(page.locator(".condition")).to_contain_text(first.version)
    expect(page.locator(".sheet")).to_contain_text("Nothing to review")

    # Label by keyboard: a new label, a slip that finds it, pinyin, and markup as a label.
    for text in UNKNOWN:
        topology.client.send(text, id=text)
    topology.client.send(samples.doc("秘密", encrypted=True), id=SCRIPT)
    given = {}
    for keys, label in [("Hot Pot", "Hot Pot"), ("hot  pot ", "Hot Pot"), ("tiyu", "体育"), (SCRIPT, SCRIPT)]:
        given[label_by_typing(page, keys, new=keys == label)] = label
        assert page.locator(".log li strong").first.inner_text() == label
    assert set(given) == set(UNKNOWN)
    sent = feedback(topology)[90:]
    assert {(one["text"], one["label"], one["annotator"]) for one in sent} == {
        (text, label, "lin") for text, label in given.items()
    }
    assert {one["source"] for one in sent} == {result["source"] for result in topology.results(4)}

    # The new model goes live.
    second = topology.serving(where=lambda model: model.examples == 94)
    expect(page.locator(".condition")).to_contain_text(second.version)
    assert {text: label for text, label in topology.client.training_set.examples() if text in given} == given

    # Try: a dropped file, a refused one, and a correction.
    page.get_by_role("link", name="Try").click()
    expect(page.locator("textarea")).to_be_visible()
    page.evaluate(DROP, ["report.docx", list(samples.docx("央行下调利率，股市和基金上涨"))])
    expect(page.locator(".verdict strong")).to_have_text("财经")
    assert shown(page).strip() == "央行下调利率，股市和基金上涨"
    assert page.locator(".text mark").count() > 0
    page.evaluate(DROP, ["locked.doc", list(samples.doc("秘密", encrypted=True))])
    expect(page.locator(".choices")).to_contain_text("Encrypted")
    page.locator("textarea").fill(SCRIPT)
    expect(page.locator(".verdict strong")).to_have_text(given[SCRIPT])
    assert shown(page) == SCRIPT
    page.locator("textarea").fill("球队教练赢得联赛冠军")
    expect(page.locator(".verdict strong")).to_have_text("体育")
    page.get_by_role("option", name="体育").click()
    expect(page.locator(".outcome")).to_contain_text("Saved as 体育")
    assert feedback(topology)[-1] == {"label": "体育", "annotator": "lin", "text": "球队教练赢得联赛冠军"}
    third = topology.serving(where=lambda model: model.examples == 95)

    # Roll back, and release.
    page.get_by_role("link", name="Models").click()
    expect(page.locator(".matrix")).to_contain_text(SCRIPT)
    expect(page.locator(".heading")).to_contain_text(third.version)
    page.locator(f"tr[data-version='{first.version}']").get_by_role("button", name="Roll back").click()
    page.keyboard.press("Enter")
    topology.serving(where=lambda model: model.version == first.version)
    expect(page.locator("#banners")).to_contain_text("A rollback holds")
    page.get_by_role("button", name="Release the rollback").click()
    page.keyboard.press("Enter")
    expect(page.locator(f"tr[data-version='{third.version}'] .badge.solid")).to_have_text("Live")
    topology.serving(where=lambda model: model.version == third.version)

    # Promoting ends a rollback too.
    page.get_by_role("button", name="Roll back to the previous").click()
    page.keyboard.press("Enter")
    page.locator(f"tr[data-version='{third.version}']").get_by_role("button", name="Promote").click()
    assert topology.client.models.catalogue().hold
    page.keyboard.press("Enter")
    topology.until(lambda: not topology.client.models.catalogue().hold, "the rollback to end")
    topology.serving(where=lambda model: model.version == third.version)

    # Replay a dead letter, which fails again under a new source.
    page.get_by_role("link", name="Dead letters").click()
    expect(page.locator(".matrix")).to_have_count(0)
    expect(page.locator("tbody")).to_contain_text(SCRIPT)
    page.get_by_role("button", name="Replay", exact=True).click()
    again = topology.dead_letters(2)[1]["streamclf.source"]
    expect(page.locator("tbody code")).to_have_text(again)

    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".tiles")).to_contain_text("8 results in all")
    expect(page.locator(".chart").last).to_contain_text("95 examples")
    expect(page.locator("tbody")).to_contain_text(third.version)
    page.get_by_role("button", name="中文").click()
    expect(page.locator(".tiles")).to_contain_text("累计 8 条结果")
    assert page.locator("main img, main script").count() == 0


def test_the_keys_of_the_review_page(topology, apache_kafka, visit):
    topology.client.models.publish(news_model())
    topology.start("worker", sample_rate=0)
    console = start_console(topology)
    notice = "火锅饺子烤鸭甜点清蒸豆腐米饭面条辣椒菜谱厨师餐厅暴雨台风寒潮雷电，球队股市"
    alike = [notice, notice + "霜冻", "大雾" + notice]
    for text in alike:
        topology.client.send(text)
    console.settled(lambda state: state["queued"] == 3)
    page = visit(console)
    sheet, latest = page.locator(".sheet"), page.locator(".log li").first
    expect(page.locator(".twins li")).to_have_count(2)
    expect(page.locator(".choices h2")).to_have_text("Label 3 documents as")
    main, source = shown(page), sheet.get_attribute("data-source")
    twins = [text.strip() for text in page.locator(".twins label").all_inner_texts()]
    assert {main, *twins} == set(alike)

    # Keys that an input method is using, and keys that are held down, are no shortcuts.
    field = page.get_by_role("combobox")
    for key in ("Enter", "1", "ArrowRight"):
        for state in ({"isComposing": True}, {"keyCode": 229}, {"repeat": True}):
            field.dispatch_event("keydown", {"key": key, **state})
    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.imeSetComposition", {"text": "ke'ji", "selectionStart": 5, "selectionEnd": 5})
    press(page, "Enter")
    keyboard.send("Input.insertText", {"text": "科技"})
    expect(page.get_by_role("option", selected=True)).to_contain_text("科技")
    press(page, "Escape")
    assert sheet.get_attribute("data-source") == source

    # A digit saves nothing, since it may begin a label. Digits alone make a label only after a slash.
    for keys, offered in {"2G": ["2GNew label"], "/23": ["23New label"], "23": []}.items():
        page.keyboard.type(keys)
        expect(page.get_by_role("option")).to_have_text(offered)
        expect(field).to_have_value(keys.lstrip("/"))
        page.keyboard.press("Escape")

    # Making a label takes a deliberate step.
    page.keyboard.type("tiyuu")
    press(page, "Enter", "Enter")
    expect(page.locator(".picker")).to_contain_text("No label matches")
    page.keyboard.press("Escape")

    page.keyboard.press("Space")
    expect(page.locator("dialog .text")).to_have_text(main)
    page.keyboard.press("1")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    page.keyboard.press("ArrowRight")
    expect(sheet).to_contain_text("You skipped 3 documents")
    page.keyboard.press("ArrowLeft")
    expect(sheet).to_have_attribute("data-source", source)
    assert feedback(topology) == []

    # A twin that is left out is not labelled, and comes round by itself.
    best, second = page.get_by_role("option").locator("bdi").all_inner_texts()[:2]
    page.keyboard.press("Shift+Digit2")
    page.keyboard.press("2")
    page.get_by_role("button", name="Light or dark").click()
    switch_language_and_back(page)
    expect(page.get_by_role("option", selected=True).locator("bdi")).to_have_text(second)
    page.keyboard.press("Enter")
    expect(latest).to_contain_text("Saved")
    expect(page.locator(".sheet .text")).to_have_text(twins[1])
    page.keyboard.press("Control+z")
    expect(page.locator(".sheet .text")).to_have_text(main)
    page.keyboard.press("Enter")
    expect(latest).to_contain_text("Saved")
    assert [(one["text"], one["label"]) for one in feedback(topology)] == [
        (text, label) for label in (second, None, best) for text in (main, twins[0])
    ]

    # A label that Kafka refuses is not called saved, and can be sent again.
    topic = f"{topology.prefix}.feedback"
    topology.topics.configure(topic, {"max.message.bytes": 1})
    topology.until(lambda: is_refused(topology), "Kafka to refuse feedback")
    expect(page.locator(".sheet .text")).to_have_text(twins[1])
    page.keyboard.press("Enter")
    expect(latest).to_contain_text("Not saved")
    topology.topics.configure(topic, {"max.message.bytes": 100_000})
    topology.until(lambda: not is_refused(topology), "Kafka to take feedback")
    page.get_by_role("button", name="Try again").click()
    expect(latest.locator(".state")).to_have_text("Saved")
    assert feedback(topology)[-1]["text"] == twins[1]

    # A label from before a restart cannot be undone. The page says so, and lets it be replaced.
    assert console.process.terminate(10) == 0
    start_console(topology, console_port=console.port).settled(lambda state: state["model"])
    page.keyboard.press("ArrowLeft")
    expect(sheet).to_contain_text("can no longer undo this label")
    with page.expect_response(lambda answer: answer.url.endswith("/next") and answer.json()["lost"]):
        pass
    expect(sheet).not_to_contain_text("Someone else")
    assert label_by_typing(page, "5G", new=True) == twins[1]
    assert feedback(topology)[-1]["label"] == "5G"

    # On Try, a second file is not passed over in silence, and a correction outlasts a second Enter.
    page.get_by_role("link", name="Try").click()
    expect(page.locator("textarea")).to_be_visible()
    page.evaluate(DROP, ["one.txt", list("球队教练赢得联赛冠军".encode()), "two.txt"])
    expect(page.locator(".toast").last).to_contain_text("Only one.txt is read")
    expect(page.locator(".verdict strong")).to_have_text("体育")
    before = len(feedback(topology))
    field.fill("keji")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator(".outcome")).to_contain_text("Saved as 科技")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".outcome")).to_be_empty()
    assert [one.get("label") or one["command"] for one in feedback(topology)[before:]] == ["科技", "retract"]


def test_signing_in_and_waiting_for_the_broker(apache_kafka, tmp_path, visit):
    kafka = Kafka(tmp_path / "kafka")
    settings = {"brokers": kafka.address, "console_port": 0, "console_token": "open-sesame"}
    with Service("console", tmp_path / "console.log", **settings) as process:
        console = Console(process)
        page = visit(console, "models", locale="zh-CN")
        for attempt, answer in [("wrong", "令牌不正确"), ("open-sesame", "无法连接 Kafka")]:
            page.get_by_label("访问令牌").fill(attempt)
            page.keyboard.press("Enter")
            expect(page.locator("body")).to_contain_text(answer)
        page.reload()
        expect(page.locator("#banners")).to_contain_text("无法连接 Kafka")
        assert "cannot reach Kafka" in process.said()
        with kafka:
            expect(page.locator("main")).to_contain_text("还没有模型")
            expect(page.locator("#banners")).to_be_empty()
            assert console.request("GET", "/readyz").status == 200
        assert process.terminate(10) == 0
        assert "sesame" not in page.url + process.said()
        expect(page.locator("#banners")).to_contain_text("控制台没有响应")
