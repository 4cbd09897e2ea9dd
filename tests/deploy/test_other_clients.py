"""kcat and the examples, on a running topology. What they read must fit the AsyncAPI document."""

import json
import os
import signal
import sys

import jsonschema
import pytest
import yaml

from tests.deploy.image import run
from tests.support import samples
from tests.support.needs import program
from tests.support.news import news
from tests.support.paths import ROOT
from tests.support.process import Process
from tests.support.topology import Topology

EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def running(broker, tmp_path_factory):
    with Topology(broker, tmp_path_factory.mktemp("clients"), label_topics=True) as topology:
        topology.client.teach(news(20))
        topology.start("trainer")
        topology.start("worker")
        topology.serving()
        yield topology


def assert_documented(name, value):
    components = yaml.safe_load((ROOT / "docs" / "asyncapi.yaml").read_text())["components"]
    jsonschema.validate(value, components["messages"][name]["payload"] | {"components": components})
    assert value.keys() <= components["schemas"][name]["properties"].keys()


def test_kcat_sends_documents_and_feedback_and_reads_what_follows(running, tmp_path):
    kcat = [program("kcat"), "-b", running.brokers]

    def produce(topic, *arguments, lines=None):
        run([*kcat, "-P", "-t", f"{running.prefix}.{topic}", *arguments], input=lines)

    def consume(topic):
        printed = run([*kcat, "-C", "-e", "-J", "-t", f"{running.prefix}.{topic}"]).stdout
        return [json.loads(line) for line in printed.splitlines()]

    def results():
        return {(it["key"], (value := json.loads(it["payload"]))["by"]): value for it in consume("results")}

    (tmp_path / "a.pdf").write_bytes(samples.pdf("芯片手机软件算法"))
    document = {"id": "json", "text": "股市基金银行利率", "meta": {"site": "a"}}
    feedback = {"id": "plain", "label": "球赛", "annotator": "kcat"}
    produce("documents", "-K", "|", lines='plain|足球联赛冠军球队\nbad|{"text": \n')
    produce("documents", lines=json.dumps(document))
    produce("documents", "-k", "file", tmp_path / "a.pdf")
    produce("feedback", lines=json.dumps(feedback))
    expected = {("plain", "model"): "体育", ("json", "model"): "财经", ("file", "model"): "科技"}
    expected["plain", "human"] = "球赛"
    running.until(lambda: expected.keys() <= results().keys() and consume("dead-letters"), "the results")

    found = results()
    assert {key: found[key]["label"] for key in expected} == expected
    (letter,) = consume("dead-letters")
    assert letter["key"] == "bad" and "invalid_message" in letter["headers"]
    assert_documented("Document", document)
    assert_documented("Feedback", feedback)
    for result in found.values():
        assert_documented("Result", result)


def test_the_examples_run(running, tmp_path):
    variables = {"STREAMCLF_BROKERS": running.brokers, "STREAMCLF_PREFIX": running.prefix}
    options = {"env": os.environ | variables, "cwd": tmp_path}
    (tmp_path / "report.docx").write_bytes(samples.docx("篮球决赛主场球员教练夺得金牌"))
    (tmp_path / "odd.txt").write_text("孔雀东南飞，五里一徘徊", encoding="utf-8")
    run([sys.executable, EXAMPLES / "produce.py", "report.docx", "odd.txt"], **options)

    command = [sys.executable, EXAMPLES / "consume_label.py", "体育"]
    with Process(command, tmp_path / "log", variables) as consumer:
        running.until(lambda: consumer.check_alive() or "report.docx" in consumer.said(), "the label's topic")
        consumer.popen.send_signal(signal.SIGINT)
        assert consumer.popen.wait(30) == 0 and "odd.txt" not in consumer.said()

    running.until(lambda: any(it["id"] == "match-report" for it in running.results()), "the text's result")
    running.until(lambda: any(it["id"] == "odd.txt" for it in running.results(topic="review")), "a review")
    running.committed()
    reviews = running.results(topic="review")
    assert_documented("Review", reviews[0])
    asked = run([sys.executable, EXAMPLES / "annotate.py", "li"], input="诗歌\n" * len(reviews), **options)
    assert "孔雀东南飞" in asked.stdout
    taught = ("孔雀东南飞，五里一徘徊", "诗歌")
    running.until(lambda: taught in running.client.training_set.examples(), "the annotator's label")
