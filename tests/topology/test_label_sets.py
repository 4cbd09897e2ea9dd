"""Several labels, and two levels, from teaching to the label topics. The texts are model-written."""

import json
from datetime import UTC, datetime

from streamclf import read_corpus
from streamclf.corpus import write_corpus
from streamclf.topology.topics import label_topic
from tests.support.subjects import tagged, vocabulary, written
from tests.support.topology import Topology
from tests.support.training import aside, settled

SWAP = {"s0": "s1", "s1": "s0"}


def on_topic(topology, label, at_least=1):
    return topology.results(at_least, label_topic(topology.prefix, label).removeprefix(f"{topology.prefix}."))


def about(*subjects):
    return "".join(word for subject in subjects for word in vocabulary(subject)[:8])


def test_a_set_is_taught_streamed_corrected_and_guarded(apache_kafka, tmp_path):
    with Topology(apache_kafka, tmp_path, label_topics=True) as topology:
        client, corpus = topology.client, list(zip(*tagged(1200), strict=True))
        topology.start("trainer"), topology.start("worker")
        write_corpus(corpus, tmp_path / "corpus.csv")
        assert "1,200 examples of 5 labels" in topology.run("teach", "corpus.csv").stdout
        client.send(about(0, 3), id="both")
        [result] = topology.results(1)
        assert (sorted(result["labels"]), result["review"]) == (["s0", "s3"], False)
        assert result["label"] == result["labels"][0]
        assert on_topic(topology, "s0") == on_topic(topology, "s3") == [result]

        topology.run("feedback", "send", "s2", "s4", "--id", "both")
        corrected = topology.results(2)[-1]
        assert (corrected["labels"], corrected["by"]) == (["s2", "s4"], "human")
        version = settled(topology).version
        topology.serving(1, lambda model: model.version == version)
        client.send(about(0, 3), id="again")
        for label in ("s2", "s4"):
            first, again = sorted(on_topic(topology, label, 2), key=lambda each: each["id"], reverse=True)
            assert first == corrected and (again["labels"], again["model"]) == (["s2", "s4"], version)
        assert version != result["model"]
        assert client.reclassify(since=datetime.fromtimestamp(0, UTC), changed_only=True).sent == 0
        assert client.reclassify(since=datetime.fromtimestamp(0, UTC)).sent == 2
        assert [each["labels"] for each in on_topic(topology, "s4", 4)] == [["s2", "s4"]] * 4

        texts, labels = tagged(800, seed=2)
        client.teach(zip(texts[:300], labels[:300], strict=True), annotator="careful")
        swapped = [[SWAP.get(label, label) for label in each] for each in labels[300:]]
        client.teach(zip(texts[300:], swapped, strict=True), annotator="confused")
        settled(topology)
        assert aside(topology).keys() == {"confused"}

        client.training_set.retract(set_aside_only=True)
        client.training_set.rename("s2", "s9"), client.training_set.drop(["s4"])
        assert settled(topology).classify([about(0, 3)]).all_labels == [["s9"]]
        topology.run("export", "-o", "out.jsonl")
        assert dict(zip(*read_corpus(tmp_path / "out.jsonl"), strict=True)) == dict(
            client.training_set.examples()
        )
        assert json.loads(topology.run("labels", "list", "--json").stdout).keys() == {"s0", "s1", "s3", "s9"}


def test_parents_have_topics_and_a_set_waits_for_a_person(broker, tmp_path):
    with Topology(broker, tmp_path, label_topics=True) as topology:
        client, (texts, labels) = topology.client, written(1000, own=0.6)
        topology.start("trainer"), topology.start("worker")
        client.teach(zip(texts, (f"p{int(label[1]) // 2} > {label}" for label in labels), strict=True))
        client.send(about(0, 1), id="siblings")
        [result] = topology.results(1)
        assert result["review"] and result["parent"]["label"] == "p0" and "labels" not in result
        assert on_topic(topology, "p0") == [result]

        said = topology.run("feedback", "send", "p0 > s0", "p1 > s2", "--id", "siblings").stderr
        assert (
            "feedback accept" in said and not settled(topology).multi_label and aside(topology) == {None: 1}
        )
        assert "multi-label" in topology.run("feedback", "list").stdout and len(topology.results()) == 1
        topology.run("feedback", "accept", "--sets")
        assert settled(topology).multi_label
        assert on_topic(topology, "p1")[0]["labels"] == ["p0 > s0", "p1 > s2"]
