"""Rules in Kafka: the commands, and a worker and a server that follow them."""

import json
import subprocess
import sys

import pytest

from streamclf import Rule, read_rules, train
from streamclf.errors import RuleError
from streamclf.topology.live_model import LiveClassifier
from tests.deploy.files import get
from tests.support import released
from tests.support.news import news, news_model
from tests.support.ports import free_ports

LETTER = "足球联赛冠军收到律師函"


def test_rules_are_set_changed_and_cleared_while_services_run(topology):
    [port], client, table = free_ports(1), topology.client, topology.folder / "rules.csv"
    topology.start("worker", label_topics=True), topology.start("serve", serve_port=port)
    topology.until(lambda: get(port, "/livez")[0] == 200, "serve to listen")
    assert get(port, "/readyz")[0] == get(port, "/classify", body=b"a")[0] == 503
    client.models.publish(news_model())
    topology.produce(
        "documents", *({"text": text} for text in ["起诉球队", "律师函演习", "足球联赛进球", LETTER])
    )
    sent = len(topology.results(4))

    def answers(label):
        """The worker's result, once it and the server follow the live rules."""
        nonlocal sent
        rules = client.status().rules
        wanted = [rules and rules.version]
        topology.until(lambda: [beat.rules for beat in client.status().workers] == wanted, "the worker")
        served = lambda: json.loads(get(port, "/classify", body=LETTER.encode())[1])  # noqa: E731
        topology.until(lambda: served().get("label") == label, "the server")
        topology.produce("documents", {"id": str(sent := sent + 1), "text": LETTER})
        [result] = (each for each in topology.results(sent) if each["id"] == str(sent))
        assert (result["label"], result.get("rule")) == (label, served().get("rule"))
        return result

    table.write_text("label,contains,unless\nLegal,起诉|律师函,演习\n体育,足球,\n财经,股市,")
    done = topology.run("rules", "set", table, "--dry-run", "--json")
    assert [(row["takes"], row["changes"]) for row in json.loads(done.stdout)["rules"]] == [
        (2, 2),
        (1, 0),
        (0, 0),
    ]
    assert "lacks: Legal" in done.stderr and client.rules.get() is None
    assert "take 3 of the pool's 4" in topology.run("rules", "set", table).stdout
    result = answers("Legal")
    assert (result["by"], result["rule"]) == ("rule", {"number": 1, "phrase": "律师函"})
    assert topology.results(1, "label.Legal") == [result]
    assert "3 rules" in topology.run("status").stdout and "Legal" in client.status().label_topics

    live = client.rules.get()
    table.write_text("label,contains\n法务,律师函\n财经,")
    assert "row 3" in topology.run("rules", "set", table, check=False).stderr and client.rules.get() == live
    for form in ("--csv", "--json"):
        table.write_text(topology.run("rules", "list", form).stdout)
        assert client.rules.set(read_rules(table)).version == live.version

    assert "1 rule to Law" in topology.run("labels", "rename", "Legal", "Law").stdout
    assert client.rules.relabel(["law"], "法务") == 1
    client.models.publish(newer := news_model(seed=1))
    topology.serving(where=lambda model: model.version == newer.version)
    assert answers("法务")["model"] == newer.version
    topology.run("rules", "clear")
    assert answers("体育")["by"] == "model"


def test_rules_that_cannot_be_read_change_nothing(topology):
    client, rules = topology.client, (Rule("法务", "律师函"),)
    client.models.publish(news_model())
    client.rules.set(rules)
    with pytest.raises(RuleError, match="is the most"):
        client.rules.set([Rule("a", "长" * 200)] * 2000)
    running = LiveClassifier(client.models, lambda _: None)
    running.refresh()
    for record, cause in ((b"{", "damaged"), (b'{"format": 2}', "upgrade"), (None, "lost the rules")):
        topology.produce("models", record, key="rules")
        running.refresh()
        assert cause in running.problem and running.classifier.rules == rules
        if record:
            (starting := LiveClassifier(client.models, lambda _: None)).refresh()
            assert starting.classifier is None and cause in starting.problem
            assert any(cause in warning for warning in client.status().warnings)
            client.rules.clear()
            starting.refresh()
            assert (starting.classifier.rules, starting.problem) == ((), None)
    client.rules.clear()
    running.refresh()
    assert (running.classifier.rules, running.problem) == ((), None)


def test_the_released_commit_passes_over_the_rules_and_keeps_them(topology):
    live = topology.client.rules.set([Rule("法务", "律师函")])
    program = f"""
import streamclf
client = streamclf.Client(**{topology.settings}, keep_models=2)
for size in range(6, 11):
    client.models.publish(streamclf.train(*zip(*{news(4)}[:size])))
assert len(client.models.catalogue().versions) == 2 and not client.models.problems
"""
    subprocess.run([sys.executable, "-c", program], env=released.variables(), cwd=topology.folder, check=True)
    assert topology.client.rules.get() == live


def test_a_rule_that_takes_one_of_two_labels_away_counts_as_a_change(topology):
    texts, labels = ["股市银行", "球队比赛", "股市银行球队比赛"], [["财经"], ["体育"], ["财经", "体育"]]
    topology.client.models.publish(train(texts * 10, labels * 10))
    topology.produce("documents", {"text": "球队比赛股市银行"})
    for label in labels[2]:
        (table := topology.folder / "rules.csv").write_text(f"label,contains\n{label},银行")
        [row] = json.loads(topology.run("rules", "set", table, "--dry-run", "--json").stdout)["rules"]
        assert (row["takes"], row["changes"]) == (1, 1)
