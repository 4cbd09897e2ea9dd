"""With an authorizer, and each role holding only what `streamclf topics` prints."""

import json
import os
import re
import subprocess
import sys
import urllib.request

import pytest

from tests.clusters.strict import USERS
from tests.support import samples
from tests.support.news import news, news_model
from tests.support.topology import Topology

pytestmark = pytest.mark.slow

SPORT = "足球联赛冠军球队教练"


def granted(strict, topology):
    printed = json.loads(topology.run("topics", "--create", "--json").stdout)
    assert set(printed["acls"]) == set(USERS)
    for user, rights in printed["acls"].items():
        strict.grant(user, rights)


def right(operation, kind, name):
    return {"operation": operation, "kind": kind, "name": name}


@pytest.mark.parametrize("attached", [False, True])
def test_the_whole_topology_runs_on_the_printed_rights(strict, tmp_path, attached):
    theirs = {"documents_topic": "another-team.articles", "start_from": "1h"} if attached else {}
    with Topology(strict.address, tmp_path, label_topics=True, keep_models=2, **theirs) as topology:
        if attached:
            topology.topics.create(theirs["documents_topic"], 2)
        granted(strict, topology)

        def run(user, *arguments, **options):
            return topology.run(*arguments, variables=strict.login(user), **options).stdout

        services = [
            topology.start(role, variables=strict.login(role), console_port=0, serve_port=0, sample_rate=1)
            for role in ("worker", "trainer", "console", "serve")
        ]
        corpus = "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in news(20))
        run("operator", "teach", "-", stdin=corpus)
        topology.serving()
        (tmp_path / "a.docx").write_bytes(samples.docx(SPORT))
        (tmp_path / "b.pdf").write_bytes(b"%PDF-1.4\n")
        run("sender", "send", "a.docx", "b.pdf", "--text", "火锅饺子")
        assert len(run("operator", "tail", "--from-start", "--count", 2).splitlines()) == 2
        label = "import streamclf; streamclf.Client().feedback('美食', id='a.docx')"
        variables = strict.login("annotator") | {"STREAMCLF_PREFIX": topology.prefix}
        subprocess.run([sys.executable, "-c", label], env=os.environ | variables, check=True)
        topology.produce("feedback", b"{")
        topology.serving(where=lambda model: "美食" in model.labels)
        topology.dead_letters(2)
        run("operator", "dead-letters", "replay", check=not attached)
        run("operator", "tail", "review", "--from-start", "--count", 1)
        run("operator", "labels", "rename", "美食", "饮食")
        topology.serving(where=lambda model: "饮食" in model.labels)
        (tmp_path / "rules.csv").write_text("label,contains\n法务,律师函")
        run("operator", "rules", "set", "rules.csv")
        topology.until(lambda: "1 rules" in services[3].said(), "serve to follow the rules")
        assert "2 new results" in run("operator", "reclassify", "--since", "1h")
        run("operator", "models", "save", "live.bin")
        run("operator", "models", "rollback")
        run("operator", "models", "publish", "live.bin")
        assert SPORT in run("operator", "export")
        assert ".examples" in run("operator", "forget", "--id", "a.docx")
        assert SPORT not in run("operator", "export")
        status = json.loads(run("operator", "status", "--json"))
        assert status["warnings"] == [] and "体育" in status["label_topics"]
        assert [beat["state"] for beat in status["workers"] + status["trainers"]] == ["running"] * 2

        address = topology.until(
            lambda: re.search(r"http://127.0.0.1:\d+", services[2].said()), "the console"
        )[0]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        topology.until(lambda: ready(direct, address), "the console to be ready")
        for service in services:
            assert service.terminate() == 0
            assert not re.search("(?i)authoriz|lacks the right|DescribeConfigs", service.said())


def ready(opener, address):
    try:
        return opener.open(f"{address}/readyz", timeout=10).status == 200
    except OSError:
        return False


def test_a_missing_right_is_named(strict, topology):
    granted(strict, topology)
    settings = topology.client.settings
    topology.client.models.publish(news_model())
    topology.produce("documents", {"text": SPORT})
    send, status = ["send", "--text", "a"], ["status"]
    for user, command, lacking in [
        ("sender", send, right("Write", "topic", settings.documents_topic)),
        ("operator", send, right("Write", "topic", settings.documents_topic)),
        ("operator", status, right("Describe", "group", settings.workers_group)),
        ("operator", ["models", "save", "m"], right("Read", "topic", settings.chunks_topic)),
        ("worker", None, right("Read", "group", settings.workers_group)),
        ("worker", None, right("Write", "topic", settings.results_topic)),
        ("worker", None, right("Read", "topic", settings.documents_topic)),
        ("worker", None, right("Describe", "group", settings.readers_group)),
    ]:
        strict.revoke(user, lacking)
        words = "{operation} on the {kind} {name}".format(**lacking)
        if lacking["operation"] == "Read" and lacking["kind"] == "topic":
            # Without this, Kafka hides the topic, and the error asks for Describe "with Read or Write".
            strict.grant(user, [lacking | {"operation": "Describe"}])
        if command:
            done = topology.run(*command, variables=strict.login(user), check=False)
            assert done.returncode == 1 and words in done.stderr, done.stderr
        else:
            worker = topology.start(user, variables=strict.login(user))
            topology.until(lambda w=worker, words=words: words in w.said(), f"the worker to ask for {words}")
            worker.terminate()
        strict.grant(user, [lacking])


def test_a_sender_that_cannot_see_the_limit_leaves_it_to_the_broker(strict, topology, tmp_path):
    topology.settings["max_document_mb"] = 2
    granted(strict, topology)
    for name, megabytes in (("a.bin", 2), ("b.bin", 5), ("c.bin", 0.1)):
        (tmp_path / name).write_bytes(b"\x89PNG" + bytes(int(megabytes * 2**20)))
    command = ["send", "a.bin", "b.bin", "c.bin", "--set", "max_document_mb=32"]
    done = topology.run(*command, variables=strict.login("sender"), check=False)
    assert "b.bin was not sent: the message is 5.0 MB" in done.stderr and "max.message.bytes" in done.stderr
    assert sorted(message.key() for message in topology.read("documents")) == [b"a.bin", b"c.bin"]


def test_a_cluster_that_shows_no_configuration_is_served(strict, topology):
    printed = json.loads(topology.run("topics", "--create", "--json").stdout)["acls"]
    strict.grant("worker", [it for it in printed["worker"] if it["operation"] != "DescribeConfigs"])
    topology.client.models.publish(news_model())
    worker = topology.start("worker", variables=strict.login("worker"))
    topology.produce("documents", {"text": SPORT})
    assert topology.results(1)[0]["label"] == "体育" and "DescribeConfigs" in worker.said()


TOKENS = """
import base64, json, sys, time

def token():
    now, life = time.time(), 4 if "worker" in sys.argv else 600
    parts = [{"alg": "none"}, {"sub": "bearer", "iat": now, "exp": now + life}]
    with open("tokens", "a") as log:
        print(now, file=log)
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts]
    return ".".join([*encoded, ""]), now + life

def broken():
    raise RuntimeError("the vault is shut")
"""


def test_tokens_are_fetched_and_renewed(strict, topology, tmp_path):
    (tmp_path / "vault.py").write_text(TOKENS)
    login = {
        "STREAMCLF_BROKERS": strict.login_address,
        "STREAMCLF_KAFKA_SECURITY_PROTOCOL": "SASL_PLAINTEXT",
        "STREAMCLF_TOKEN_PROVIDER": "vault:token",
    }
    topology.client.models.publish(news_model())
    worker = topology.start("worker", variables=login)
    topology.serving()
    issued = len((tmp_path / "tokens").read_text().split())
    topology.until(lambda: len((tmp_path / "tokens").read_text().split()) > issued + 3, "tokens to expire")
    topology.run("send", "--text", SPORT, variables=login)
    assert topology.results(1)[0]["label"] == "体育" and worker.terminate() == 0
    for provider, cause in (("vault:broken", "the vault is shut"), ("vault:none", "module:function")):
        done = topology.run("status", "--set", f"token_provider={provider}", variables=login, check=False)
        assert done.returncode == 1 and cause in done.stderr
