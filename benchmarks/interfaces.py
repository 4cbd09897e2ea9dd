"""Wall time of each command that users call, on a small and on a large input, on Apache Kafka.

python -m benchmarks.interfaces
"""

import json
import tempfile
import time
from contextlib import redirect_stdout
from itertools import cycle, islice
from pathlib import Path

from benchmarks.corpora import load
from tests.support import samples
from tests.support.kafka import Kafka
from tests.support.topology import Topology

INPUTS = {
    "100 headlines": ("thucnews_titles", 100),
    "200,000 headlines": ("thucnews_titles", 200_000),
    "20,000 articles": ("sogou", 20_000),
}
FILES = 0.01


def seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return sorted(times)[repeats // 2]


def measure(brokers, folder, corpus, count):
    examples = islice(cycle(zip(*load(corpus, "train"), strict=True)), count)
    rows = [{"text": f"{text} {number}", "label": label} for number, (text, label) in enumerate(examples)]
    (folder / "corpus.jsonl").write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    (folder / "files").mkdir()
    for number, row in enumerate(rows[: int(count * FILES)]):
        (folder / "files" / f"{number}.docx").write_bytes(samples.docx(row["text"]))
    with Topology(brokers, folder, retrain_interval=30, partitions=6) as topology:
        client, times = topology.client, {}
        client.status()

        def command(*arguments, repeats=1):
            return seconds(lambda: topology.run(*arguments), repeats)

        def drain(**settings):
            worker = topology.start("worker", **settings)
            topology.until(lambda: "reading" in worker.said(), "the worker")
            took = seconds(
                lambda: topology.until(lambda: not client.status().topics["documents"].lag, "results")
            )
            worker.terminate()
            return took

        times["`--help`"] = command("--help", repeats=5)
        times["`train`"] = command("train", "corpus.jsonl", "-o", "model")
        times["`evaluate`"] = command("evaluate", "model", "corpus.jsonl")
        times["`classify`, one file"] = command("classify", "model", "files/0.docx", repeats=3)
        times["`classify`, the table"] = command("classify", "model", "corpus.jsonl", "-o", "out.jsonl")
        times["`teach`"] = command("teach", "corpus.jsonl")
        trainer = topology.start("trainer")
        topology.until(lambda: "active" in trainer.said(), "the trainer")
        times["The trainer takes it in"] = seconds(lambda: topology.until(client.training_set.catch_up, "it"))
        trainer.terminate()
        times["`export`"] = command("export", "-o", "exported.jsonl")
        times["`models publish`"] = command("models", "publish", "model")
        times["`send`, the table"] = command("send", "corpus.jsonl")
        times["A worker classifies it"] = drain()
        topology.run("send", "corpus.jsonl")
        times["The same, with label topics"] = drain(label_topics=True)
        times[f"`send`, {FILES:.0%} of it as Word files"] = command("send", "files")
        times["A worker classifies those"] = drain()
        times["`tail --from-start`"] = command("tail", "--from-start", "--count", count)
        times["`status`"] = command("status", repeats=3)
    return times


def main():
    columns = {}
    with tempfile.TemporaryDirectory() as folder, Kafka(folder) as kafka, redirect_stdout(None):
        for number, (title, (corpus, count)) in enumerate(INPUTS.items()):
            (place := Path(folder) / str(number)).mkdir()
            columns[title] = measure(kafka.address, place, corpus, count)
    print(f"| Seconds | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for step in next(iter(columns.values())):
        print(f"| {step} | {' | '.join(f'{times[step]:.2f}' for times in columns.values())} |")


if __name__ == "__main__":
    main()
