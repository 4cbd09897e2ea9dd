"""`streamclf demo` as a real process."""

import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

import streamclf
from streamclf.demo.material import built_in
from streamclf.demo.store import Store
from tests.deploy.files import get
from tests.support.news import news
from tests.support.ports import free_ports
from tests.support.process import Process
from tests.support.topics import Topics, until

pytestmark = pytest.mark.slow

DEMO = [sys.executable, "-m", "streamclf", "demo", "--data", "data"]


class Demo(Process):
    def __init__(self, folder, name, *flags, variables=None):
        super().__init__([*DEMO, *flags], folder / f"{name}.log", {"TMPDIR": str(folder)} | (variables or {}))

    def says(self, pattern):
        return until(lambda: re.search(pattern, self.said()) or self.check_alive(), pattern)

    def client(self):
        return streamclf.Client(self.says(r"Broker +(\S+)")[1])

    def ends(self, number=None):
        if number:
            self.popen.send_signal(number)
        assert self.popen.wait(240) == 0, self.said()
        assert "Traceback" not in self.said()
        return self.said()


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Demo(tmp_path, *arguments, **options))


def assert_story(said, label):
    """A wrong answer, two models, and then the right answer twice: as taught, and by the model."""
    assert re.search(rf"✗ (?!{label}).*\(is {label}\)", said), said
    assert len(set(re.findall(r"Model (\w+) is live", said.partition("Your turn")[0]))) == 2
    assert label != "天气" or re.search(r"a subject that no label covers: .*(气|雨)", said), said
    assert re.search(rf"✓ {label} +taught.*\n.*nobody labelled.*\n ✓ {label} +\d+%", said), said


def corpus_file(path, pairs):
    path.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in pairs))
    return path.name


def test_what_two_demos_are_taught_is_there_next_time(start, tmp_path):
    with socket.create_server(("127.0.0.1", *free_ports(1))) as real_cluster:
        elsewhere = f"127.0.0.1:{real_cluster.getsockname()[1]}"
        (tmp_path / "streamclf.toml").write_text(
            f'brokers = "{elsewhere}"\n[kafka]\nsecurity.protocol = "SSL"'
        )
        variables = {"STREAMCLF_BROKERS": elsewhere, "STREAMCLF_KAFKA_SECURITY_PROTOCOL": "SSL"}
        first, second = start("first", variables=variables), start("second")
        ports = [int(demo.says(r"Console +http://127.0.0.1:(\d+)")[1]) for demo in (first, second)]
        real_cluster.setblocking(False)
        with pytest.raises(BlockingIOError):
            real_cluster.accept()
    assert ports[0] != ports[1]
    until(lambda: all(json.loads(get(port, "/api/state")[1])["queued"] >= 5 for port in ports), "a queue")
    assert_story(first.said(), "天气")
    assert re.search(r"健康 .* checkup.docx.*\n +科技 .* launch.pdf", first.said())

    corpus = dict(built_in().examples)
    withdrawn = next(iter(corpus))
    with first.client() as client:
        client.training_set.rename("娱乐", "文娱")
        client.feedback(None, text=withdrawn)
        # By a plain client, of a document that has no result yet, and at the last moment.
        producer = Topics(client.settings.brokers).producer()
        producer.produce("streamclf.feedback", json.dumps({"id": "late", "label": "旅游"}))
        producer.produce("streamclf.documents", "海边旅游攻略", "late")
        assert producer.flush(30) == 0
        first.ends(signal.SIGINT)
    children = psutil.Process(second.popen.pid).children()
    (trainer,) = (child for child in children if "trainer" in child.cmdline())
    with second.client() as client:
        trainer.suspend()
        for number in range(20):
            client.feedback(None, text=f"{number} " + "x" * 500_000)
        trainer.resume()
        second.says("dropped some feedback")
        client.feedback("天气", text="今天是个大晴天")
    second.says("Kept 1 change")
    second.popen.kill()
    until(lambda: not any(it.is_running() and it.status() != "zombie" for it in children), "orphans to stop")

    third = start("third")
    with third.client() as client:
        examples = dict(client.training_set.examples())
        client.feedback("旅游", text="山里的民宿")
    # 天气 has become the user's label, so the story moves on and the label keeps all its examples.
    assert_story(third.ends(signal.SIGTERM), "宠物")
    expected = {
        text: "文娱" if label == "娱乐" else label for text, label in corpus.items() if text != withdrawn
    }
    expected |= {"海边旅游攻略": "旅游", "今天是个大晴天": "天气"}
    for subject in built_in().subjects[:2]:
        expected |= dict.fromkeys([subject.mistake, *subject.lessons], subject.label)
    assert examples == expected
    kept = Store(tmp_path / "data" / "built-in.sqlite").load().values()
    assert "山里的民宿" in {example.text for example in kept if example}
    assert "宠物" not in {example.label for example in kept if example}


def test_a_users_corpus_gets_a_real_mistake_or_none(start, tmp_path):
    # A label that is given at random cannot be learned.
    noise = [(text, "甲乙"[number % 2]) for number, (text, _) in enumerate(news(96, ["美食"]))]
    noisy = start("noisy", "--once", "--corpus", corpus_file(tmp_path / "noisy.jsonl", news(24) + noise))
    clean = start("clean", "--once", "--corpus", corpus_file(tmp_path / "clean.jsonl", news(24)))
    assert re.search(r"A mistake\n ✗ .*\(is (.)\)(?s:.*)again\n ✓ \1 +taught", noisy.ends())
    assert "Right on 9 of 9" in clean.ends() and "no mistake to show" in clean.said()
    assert [Store(path).load() for path in (tmp_path / "data").iterdir()] == [{}, {}]
    assert not list(tmp_path.glob("streamclf-demo-*"))


def test_a_mistake_of_the_users_gets_one_line(tmp_path):
    def refusal(*flags):
        done = subprocess.run([*DEMO, *flags], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
        return done.stderr

    assert "two labels" in refusal("--corpus", corpus_file(tmp_path / "one.jsonl", news(5, ["体育"])))
    damaged = tmp_path / "data" / "built-in.sqlite"
    damaged.parent.mkdir()
    damaged.write_text("not a database")
    assert "built-in.sqlite" in refusal("--once")
    assert damaged.read_text() == "not a database"
