"""From documents that nobody labelled to a model, and to a label for a subject that it lacks."""

import re

from playwright.sync_api import expect

import streamclf
from streamclf.console.queue_filler import QueueFiller
from streamclf.topology.examples import key_of
from tests.console.pages import examples, feedback, press, shown, start_console, switch_language_and_back
from tests.support.news import news
from tests.support.subjects import written


def test_from_an_empty_topology_to_a_live_model_in_the_browser_alone(topology, apache_kafka, visit):
    topology.start("trainer")
    topology.start("worker")
    page = visit(start_console(topology), "", annotator=None, locale="zh-CN")
    steps = page.locator(".steps > li")
    expect(steps.first).to_contain_text("还没有收到文档")
    truth = dict(news(120))
    topology.produce("documents", *({"text": text} for text in truth), partition=0)
    expect(steps.first).to_contain_text(f"已收到 {len(truth)} 篇")

    # With no model, Review hands out documents of the pool. A label just made answers to its pinyin.
    page.get_by_role("link", name="去标注").click()
    page.get_by_label("你的名字").fill("lin")
    press(page, "Enter")
    expect(page.locator(".sheet")).to_contain_text("首批样本")
    first = shown(page)
    page.get_by_role("combobox").fill(truth[first])
    press(page, "ArrowDown", "Enter")
    expect(page.locator(".log .state")).to_have_text("已保存")
    expect(page.locator(".sheet .text")).not_to_have_text(first)
    page.keyboard.type({"体育": "tiyu", "财经": "caijing", "科技": "keji"}[truth[first]])
    expect(page.get_by_role("option", selected=True)).to_have_text(truth[first])

    page.get_by_role("link", name="开始").click()
    page.get_by_label("标签及其关键词").fill(
        '标签\t关键词\n体育：足球，球队\n\n财经\t"股市\n银行"\t利率\n 科技: 芯片；软件;手机\n体育\t冠军'
    )
    named = ["体育 足球，球队, 冠军", "财经 股市, 银行, 利率", "科技 芯片；软件;手机"]
    expect(page.locator(".preview li")).to_have_text(named)
    page.get_by_role("button", name="保存标签").click()
    expect(steps.last).to_contain_text("第一个模型已上线")
    page.get_by_role("link", name="试一试").click()
    # Try keeps an answer from under the pointer, where a better model would move it.
    page.mouse.move(0, 0)
    for text, label in {
        "教练球员决赛进球": "体育",
        "基金债券汇率融资": "财经",
        "算法程序电脑卫星": "科技",
    }.items():
        page.locator("textarea").fill(text)
        # None of these words is a keyword, so the model has learned them from the documents.
        expect(page.locator(".verdict strong")).to_have_text(label)
    page.get_by_role("link", name="概览").click()
    expect(page.locator(".tiles")).to_contain_text(re.compile(r"累计 36\d 条结果"))
    expect(page.get_by_role("link", name="开始")).to_have_count(0)


def test_new_subjects_are_named_or_waved_away(topology, apache_kafka, visit):
    taught = written([150] * 3, own=0.8)
    topology.client.models.publish(streamclf.train(*taught))
    truth = dict(zip(*written([200, 200, 200, 0, 0, 120, 60], seed=1, own=0.8), strict=True))
    topology.produce("documents", *({"text": text} for text in truth), partition=0)
    topology.start("trainer")
    console = start_console(topology)
    page = visit(console, "subjects")
    groups = page.locator(".subject")
    expect(groups).to_have_count(2)
    texts = [group.locator(".members bdi").all_inner_texts() for group in groups.all()]
    assert [{truth[text] for text in some} for some in texts] == [{"s5"}, {"s6"}]
    expect(groups.first.locator("mark")).not_to_have_count(0)

    # Only the ticked documents that are on show get the label.
    groups.first.get_by_role("checkbox").first.uncheck()
    switch_language_and_back(page)
    groups.first.get_by_role("button", name="Label 19 documents").click()
    page.get_by_role("combobox").fill("新话题")
    press(page, "Enter", "ArrowDown", "Enter")
    expect(groups.first).to_contain_text("19 documents labelled 新话题")
    assert examples(topology) == dict.fromkeys(texts[0][1:], "新话题")
    groups.first.get_by_role("button", name="Undo").click()
    expect(groups.first.get_by_role("button", name="Label 19 documents")).to_be_visible()
    assert examples(topology) == {}

    # None of ours teaches nothing, outlasts the console, and holds for other clients too.
    sent = len(feedback(topology))
    groups.last.get_by_role("button", name="None of ours").click()
    expect(groups.last).to_contain_text("nobody is asked")
    assert [truth[each.examples[0].text] for each in topology.client.pool.subjects()] == ["s5"]
    page.reload()
    groups.last.get_by_role("button", name="Undo").click()
    expect(groups.last.get_by_role("checkbox")).to_have_count(20)
    assert (len(topology.client.pool.subjects()), len(feedback(topology))) == (2, sent)


def test_documents_come_back_to_review_when_their_subject_is_ours_after_all(topology):
    client, texts = topology.client, ["storm", "rain", "ball"]
    client.models.publish(streamclf.train(*written([20] * 3)))
    topology.start("worker")
    topology.produce("documents", *({"text": text} for text in texts))
    filler = QueueFiller(client)

    def queued():
        filler.step(None, first_run=False)
        return {item.text for item in filler.queue.items()}

    topology.until(lambda: queued() == set(texts), "the reviews")
    for ignored, left in [(True, {"ball"}), (False, set(texts))]:
        client.marks.ignore(["weather"], [key_of("storm"), key_of("rain")], ignored)
        topology.until(lambda left=left: queued() == left, f"the queue to hold {left}")


def test_a_document_drawn_before_the_first_model_can_still_be_a_spot_check(topology):
    texts = [text for text, _ in news(4)]
    topology.produce("documents", *({"id": text, "text": text} for text in texts))
    filler = QueueFiller(topology.client)

    def queued():
        filler.step(None, first_run=True)
        return filler.queue.items()

    assert not any(item.sampled for item in topology.until(queued, "the drawn documents"))
    topology.client.models.publish(streamclf.train(*written([20] * 3)))
    topology.start("worker", sample_rate=1)
    topology.read("review", len(texts))
    assert {(item.id, item.sampled) for item in queued()} == {(text, True) for text in texts}
