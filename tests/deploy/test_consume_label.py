import sys

from streamclf.topology.topics import label_topic
from tests.support.news import news_model
from tests.support.paths import ROOT
from tests.support.process import Process


def test_the_example_drops_repeats_and_keeps_every_correction(topology, tmp_path):
    topology.client.models.publish(news_model())
    topology.client.topology.ensure_label_topics(["体育"])
    answers = [
        ("d", "model", 0),
        ("d", "model", 0),
        *(("d", "human", n) for n in (1, 3, 3, 2)),
        ("end", "model", 0),
    ]
    results = [
        {"id": name, "source": "t/0/0", "confidence": n, "by": by, "revision": n} for name, by, n in answers
    ]
    topology.produce(
        label_topic(topology.prefix, "体育").removeprefix(f"{topology.prefix}."), *results, key="d"
    )

    variables = {"STREAMCLF_BROKERS": topology.brokers, "STREAMCLF_PREFIX": topology.prefix}
    command = [sys.executable, ROOT / "examples/consume_label.py", "体育"]
    with Process(command, tmp_path / "log", variables) as consumer:
        topology.until(lambda: consumer.check_alive() or "end" in consumer.said(), "the last result")
        assert consumer.said().splitlines() == ["'d' 0 model", "'d' 1 human", "'d' 3 human", "'end' 0 model"]
