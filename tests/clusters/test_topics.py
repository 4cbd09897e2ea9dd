"""Which topics are made, by whom, and with what the cluster allows."""

import json
import sys

import pytest
from confluent_kafka.admin import ConfigResource, NewTopic

from tests.support import kafka
from tests.support.needs import need
from tests.support.news import news, news_model
from tests.support.process import Process
from tests.support.topics import Topics
from tests.support.topology import Topology

pytestmark = pytest.mark.slow

SPORT = "足球联赛冠军球队教练"


def made(topology):
    return {name for name in topology.topics.names() if name.startswith(topology.prefix)}


def config(topology, name):
    asked = ConfigResource("topic", f"{topology.prefix}.{name}")
    return {
        key: entry.value
        for key, entry in topology.topics.admin.describe_configs([asked])[asked].result().items()
    }


def test_up_needs_no_flags_under_a_managed_services_policy(strict, tmp_path):
    with Topology(strict.address, tmp_path, prefix="managed") as topology:
        command = [sys.executable, "-m", "streamclf", "up"]
        variables = {
            "STREAMCLF_BROKERS": strict.address,
            "STREAMCLF_PREFIX": "managed",
            "STREAMCLF_CONSOLE_PORT": "0",
        }
        with Process(command, tmp_path / "up.log", variables) as up:
            topology.until(lambda: "waiting for a model" in up.said() or "policy" in up.said(), "the worker")
            assert "policy" not in up.said()
            topology.client.teach(news(10))
            topology.serving()
            for name, megabytes in (("fits.txt", 7), ("large.txt", 9)):
                (tmp_path / name).write_text(SPORT * (megabytes * 2**20 // 30))
            done = topology.run("send", "fits.txt", "large.txt", check=False)
            assert [(result["id"], result["label"]) for result in topology.results(1)] == [
                ("fits.txt", "体育")
            ]
            assert up.terminate() == 0
        assert (
            "large.txt was not sent: the message is 9.0 MB, and the topic managed.documents takes 8.0"
            in done.stderr
        )
        examples = config(topology, "examples")
        assert (examples["cleanup.policy"], examples["max.message.bytes"]) == ("compact", str(8 * 2**20))
        # A wish that the policy allows is kept, though the one beside it is refused.
        assert config(topology, "status")["retention.ms"] == "3600000"
        assert "may stay in managed.examples without end" in topology.run("status").stdout


def test_a_refused_label_topic_leaves_the_others(topology):
    connection = topology.client.topology
    refused = connection.ensure_label_topics(["banned", "sport"])
    assert list(refused) == ["banned"] and "Not this name" in refused["banned"]
    connection.recheck()
    assert {name for name in made(topology) if ".label." in name} == {f"{topology.prefix}.label.sport"}
    assert list(connection.ensure_label_topics(["banned", "sport"])) == ["banned"]


def test_commands_that_only_read_create_nothing(topology):
    assert f"no service has run with the prefix {topology.prefix}" in topology.run("status").stdout
    for command in ("models list", "labels list", "feedback list", "dead-letters list", "export", "topics"):
        topology.run(*command.split())
    assert topology.run("tail", "--timeout", 0).stdout == ""
    assert made(topology) == set()


def test_a_missing_attached_topic_is_an_error_and_is_never_made(topology):
    typo = f"{topology.prefix}-tikets"
    for command in (["status"], ["send", "--text", "a"], ["topics", "--create"]):
        done = topology.run(*command, "--set", f"documents_topic={typo}", check=False)
        assert done.returncode == 1 and f"{typo} does not exist" in done.stderr
    worker = topology.start("worker", documents_topic=typo)
    topology.until(lambda: f"{typo} does not exist" in worker.said(), "the worker to say so")
    assert made(topology) == set()


def test_results_can_be_followed_from_before_their_topic_exists(topology):
    results = topology.client.results(timeout=100)
    topology.client.models.publish(news_model())
    topology.client.send(SPORT, id="a")
    assert made(topology) == {
        f"{topology.prefix}.{name}" for name in ("documents", "models", "models-chunks")
    }
    topology.start("worker")
    assert next(results).id == "a"


def test_status_goes_by_the_services_own_topics(topology):
    theirs = f"{topology.prefix}-articles"
    topology.topics.create(theirs, 1)
    worker = topology.start("worker", documents_topic=theirs)
    topology.run("send", "--text", "a", "--text", "b", "--set", f"documents_topic={theirs}")
    topology.until(lambda: topology.client.status().workers, "a heartbeat")
    assert "has one partition" in worker.said()
    for _ in ("running", "stopped"):
        shown = topology.run("status").stdout
        assert f"{theirs}: 2 messages, 2 to do" in shown and "the settings differ" in shown
        worker.terminate()


def test_topics_prints_what_is_created(topology):
    printed = json.loads(topology.run("topics", "--json").stdout)["topics"]
    topology.client.topology.connect()
    assert made(topology) == {topic["name"] for topic in printed}
    for topic in printed:
        assert topic["config"].items() <= config(topology, topic["name"].partition(".")[2]).items()
        assert len(topology.topics.leaders(topic["name"])) == topic["partitions"]
    assert config(topology, "examples")["max.compaction.lag.ms"] == str(7 * 24 * 3600 * 1000)
    assert topology.client.status().warnings == []


def test_a_withdrawn_text_leaves_a_quiet_topic(topology):
    connection = topology.client.topology
    topology.produce("examples", b"secret", None, key="a")
    topology.topics.configure(connection.settings.examples_topic, {"max.compaction.lag.ms": 500})
    publisher = connection.publisher()

    def gone():
        connection.prompt_compaction(publisher)
        return not any(message.value() for message in topology.read("examples"))

    topology.until(gone, "compaction")
    assert list(topology.client.training_set.examples()) == []


def test_a_users_message_size_and_client_id_are_honoured(topology, tmp_path):
    own = {"STREAMCLF_KAFKA_MESSAGE_MAX_BYTES": "8388608", "STREAMCLF_KAFKA_CLIENT_ID": "z-team"}
    first = topology.start("trainer", variables=own)
    topology.client.teach(news(10))
    topology.serving(workers=0)
    second = topology.start("trainer", variables=own | {"STREAMCLF_KAFKA_CLIENT_ID": "a-team"})
    topology.until(lambda: "standing by" in second.said() or "standing by" in first.said(), "one to stand by")
    assert "standing by" not in first.said()
    (tmp_path / "large.txt").write_text("a" * 9 * 2**20)
    done = topology.run("send", "large.txt", "--text", SPORT, variables=own, check=False)
    assert "kafka.message.max.bytes allows 8.0 MB" in done.stderr and len(topology.read("documents")) == 1


def test_three_brokers_keep_three_copies(tmp_path):
    need(not kafka.missing(), f"needs Apache Kafka: {kafka.missing()}")
    stock = {"default.replication.factor": 1, "min.insync.replicas": 1}
    with (
        kafka.Kafka(tmp_path, nodes=3, properties=stock) as cluster,
        Topology(cluster.address, tmp_path) as topology,
    ):
        admin = Topics(cluster.address).admin
        topology.until(lambda: len(admin.list_topics(timeout=10).brokers) == 3, "three brokers")
        topology.topics.create(f"{topology.prefix}.documents", 1)
        lone = [NewTopic(f"{topology.prefix}.state", 1, config={"cleanup.policy": "compact"})]
        admin.create_topics(lone)[lone[0].topic].result()
        topology.client.topology.connect()
        found = admin.list_topics(timeout=10).topics
        copies = {name.partition(".")[2]: len(found[name].partitions[0].replicas) for name in made(topology)}
        assert (copies.pop("documents"), copies.pop("state"), set(copies.values())) == (1, 1, {3})
        said = "\n".join(topology.client.status().warnings)
        assert "documents has one partition" in said and f"only copy of {topology.prefix}.state;" in said
