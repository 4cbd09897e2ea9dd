"""Documents in, results out, a correction in, a new model live: with real processes and a plain client."""

import json
import threading
import time

from tests.support import samples
from tests.support.news import news
from tests.support.topology import Topology

HOT_POT = "这家餐厅的火锅和饺子很好吃，厨师推荐清蒸豆腐"


def write_corpus(path, examples):
    path.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in examples))
    return path


def test_the_whole_loop_on_two_workers(topology, tmp_path):
    workers = [topology.start("worker"), topology.start("worker")]
    trainer = topology.start("trainer")
    topology.until(lambda: all("waiting for a model" in worker.said() for worker in workers), "the wait")
    topology.until(lambda: "there are no examples" in trainer.said(), "the trainer to say why not")

    topology.run("teach", write_corpus(tmp_path / "corpus.jsonl", news(30)))
    first = topology.serving(workers=2, where=lambda model: model.examples == 90)
    partitions = topology.topics.leaders(f"{topology.prefix}.documents")
    half = f"reading {len(partitions) // 2} partitions"
    topology.until(lambda: all(half in worker.said() for worker in workers), "the workers to share")

    (tmp_path / "report.docx").write_bytes(samples.docx("央行下调利率，股市和基金上涨"))
    (tmp_path / "paper.pdf").write_bytes(samples.pdf("新款芯片让手机软件更快"))
    topology.run("send", "report.docx", "paper.pdf")
    trace = ("traceparent", b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
    topology.produce("documents", "球队赢得联赛冠军".encode(), key="plain", headers=[trace, ("other", b"x")])
    topology.produce("documents", b'{"id": "cut", "text": "\xe7\x90\x83', key="bad", headers=[("mine", b"1")])
    topology.produce("documents", {"id": "food", "text": HOT_POT, "meta": {"page": [1, "二"]}})

    results = {result["id"]: result for result in topology.results(4)}
    assert {name: results[name]["label"] for name in ("report.docx", "paper.pdf", "plain")} == {
        "report.docx": "财经",
        "paper.pdf": "科技",
        "plain": "体育",
    }
    assert results["food"]["meta"] == {"page": [1, "二"]}
    assert {(result["by"], result["model"]) for result in results.values()} == {("model", first.version)}
    assert {message.key(): message.headers() for message in topology.read("results")}[b"plain"] == [trace]
    [letter] = topology.dead_letters(1)
    assert (letter["key"], letter["value"]) == (b"bad", b'{"id": "cut", "text": "\xe7\x90\x83')
    assert (letter["streamclf.reason"], letter["mine"]) == ("invalid_message", "1")
    assert letter["streamclf.source"].startswith(f"{topology.prefix}.documents/")

    # Both workers hold partitions, and documents keep coming while the model is swapped under them.
    def share():
        topology.produce("documents", *({"text": "足球教练"} for _ in range(20)), key=str(time.time()))
        return all(worker.metric("streamclf_results_total") for worker in workers)

    topology.until(share, "both workers to classify")
    sent, swapped = [], threading.Event()

    def keep_sending():
        while not swapped.wait(0.01):
            sent.append(f"flow-{len(sent)}")
            topology.client.send("芯片和软件的最新消息", id=sent[-1])

    def flowed_through(model):
        return any(r["id"].startswith("flow-") and r["model"] == model.version for r in topology.results())

    sender = threading.Thread(target=keep_sending)
    sender.start()
    try:
        topology.until(lambda: flowed_through(first), "the flow to begin")
        topology.produce("feedback", {"id": "food", "label": "美食", "annotator": "a1"})
        second = topology.serving(workers=2, where=lambda model: "美食" in model.labels)
        topology.until(lambda: flowed_through(second), "the flow to go on")
    finally:
        swapped.set()
        sender.join()

    for partition in partitions:
        topology.produce(
            "documents", {"id": f"new-{partition}", "text": "餐厅的火锅和饺子"}, partition=partition
        )
    wanted = {*sent, *(f"new-{partition}" for partition in partitions)}
    topology.until(lambda: wanted <= {result["id"] for result in topology.results()}, "every result")
    results = topology.results()
    assert {r["model"] for r in results if r["id"].startswith("flow-")} == {first.version, second.version}
    assert {(r["label"], r["model"]) for r in results if r["id"].startswith("new-")} == {
        ("美食", second.version)
    }
    machine, human = (result for result in results if result["id"] == "food")
    assert (human["by"], human["label"], human["review"]) == ("human", "美食", False)
    assert (human["source"], human["meta"]) == (machine["source"], machine["meta"])

    assert [service.terminate() for service in (*workers, trainer)] == [0, 0, 0]
    assert not topology.client.status().workers
    assert not any(
        HOT_POT[:6] in service.said() or "Traceback" in service.said() for service in topology.services
    )


def test_the_loop_runs_on_the_embedded_broker_too(embedded_broker, tmp_path):
    with Topology(embedded_broker, tmp_path) as topology:
        topology.start("worker"), topology.start("trainer")
        topology.client.teach(news(20))
        topology.serving()
        topology.client.send(HOT_POT, id="food")
        assert next(topology.client.results(timeout=60)).id == "food"
        topology.client.feedback("美食", id="food")
        topology.serving(where=lambda model: "美食" in model.labels)
        topology.client.send(HOT_POT, id="again")
        again = next(result for result in topology.client.results(timeout=60) if result.id == "again")
        assert (again.label, again.by) == ("美食", "human")
