"""Several labels in two levels, in headless Chromium. The texts are put together from model-written words."""

import random
import re

from playwright.sync_api import expect

import streamclf
from streamclf.corpus.rules import Rule
from streamclf.topology.examples import key_of
from tests.console.pages import feedback, press, shown, start_console, switch_language_and_back, text_of
from tests.console.test_review import ask_review
from tests.support import samples
from tests.support.news import FILLER, WORDS, headline

LABELS = {
    "体育": "新闻 > 体育",
    "财经": "新闻 > 财经",
    "科技": "新闻 > 科技",
    "美食": "生活 > 美食",
    "天气": "生活 > 天气",
}
SPORT, MONEY, TECH, FOOD, WEATHER = LABELS.values()
BOTH = "球队教练联赛冠军，央行利率股市基金"
NEITHER = "今天记者表示最新消息"
MISLABELLED = "球队教练芯片手机"
FOREIGN = "Η γάτα κοιμάται"


def corpus(count, sizes):
    chance = random.Random(0)
    for _ in range(count):
        subjects = chance.sample(sorted(WORDS), chance.choice(sizes))
        parts = [headline(subject, chance) for subject in subjects] or chance.sample(FILLER.split(), 6)
        yield "".join(parts), [LABELS[subject] for subject in subjects]


def ticked(page):
    return page.locator(".ticked .chip bdi")


def test_sets_are_reviewed_by_keyboard(topology, apache_kafka, visit):
    model = streamclf.train(*zip(*corpus(400, [0, 1, 1, 2, 2]), strict=True))
    topology.client.models.publish(model)
    topology.client.rules.set([Rule(FOOD, ["外卖"])])
    worker = topology.start("worker", sample_rate=1)
    topology.serving()
    console = start_console(topology)
    page = visit(console)
    sheet, latest = page.locator(".sheet"), page.locator(".log li").first

    def review(text):
        topology.client.send(text)
        expect(page.locator(".sheet .text")).to_have_text(text)

    def saved():
        expect(latest.locator(".state")).to_have_text("Saved")
        return sorted(feedback(topology)[-1]["labels"])

    # Confirming keeps the whole set, and each label has its evidence.
    review(BOTH)
    assert sorted(ticked(page).all_inner_texts()) == [SPORT, MONEY]
    expect(page.locator(".evidence")).to_have_count(2)
    expect(page.locator(".parent")).to_contain_text(re.compile(r"新闻\d+%"))
    best, second = ticked(page).all_inner_texts()
    press(page, "Enter")
    assert saved() == [SPORT, MONEY]

    # A digit unticks, and the search ticks: by a child's initials, and by a parent's.
    press(page, "ArrowLeft", "1")
    expect(ticked(page)).to_have_text([second])
    page.keyboard.type("tq")
    press(page, "Enter")
    page.keyboard.type("sh")
    assert sorted(page.get_by_role("option").locator("bdi").all_inner_texts()) == ["sh", WEATHER, FOOD]
    press(page, "Escape", "Enter")
    assert saved() == sorted([second, WEATHER])
    press(page, "Control+z")
    expect(ticked(page)).to_have_text([second, WEATHER])
    press(page, "1", "Enter")
    assert saved() == sorted([best, second, WEATHER])
    assert [one.get("labels") is None for one in feedback(topology)] == [False, True, False, True, False]

    # No label is saved only by choosing it, even where that is the model's answer.
    review(NEITHER)
    expect(ticked(page)).to_have_count(0)
    press(page, "Enter", "Enter")
    expect(page.locator(".hint")).to_contain_text("Nothing is ticked")
    assert (shown(page), len(feedback(topology))) == (NEITHER, 5)
    page.get_by_role("button", name="No label").click()
    press(page, "Enter")
    assert saved() == []
    expect(latest).to_contain_text("No label")

    review(FOREIGN)
    expect(sheet).to_contain_text("The model knows nothing in this text")
    page.keyboard.type("/3C")
    press(page, "ArrowDown", "Enter", "Enter")
    assert saved() == ["3C"]
    press(page, "ArrowLeft", "0", "Enter")
    assert saved() == []

    # A digit that turns out to begin a label ticks no row.
    review("外卖" + BOTH)
    page.keyboard.type("3c")
    press(page, "Enter")
    expect(ticked(page)).to_have_text([best, second, "3C"])
    expect(sheet).to_contain_text(re.compile(f"Rule 1.*外卖.*{FOOD}"))

    # Overview counts documents, however many labels each has.
    topology.until(lambda: console.get("overview")["traffic"]["recent"]["labels"].get(FOOD), "the heartbeat")
    recent = console.get("overview")["traffic"]["recent"]
    assert recent == {"labels": {SPORT: 1, MONEY: 1, FOOD: 1, "": 2}, "total": 4, "review": 0.25}
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".mix li").first).to_have_text("No label50.0%")

    # Try reads the other formats.
    page.get_by_role("link", name="Try").click()
    for name, make in {
        "eml": samples.mail,
        "ofd": samples.ofd,
        "pptx": samples.pptx,
        "xlsx": samples.xlsx,
    }.items():
        text = f"{BOTH}{name}"
        file = {"name": f"a.{name}", "mimeType": "application/octet-stream", "buffer": make(text)}
        page.locator("[type=file]").set_input_files(file)
        expect(page.locator(".sheet .text")).to_contain_text(text)
        expect(page.locator(".verdict strong")).to_have_text(f"{best} + {second}")
    page.get_by_role("option", name=TECH).click()
    page.get_by_role("combobox").fill("tq")
    switch_language_and_back(page)
    expect(ticked(page)).to_have_text([best, second, TECH])
    expect(page.get_by_role("option", selected=True)).to_contain_text(WEATHER)
    page.locator("textarea").fill(f"{FOREIGN * 20}球队")
    expect(page.locator(".verdict")).to_contain_text("unlike anything that the model was taught")

    # The least certain set comes first, and not a sure pair, whose two best scores are the closest.
    texts = [BOTH + "。", "球队教练联赛冠军", "芯片手机软件，银", "饺"]
    out = model.classify(texts)
    expected = [texts[at] for at in out.certainty.argsort()]
    assert expected[0] != texts[(out.top_scores[:, 0] - out.top_scores[:, 1]).argmin()]
    worker.terminate(10)
    queued = console.get("state")["queued"]
    ask_review(topology, *texts)
    console.settled(lambda state: state["queued"] >= queued + len(texts))
    cards = console.post("next", session="other", annotator="wang", count=10)["cards"]
    dealt = [text for text in map(text_of, cards) if text in texts]
    assert dealt == expected


def test_a_topology_becomes_multi_label(topology, apache_kafka, visit):
    topology.client.teach((text, label) for text, [label] in corpus(100, [1]))
    topology.start("trainer")
    topology.start("worker", sample_rate=1)
    topology.serving(where=lambda model: model.examples == 100)
    console = start_console(topology)
    topology.client.send(BOTH)
    reviewer = visit(console)
    expect(reviewer.locator(".sheet .text")).to_have_text(BOTH)
    expect(reviewer.locator(".parent")).to_contain_text("新闻")
    expect(reviewer.locator(".ticked")).to_have_count(0)

    # Sets wait for a person, who is told what accepting them does.
    sets = [*corpus(199, [2, 2, 3]), (MISLABELLED, [FOOD, WEATHER])]
    topology.client.teach(sets, annotator="wang")
    topology.client.feedback([], text=NEITHER, annotator="zhao")
    page = visit(console, "models", locale="zh-CN")
    wang, zhao = (page.locator(".held").filter(has_text=name) for name in ("wang", "zhao"))
    expect(zhao).to_contain_text("线上模型对每段文本只给一个标签")
    zhao.get_by_role("button", name="查看").click()
    expect(page.locator("dialog tbody")).to_contain_text(NEITHER + "无标签")
    press(page, "Escape")
    zhao.get_by_role("button", name="撤回").click()
    press(page, "Enter")
    expect(zhao).to_have_count(0)
    wang.get_by_role("button", name="接受").click()
    expect(page.locator("dialog")).to_contain_text("将改为多标签分类")
    press(page, "Enter")
    topology.serving(where=lambda model: model.multi_label and model.examples == 300)
    expect(page.locator(".scores")).to_contain_text(f"{WEATHER} + {FOOD}{SPORT} + {TECH}1")
    expect(page.locator(".matrix")).to_have_count(0)
    expect(page.locator(".versions tbody tr").first).to_contain_text("整组全对")

    # The card that was on show is dealt again, with its set.
    expect(ticked(reviewer)).to_have_count(2)
    assert shown(reviewer) == BOTH

    # On Try a correction outlasts a second Enter, and Undo gives the text its earlier set.
    text, taught = sets[0]

    def labels():
        return sorted(dict(topology.client.training_set.examples())[text])

    page.get_by_role("link", name="试用").click()
    page.locator("textarea").fill(text)
    expect(page.locator(".verdict")).to_contain_text("已有人标注")
    page.get_by_role("combobox").fill("新话题")
    press(page, "ArrowDown", "Enter", "Enter", "Enter")
    topology.until(lambda: labels() == sorted([*taught, "新话题"]), "the correction")
    expect(page.locator(".outcome")).to_contain_text("新话题")
    press(page, "Control+z")
    topology.until(lambda: labels() == sorted(taught), "the earlier set")
    assert sum(one.get("annotator") == "lin" and "text" in one for one in feedback(topology)) == 1

    # The audit suggests a whole set, which takes the place of the ticks.
    def first_doubt():
        return [doubt["key"] for doubt in console.post("doubts")["doubts"][:1]]

    topology.until(lambda: first_doubt() == [key_of(MISLABELLED)], "the audit")
    operator = visit(console, "labels?tab=doubts")
    expect(operator.locator(".sheet .text")).to_have_text(MISLABELLED)
    expect(ticked(operator)).to_have_text([WEATHER, FOOD])
    expect(operator.locator(".why")).to_contain_text(f"suggest “{SPORT} + {TECH}”")
    press(operator, "=")
    expect(ticked(operator)).to_have_text([SPORT, TECH])
    switch_language_and_back(operator)
    expect(ticked(operator)).to_have_text([SPORT, TECH])
    press(operator, "Enter")
    expect(operator.locator(".outcome")).to_have_text(f"Changed to {SPORT} + {TECH}")
    assert feedback(topology)[-1] == {"labels": [SPORT, TECH], "annotator": "lin", "text": MISLABELLED}
