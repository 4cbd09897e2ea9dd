"""The training set through ordinary operations on a running topology."""

import json
import signal
import subprocess
import sys
import time

import psutil
import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from streamclf.errors import RequestError
from streamclf.topology.examples import key_of
from tests.support import samples
from tests.support.news import WORDS, news, news_model
from tests.support.process import Process
from tests.support.training import pooled, taught


def corpus_file(path, pairs):
    path.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in pairs))
    return path


def test_teaching_a_file_again_undoes_no_correction_and_says_what_it_overrides(topology, tmp_path):
    lessons = dict(news(10))
    first, second, *_ = lessons
    topology.start("trainer")
    topology.run("teach", corpus_file(tmp_path / "c.jsonl", lessons.items()))
    topology.client.feedback("天气", text=first, annotator="a1")
    taught(topology)
    said = topology.run(
        "teach", corpus_file(tmp_path / "c.jsonl", (lessons | {second: "美食"}).items())
    ).stdout
    assert f"overrides 1 earlier label: {lessons[second]} to 美食 (1)" in said
    assert taught(topology) == lessons | {first: "天气", second: "美食"}


def test_spellings_of_a_label_and_its_former_name_are_one_label(topology):
    client, spellings = topology.client, ["Sport", "sport", "ｓｐｏｒｔ", "sp\u200bort", "\ufeffSPORT"]
    topology.start("trainer")
    client.teach(
        [*((f"text {n}", label) for n, label in enumerate(spellings)), ("球", "体育"), ("足", "體育")]
    )
    assert set(taught(topology).values()) == {"Sport", "体育"}
    client.training_set.rename("Sport", "Games")
    client.feedback("sport", text="later")
    assert taught(topology)["later"] == "Games"
    client.training_set.drop(["Sport"])
    client.feedback("Sport", text="freed")
    assert taught(topology)["freed"] == "Sport" and taught(topology)["later"] == "Games"

    client.teach([("milk", "food > dairy"), ("pear", "food > fruit")])
    for label, to, cause in [("food", " ", "at least 1"), ("Games", "SPORT", "the label Sport exists")]:
        with pytest.raises(RequestError, match=cause):
            client.training_set.rename(label, to)
    assert client.training_set.rename("food", "grocery").examples == 2
    client.feedback("food > meat", text="ham")
    assert [taught(topology)[text] for text in ("milk", "ham")] == ["grocery > dairy", "grocery > meat"]


def test_lost_offsets_replay_nothing_and_lost_examples_ruin_nothing(apache_kafka, topology):
    client, settings, lessons = topology.client, topology.client.settings, dict(news(30))
    trainer = topology.start("trainer")
    client.teach([("旧的", "甲")], annotator="a1")
    taught(topology)
    client.training_set.retract(annotator="a1")
    client.teach(lessons.items())
    client.training_set.rename("体育", "运动")
    client.training_set.rename("财经", "体育")
    expected = taught(topology)
    assert trainer.terminate() == 0
    topology.topics.expire_offsets(settings.trainers_group)

    def written():
        return [message.value() for message in topology.read("examples") if message.value()]

    before = written()
    trainer = topology.start("trainer")
    assert taught(topology) == expected and written() == before

    # Under a running trainer the examples are written back.
    topology.serving(0, lambda model: model.examples == len(expected))
    topology.topics.delete([settings.examples_topic])
    few = {"火锅饺子": "美食", "台风暴雨": "天气"}
    topology.produce("feedback", *({"text": text, "label": label} for text, label in few.items()))
    live = topology.serving(0, lambda model: model.examples == len(expected) + 2)
    assert taught(topology) == expected | few
    assert min(manifest.examples for manifest in client.models.catalogue().versions) >= len(expected)

    # With none, they are gone, but the model that has them stays.
    assert trainer.terminate() == 0
    topology.topics.delete([settings.examples_topic])
    topology.until(lambda: settings.examples_topic not in topology.topics.names(), "the topic to go")
    trainer = topology.start("trainer")
    client.teach(few.items())
    topology.until(lambda: "promote" in topology.run("status").stdout, "the advice")
    assert (
        "lost its examples" in topology.run("status").stdout and topology.serving(0).version == live.version
    )

    # Only now does a reset of the group replay the feedback, which rebuilds them.
    assert trainer.terminate() == 0
    start = ConsumerGroupTopicPartitions(
        settings.trainers_group, [TopicPartition(settings.feedback_topic, 0, 0)]
    )
    reset = topology.topics.admin.alter_consumer_group_offsets
    topology.until(
        lambda: not reset([start])[settings.trainers_group].result().topic_partitions[0].error, "the reset"
    )
    topology.start("trainer")
    assert taught(topology).keys() == (expected | few).keys()


def test_the_live_model_outlasts_the_chunks_topic(apache_kafka, topology):
    client = topology.client
    first = client.models.publish(news_model())
    live = client.models.publish(news_model(seed=1))
    trainer = topology.start("trainer")
    client.feedback("体育", text="足球")
    topology.until(lambda: "stays" in trainer.said(), "the trainer")
    topology.topics.delete([client.settings.chunks_topic])
    topology.until(lambda: "writing the live model back" in trainer.said(), "the trainer to notice")
    topology.start("worker")
    assert topology.serving().version == live
    assert "incomplete" in topology.run("models", "rollback", first, check=False).stderr
    assert "no service" in topology.run("forget", "--text", "a", "--prefix", "typo", check=False).stderr


def test_commands_apply_to_feedback_that_waits_for_its_document(topology):
    client = topology.client
    topology.start("trainer")
    for name, label, annotator in (("a", "体育", "wrong"), ("b", "财经", "right"), ("c", "科技", "right")):
        client.send(f"文字{name}", id=name)
        client.feedback(label, id=name, annotator=annotator)
    assert not taught(topology) and client.training_set.retract(annotator="wrong").examples == 1
    client.training_set.rename("财经", "金融")
    client.training_set.drop(["科技"])
    client.models.publish(news_model())
    topology.start("worker")
    topology.until(lambda: taught(topology), "the waiting label")
    assert taught(topology) == {"文字b": "金融"} and not topology.dead_letters()


def test_each_later_answer_has_a_higher_revision_and_a_retracted_label_gets_one(topology):
    client, text = topology.client, "足球联赛冠军球队今天"
    topology.start("trainer"), topology.start("worker")
    client.teach(news(30))
    client.send(text, id="d", meta={"k": 1})
    source = topology.results(1)[0]["source"]
    for label, annotator in (("财经", "a1"), ("科技", "a2"), ("科技", "a2")):
        client.feedback(label, source=source, annotator=annotator)
    topology.results(4)
    for count, annotator in ((5, "a2"), (6, "a1")):
        client.training_set.retract(annotator=annotator)
        results = topology.results(count)
    assert [(r["label"], r["by"]) for r in results] == [
        *[("体育", "model"), ("财经", "human"), ("科技", "human"), ("科技", "human")],
        *[("财经", "human"), ("体育", "model")],
    ]
    first, second, third, repeat, *later = (result["revision"] for result in results)
    assert first < second < third == repeat < later[0] < later[1]
    assert {(r["source"], r["meta"]["k"]) for r in results} == {(source, 1)}


def test_an_old_id_does_not_label_what_a_new_topic_has_at_its_offset(apache_kafka, topology):
    client, topic = topology.client, topology.client.settings.documents_topic
    client.models.publish(news_model())
    topology.start("trainer", feedback_wait=0)
    worker = topology.start("worker")
    topology.produce("documents", {"id": "old", "text": "足球联赛"}, partition=0)
    topology.results(1)
    assert worker.terminate() == 0
    topology.topics.delete([topic])
    topology.until(lambda: topic not in topology.topics.names(), "the topic to go")
    client.topology.recheck()
    with topology.topics.producer() as producer:
        producer.produce(topic, json.dumps({"id": "new", "text": "股市基金"}), partition=0)
    client.feedback("体育", id="old")
    assert topology.dead_letters(1)[0]["streamclf.reason"] == "unknown_document" and not taught(topology)


def test_slow_files_do_not_cost_the_trainer_its_group(apache_kafka, topology, tmp_path):
    slow = """
import time
from streamclf.cli.main import main
from streamclf.documents import Extractor
extract = Extractor.extract
Extractor.extract = lambda self, data, **options: time.sleep(0.5) or extract(self, data, **options)
main()
"""
    topology.produce("documents", *(samples.docx(f"文件{number}") for number in range(30)), partition=0)
    with topology.client.batch() as batch:
        for number in range(30):
            batch.feedback("体育", source=f"{topology.prefix}.documents/0/{number}")
    flags = [
        "--brokers",
        topology.brokers,
        "--prefix",
        topology.prefix,
        "--set=kafka.max.poll.interval.ms=10000",
        "--set=kafka.session.timeout.ms=10000",
    ]
    with Process([sys.executable, "-c", slow, "trainer", *flags], tmp_path / "log") as trainer:
        topology.until(
            lambda: trainer.check_alive() or topology.client.training_set.catch_up(), "the trainer"
        )
        assert len(taught(topology)) == 30 and trainer.said().count("active, with") == 1


def test_the_first_model_waits_for_the_whole_corpus(topology):
    def slowly():
        for label in WORDS:
            yield from news(40, [label])
            time.sleep(1)  # as when a folder's next file is slow to read

    trainer = topology.start("trainer")
    topology.until(lambda: "active" in trainer.said(), "the trainer")
    topology.client.teach(slowly())
    topology.serving(0)
    assert [len(manifest.labels) for manifest in topology.client.models.catalogue().versions] == [len(WORDS)]


def test_thousands_of_labels_by_mistake_are_named_with_their_remedy(apache_kafka, topology):
    topology.start("trainer")
    topology.client.teach([(f"text {n}", f"{n:032}") for n in range(32_000)], annotator="wrong column.csv")
    remedy = "streamclf feedback retract --annotator='wrong column.csv'"
    topology.until(lambda: remedy in topology.services[0].said(), "the trainer to give up")
    topology.until(
        lambda: remedy in (shown := topology.run("status").stdout) and "of 32,000 labels" in shown,
        "status to count them and name the remedy",
    )


def test_an_interrupted_teach_says_how_many_it_sent(topology):
    flags = ["--brokers", topology.brokers, "--prefix", topology.prefix]
    topology.client.topology.connect()
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "streamclf", "teach", "-", *flags], **pipes) as teach:
        teach.stdin.writelines(json.dumps({"text": t, "label": y}) + "\n" for t, y in news(3000))
        teach.stdin.flush()
        topology.read("feedback", 1000)
        topology.until(lambda: psutil.Process(teach.pid).status() == "sleeping", "it to wait for more rows")
        teach.send_signal(signal.SIGINT)
        said = teach.stderr.read()
    sent = len(topology.read("feedback"))
    assert teach.returncode == 130 and f"sending {sent}" in said.replace(",", "")


def test_forget_withdraws_a_text_from_the_examples_and_the_pool(apache_kafka, topology):
    client = topology.client
    client.models.publish(news_model())
    trainer, _ = topology.start("trainer"), topology.start("worker")
    for name in "abc":
        client.send(f"私人的信{name}", id=name)
    client.feedback("体育", id="a")
    topology.until(lambda: pooled(topology) == 3 and taught(topology), "the pool and the label")
    said = topology.run("forget", "--id", "a").stdout
    assert "training set" in said and client.settings.examples_topic in said and "unknown" not in said
    topology.run("forget", "--text", "私人的信b")
    assert "No example has" in topology.run("forget", "--text", "打错的字").stdout
    client.teach([("私人的信a", "体育")])
    assert "by its text" in topology.run("forget", "--id", "nobody", check=False).stderr
    topology.until(lambda: pooled(topology) == 1, "the pool to lose them")
    assert not taught(topology) and len(topology.results()) == 4
    assert sum("私人".encode() in message.value() for message in topology.read("feedback")) == 1
    assert trainer.terminate() == 0
    topology.start("trainer")
    client.send("另一封信")
    topology.until(lambda: pooled(topology) == 2, "the pool after a restart")
    assert {m.key(): m.value() for m in topology.read("examples")}[key_of("私人的信a").encode()] is None
