"""Labels, Models and Dead letters, as an operator uses them."""

import base64
import re

from playwright.sync_api import expect

from streamclf.corpus.rules import Rule
from tests.console.pages import examples, press, row, start_console
from tests.support import samples
from tests.support.news import WORDS, news, news_model
from tests.support.ports import free_ports
from tests.support.subjects import written

WRONG = {"足球联赛冠军球队教练进球": "财经", "芯片手机软件算法卫星网络": "美食"}


def test_the_labels_page(topology, apache_kafka, visit):
    client = topology.client
    client.teach([*news(30, WORDS), *WRONG.items()])
    client.rules.set([Rule("天气", ["台风"], ["暴雨"])])
    documents = dict(news(20, ["天气"], seed=1))
    topology.produce("documents", *({"text": text} for text in documents), partition=0)
    topology.start("trainer")
    page = visit(console := start_console(topology, console_port=free_ports(1)[0]), "labels")
    expect(row(page, "财经")).to_contain_text(re.compile(r"财经31[\d.]+%"))
    page.get_by_role("searchbox").fill("cj")
    expect(page.locator("tbody tr")).to_have_count(1)

    # A label's examples, searched and mended.
    page.get_by_role("link", name="财经").click()
    expect(page.locator(".pager")).to_contain_text("1–31 of 31")
    page.get_by_role("searchbox").fill("教练 足球")
    expect(page.locator("tbody tr")).to_have_count(1)

    # The audit's suspects: one is mended, undone and mended again, and the other confirmed.
    page.get_by_role("link", name="In doubt").click()
    sheet, outcome = page.locator(".sheet .text"), page.locator(".outcome")
    expect(page.locator(".heading")).to_contain_text("2 in doubt")
    expect(sheet).to_have_text(re.compile("|".join(WRONG)))
    first = sheet.inner_text()
    [second] = WRONG.keys() - {first}
    right = {"财经": "体育", "美食": "科技"}[WRONG[first]]
    other = visit(console, "labels?tab=doubts", "wei")
    expect(other.locator(".sheet .text")).to_have_text(first)
    for keys, now, said, label in [
        (["1", "Enter"], second, f"Changed to {right}", right),
        (["ArrowLeft"], first, "Undone", WRONG[first]),
        (["Space", "=", "Enter"], second, f"Changed to {right}", right),
    ]:
        press(page, *keys)
        expect(sheet).to_have_text(now)
        expect(outcome).to_have_text(said)
        assert examples(topology)[first] == label
    # A second operator, who still sees the old label, cannot bring it back by confirming it.
    press(other, "Enter")
    expect(other.locator(".outcome")).to_have_text("Not saved")
    other.close()
    assert examples(topology)[first] == right
    press(page, "Enter")
    expect(outcome).to_have_text(f"Confirmed as {WRONG[second]}")

    # After a restart a confirmation is still undone. A correction stands, and its card shows it.
    console.process.kill()
    start_console(topology, console_port=console.port)
    press(page, "ArrowLeft")
    expect(outcome).to_have_text("Undone")
    expect(page.locator(".heading")).to_contain_text("1 in doubt")
    press(page, "ArrowLeft")
    expect(outcome).to_have_text("Not undone")
    expect(page.locator(".sheet .banner")).to_contain_text("can no longer undo this label")
    expect(page.get_by_role("option", selected=True)).to_contain_text(right)
    assert (sheet.inner_text(), examples(topology)[first]) == (first, right)
    for text, label in [(first, right), (second, WRONG[second])]:
        expect(sheet).to_have_text(text)
        press(page, "Enter")
        expect(outcome).to_have_text(f"Confirmed as {label}")
    page.reload()
    expect(page.locator(".sheet")).to_contain_text("Nothing is in doubt")
    assert examples(topology)[second] == WRONG[second]

    page.get_by_role("link", name="Rules").click()
    takes = sum("台风" in text and "暴雨" not in text for text in documents)
    expect(row(page, "天气")).to_have_text(f"1. 天气台风暴雨{takes}0")

    def change(label, button, field, value):
        page.evaluate("(name) => location.hash = `labels?${new URLSearchParams({name})}`", label)
        expect(page.locator(".label h2")).to_have_text(label)
        page.get_by_role("button", name=button, exact=True).click()
        control = page.locator("dialog .field").filter(has_text=field).locator("input, select, textarea")
        control.select_option(value) if button == "Merge" else control.fill(value)

    def confirm(then):
        page.locator("dialog button.primary").click()
        expect(page.locator("dialog")).to_have_count(0)
        expect(page.locator(".label")).to_contain_text(then)

    change("天气", "Keywords", "Keywords", "暴雨，寒潮")
    confirm("Keywords暴雨寒潮")
    change("天气", "Rename", "New name", "體育")
    page.locator("dialog button.primary").click()
    expect(page.locator("dialog")).to_contain_text("There is a label 体育 already")
    page.get_by_label("New name").fill("气象")
    confirm("气象")
    for label in ("气象", "美食"):
        change(label, "Parent", "Parent", "生活")
        confirm(f"生活 > {label}")
    change("科技", "Merge", "Merge", "财经")
    confirm("财经")
    topology.until(lambda: "美食" not in client.models.catalogue().versions[0].labels, "the next model")
    change("生活 > 美食", "Parent", "Parent", "日常")
    page.get_by_role("checkbox").check()
    confirm("日常 > 美食")
    page.get_by_role("button", name="Delete").click()
    page.locator("dialog button.primary").click()
    expect(row(page, "体育")).to_be_visible()
    assert set(examples(topology).values()) == {"体育", "财经", "日常 > 气象"}
    [rule], [described] = client.rules.rules(), client.training_set.descriptions()
    assert (rule.label, described.label, described.keywords) == (
        "日常 > 气象",
        "日常 > 气象",
        ("暴雨", "寒潮"),
    )


def test_held_changes_and_annotators(topology, apache_kafka, visit):
    corpus, swapped = dict(news(40)), {"体育": "财经", "财经": "体育"}
    topology.client.teach(corpus.items())
    trainer = topology.start("trainer")
    topology.start("worker")
    good = topology.serving(where=lambda model: model.examples == len(corpus))
    console = start_console(topology)
    page, theirs = visit(console, "overview"), visit(console, annotator="bad")
    expect(page.locator(".step")).to_contain_text(f"Point a producer at {topology.prefix}.documents")

    # Every set-aside label can be seen, with what its text had before, and its annotator is told.
    bad = [(text, swapped[label]) for text, label in corpus.items() if label in swapped]
    topology.client.teach(bad, annotator="bad")
    expect(theirs.locator("#banners")).to_contain_text("80 labels of yours set aside")
    theirs.get_by_role("button", name="Look").click()
    expect(theirs.locator("dialog .pager")).to_contain_text("1–50 of 80")
    page.get_by_role("link", name="Models").click()
    held = page.locator(".held")
    expect(row(held, "体育财经")).to_contain_text(re.compile("|".join(corpus)))
    assert trainer.terminate() == 0
    expect(page.locator("#banners")).to_contain_text("No trainer is running")
    page.reload()
    held.get_by_role("button", name="Look").click()
    page.get_by_role("button", name="Next").click()
    expect(page.locator("dialog .pager")).to_contain_text("51–80 of 80")
    text, label = bad[0]
    expect(row(page.locator("dialog"), text)).to_contain_text(f"{label}Set aside{corpus[text]}")
    press(page, "Escape")
    topology.start("trainer")
    held.get_by_role("button", name="Retract").click()
    press(page, "Enter")
    expect(held).to_have_count(0)
    assert examples(topology) == corpus

    # A refusal stays in the history once it is overruled.
    topology.client.teach(
        [(text, swapped[name]) for text, name in news(60, swapped, seed=4)], annotator="odd"
    )
    expect(held).to_contain_text("120 labels")
    held.get_by_role("button", name="Accept").click()
    press(page, "Enter")
    accepted = topology.serving(where=lambda model: model.examples == len(corpus) + 120)
    history = page.locator(".versions")
    expect(history.locator(f"[data-version='{accepted.version}']")).to_contain_text(
        re.compile("Live.*Passed.*Refused")
    )

    # An annotator's labels are listed and retracted, and the curve ends at the model that follows.
    odd = row(page.locator(".annotators"), "odd")
    odd.get_by_role("button", name="Look").click()
    expect(page.locator("dialog .pager")).to_contain_text("of 120")
    press(page, "Escape")
    odd.get_by_role("button", name="Retract").click()
    page.locator("dialog button.primary").click()
    expect(odd).to_have_count(0)
    topology.serving(where=lambda model: model.examples == good.examples)
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".chart .xs > *").last).to_have_text(f"{good.examples} examples")


def test_the_matrix_of_many_labels_holds_every_mistake(topology, visit):
    texts, labels = written([12] * 30, own=0.25)
    topology.client.teach(zip(texts, labels, strict=True))
    topology.start("trainer")
    page = visit(start_console(topology), "models")
    expect(page.locator(".matrix")).to_contain_text("18 others")
    scores = topology.client.models.catalogue().versions[0].scores
    shown = sum(int(cell or 0) for cell in page.locator(".matrix .wrong").all_inner_texts())
    assert shown == round(scores.examples * (1 - scores.accuracy)) > 100


def test_every_dead_letter_is_reachable_and_says_in_chinese_what_it_is(topology, apache_kafka, visit):
    topology.client.models.publish(news_model())
    locked = samples.doc("秘密", encrypted=True)
    named = {"id": "a-1", "filename": "合同.doc", "content_base64": base64.b64encode(locked).decode()}
    topology.produce("documents", named, partition=0)
    topology.produce("documents", *({"id": f"工单{n}", "body": "你好"} for n in range(2717)), partition=0)
    worker = topology.start("worker")
    page = visit(start_console(topology), "dead-letters", locale="zh-CN")
    expect(page.locator(".pager")).to_contain_text("共 2,718 条")
    expect(row(page, "工单2716")).to_contain_text('消息的 "text" 字段缺失或为空')
    assert not re.search("[a-z]+ [a-z]+ [a-z]+", page.locator("main").inner_text())
    page.get_by_role("button", name="下一页").click()
    expect(page.locator(".pager")).to_contain_text("第 51–100 条")

    page.get_by_role("searchbox").fill("合同")
    page.get_by_role("button", name="合同.doc").click()
    expect(page.locator("dialog")).to_contain_text("文件有密码保护")
    with page.expect_download() as download:
        page.get_by_role("button", name="下载").click()
    assert download.value.path().read_bytes() == locked
    press(page, "Escape")
    page.get_by_role("searchbox").fill("")

    assert worker.terminate() == 0
    topology.start("worker", text_fields="body")
    page.get_by_role("button", name="消息无效").click()
    page.get_by_role("button", name="全部重放（2,717）").click()
    press(page, "Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    assert len(topology.results(2717)) == 2717
    page.get_by_role("button", name="忽略", exact=True).click()
    press(page, "Enter")
    expect(page.locator("main")).to_contain_text("没有死信")

    # A refused file on Try is explained in the same way.
    page.get_by_role("link", name="试用").click()
    page.locator("[type=file]").set_input_files({"name": "a.doc", "mimeType": "text/plain", "buffer": locked})
    expect(page.locator(".choices")).to_contain_text("文件有密码保护")
    assert not re.search("[a-z]", page.locator(".choices").inner_text())
