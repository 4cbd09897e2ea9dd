import json
import sys

import psutil
import pytest

from tests.support.news import news_model
from tests.support.ports import free_ports
from tests.support.process import Process
from tests.support.topology import Topology


@pytest.fixture
def nowhere(tmp_path):
    """A topology whose broker is not there."""
    with Topology(f"127.0.0.1:{free_ports(1)[0]}", tmp_path) as topology:
        yield topology


def test_without_a_broker_a_command_fails_and_a_service_waits(nowhere):
    worker = nowhere.start("worker")
    done = nowhere.run("send", "--text", "你好", check=False)
    assert done.returncode == 1 and f"cannot reach Kafka at {nowhere.brokers}" in done.stderr
    nowhere.until(lambda: worker.said().count("trying again") >= 2, "the worker to keep trying")
    assert worker.metric("streamclf_ready") == 0 and worker.terminate() == 0


def test_a_wrong_recipe_or_setting_stops_a_service_with_the_cause(nowhere):
    assert "no recipe 'nope'" in nowhere.run("trainer", "--recipe", "nope", check=False).stderr
    assert "no.such" in nowhere.run("worker", "--set", "kafka.no.such=1", check=False).stderr


def test_send_takes_tables_and_pipes_and_tail_shows_their_results(topology, tmp_path):
    topology.client.models.publish(news_model())
    topology.start("worker")
    (tmp_path / "table.csv").write_text("id,text\nrow,股市基金\nblank,\n", encoding="gbk")
    (tmp_path / "note.txt").write_text("芯片手机软件")
    done = topology.run("send", "table.csv", "note.txt", "-", "--json", stdin="足球联赛\n", check=False)
    assert (done.returncode, json.loads(done.stdout)) == (1, {"sent": 3, "refused": 1})
    assert "table.csv:3 was not sent" in done.stderr
    lines = topology.run("tail", "--count", 3).stdout.splitlines()
    labels = {result["id"]: result["label"] for result in map(json.loads, lines)}
    assert labels == {"row": "财经", "note.txt": "科技", "stdin:1": "体育"}
    assert len(topology.run("tail", "-n", 1, "--timeout", 0).stdout.splitlines()) == 1


def test_up_restarts_what_dies_and_leaves_nothing_behind(topology, tmp_path):
    command = [sys.executable, "-m", "streamclf", "up", "--workers", "2", "--no-console"]
    command += ["--brokers", topology.brokers, "--prefix", topology.prefix]

    def services():
        status = topology.client.status()
        return [int(beat.instance.rpartition("-")[2]) for beat in status.workers + status.trainers]

    with Process(command, tmp_path / "up.log") as up:
        topology.until(lambda: len(services()) == 3, "three services")
        victim = psutil.Process(services()[0])
        assert victim.ppid() == up.popen.pid
        victim.kill()
        topology.until(lambda: len(set(services()) - {victim.pid}) == 3, "a new worker")
        children = psutil.Process(up.popen.pid).children()
        up.popen.kill()

    def running(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    topology.until(lambda: not any(map(running, children)), "the children to stop with their supervisor")


def test_a_command_says_when_it_creates_a_topic(topology, apache_kafka):
    commands = {
        "documents": ["send", "--text", "你好"],
        "feedback": ["feedback", "send", "体育", "--id", "a"],
    }
    for topic, command in commands.items():
        assert f"Created the topic {topology.prefix}.{topic}," in topology.run(*command).stderr
    assert topology.run(*commands["documents"]).stderr == ""
    made = {name for name in topology.topics.names() if name.startswith(topology.prefix)}
    assert made == {f"{topology.prefix}.{topic}" for topic in commands}
