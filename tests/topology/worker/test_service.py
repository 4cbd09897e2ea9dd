import json
import random

import pytest
from confluent_kafka.admin import NewTopic

from streamclf.errors import ExtractionError, SettingsError
from streamclf.kafka.model_log import ModelLog
from streamclf.topology.topics import label_topic
from tests.support.news import news, news_model

SURE, NONSENSE = "足球联赛冠军球队教练", "zzqx vvkj"


def test_uncertain_results_go_to_review_and_confident_ones_to_their_label(topology):
    topology.client.models.publish(news_model())
    worker = topology.start("worker", label_topics=True, include_text=True, sample_rate=0.2)
    texts = [SURE] * 200 + [NONSENSE + "!" * 300]
    topology.produce("documents", None, *({"id": n, "text": text} for n, text in enumerate(texts)), key="k")

    results = topology.results(201)
    assert [result["text"] for result in sorted(results, key=lambda result: int(result["id"]))] == texts
    topology.until(lambda: topology.client.status().topics["documents"].lag == 0, "the commit")
    reviews = {review.id: review for review in topology.client.reviews(last=500, timeout=0)}
    unknown = reviews.pop("200")
    assert (unknown.label, unknown.scores, unknown.review, unknown.excerpt) == (
        None,
        {},
        True,
        texts[-1][:200],
    )
    assert 20 < len(reviews) < 60 and all(r.sampled and not r.review for r in reviews.values())
    assert topology.client.document(unknown.source).text == texts[-1]

    name = topology.client.status().label_topics["体育"]
    assert name == label_topic(topology.prefix, "体育")
    assert sorted(int(message.key()) for message in topology.topics.read(name)) == list(range(200))
    assert worker.metric("streamclf_tombstones_total") == 1 and not topology.dead_letters()


def test_dead_letters_are_listed_and_replayed_once(topology):
    topology.client.models.publish(news_model())
    worker = topology.start("worker")
    topology.produce("documents", {"body": SURE}, headers=[("mine", b"1")])
    topology.produce("documents", b"\x7fELF\x02\x01\x01" + bytes(50), key="program")
    topology.dead_letters(2)
    listed = {x["reason"]: x for x in json.loads(topology.run("dead-letters", "list", "--json").stdout)}
    assert listed["unsupported"]["key"] == "program" and "text_fields" in listed["invalid_message"]["message"]

    assert worker.terminate() == 0
    topology.start("worker", text_fields="body")
    assert "Replayed 1" in topology.run("dead-letters", "replay", "--reason", "invalid_message").stdout
    [result] = topology.results(1)
    assert (result["id"], result["label"]) == (listed["invalid_message"]["source"], "体育")
    assert [letter.reason for letter in topology.client.dead_letters.list()] == ["unsupported"]
    assert topology.client.dead_letters.replay(reason="invalid_message").replayed == []


def test_existing_topics_with_small_limits_lose_nothing(apache_kafka, topology):
    small = [
        NewTopic(f"{topology.prefix}.{name}", 1, config={"max.message.bytes": "100000"})
        for name in ("results", "dead-letters")
    ]
    for creation in topology.topics.admin.create_topics(small).values():
        creation.result()
    topology.client.models.publish(news_model())
    worker = topology.start("worker")
    topology.produce("documents", {"id": "big", "text": SURE, "meta": "x" * 200_000})
    topology.produce("documents", *({"text": text} for text, _ in news(1000, seed=1)))

    [letter] = topology.dead_letters(1)
    assert (letter["streamclf.reason"], letter["streamclf.omitted"], letter["value"]) == (
        "too_large",
        "true",
        b"",
    )
    assert topology.client.document(letter["streamclf.source"]).id == "big"
    assert len(topology.results(3000)) == 3000
    assert "dead-letters takes messages of 0.1 MB at most" in worker.said()
    assert topology.client.dead_letters.replay().replayed == [letter["streamclf.source"]]
    assert len(topology.dead_letters(2)) == 2


def test_a_training_set_that_kafka_would_delete_is_refused(apache_kafka, topology):
    topology.topics.create(f"{topology.prefix}.examples", 1)
    with pytest.raises(SettingsError, match=r"cleanup\.policy=compact"):
        topology.client.status()


def test_the_client_refuses_what_the_topic_would(apache_kafka, topology):
    topology.topics.create(f"{topology.prefix}.documents", 1)
    with pytest.raises(ExtractionError, match=r"max\.message\.bytes"):
        topology.client.send(bytes(2**21))
    assert topology.client.send("still works", id="a") == "a"


def test_a_hundred_megabytes_pass_a_broker_with_default_limits(apache_kafka, topology):
    data, connection = random.Random(0).randbytes(100 * 2**20), topology.client.topology
    topics = connection.settings.models_topic, connection.settings.chunks_topic
    writer, reader = (ModelLog(connection.reader, connection.publisher(), *topics) for _ in range(2))
    stored = writer.write("big", data)
    reader.refresh()
    assert connection.limits[topics[1]] == 1_048_588
    assert reader.read("big", stored) == data
