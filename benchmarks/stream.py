"""streamclf's worker beside its rivals on Apache Kafka: CPU time a message, rate, and peak memory.

Each contender drains a backlog on one core, while the broker and this script use the others. It is timed
from 10% to 70% of the way through: start-up is over by then, and its prefetch queue is as full at one end
of that stretch as at the other. Afterwards every result is read back and checked.
"""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks import corpora
from benchmarks.contenders import CONTENDERS, PARTITIONS, running
from benchmarks.jobs import JOBS, values
from tests.support.kafka import Kafka
from tests.support.schema_registry import StandInRegistry
from tests.support.topics import Topics

BACKLOGS = {"thucnews_titles": 1_000_000, "zh10": 200_000, "tncc_titles": 1_000_000}
TIMED = (0.1, 0.7)
STALL_SECONDS = 60


class Run(NamedTuple):
    microseconds: float
    rate: float
    megabytes: float
    accuracy: float
    backlog: int


class Result(msgspec.Struct):
    id: str
    label: str | None
    scores: dict
    source: str


class Enriched(msgspec.Struct):
    ticket: msgspec.Raw
    amount: float
    subject: Result


def fill(topics, topic, document, headers, count):
    topics.create(topic, PARTITIONS)
    producer = topics.producer({"linger.ms": 50})
    for number in range(count):
        producer.produce(topic, document(number), b"%d" % number, headers=headers)
        if number % 20_000 == 0:
            producer.flush()
    producer.flush()


def drain(process, topics, results, count):
    """Samples of (results so far, clock, CPU seconds, megabytes) until all are there."""
    samples, moved = [(0, 0, 0, 0)], time.monotonic()
    while samples[-1][0] < count:
        time.sleep(0.05)
        done = sum(topics.ends(results, range(PARTITIONS)).values())
        if done > samples[-1][0]:
            moved = time.monotonic()
            samples.append((done, moved, process.cpu_seconds(), process.megabytes()))
        process.check_alive()
        if time.monotonic() - moved > STALL_SECONDS:
            sys.exit(f"stuck at {done:,} of {count:,} results:\n{process.said()[-3000:]}")
    return samples


def checked_accuracy(topics, results, job, corpus, count):
    labels, answers = corpora.load(corpus, "test")[1], {}
    enriched = "enrich" in JOBS[job].settings
    decode = msgspec.json.Decoder(Enriched if enriched else Result).decode
    for message in topics.read(results):
        result = decode(message.value())
        if enriched:
            result = result.subject
            if message.headers() != JOBS[job].headers:
                sys.exit(f"{results}: the result {result} has the headers {message.headers()}")
        if message.key() != result.id.encode():
            sys.exit(f"{results}: the result {result} has the key {message.key()}")
        answers[int(result.id)] = result.label
    if missing := count - len(answers.keys() & range(count)):
        sys.exit(f"{results}: {missing:,} of {count:,} documents have no result")
    return sum(label == labels[number % len(labels)] for number, label in answers.items()) / count


def backlog(topics, corpus, count, job="plain", registry=None):
    topic = f"backlog.{job}.{corpus.replace('_', '-')}.{count}"
    if topic not in topics.names():
        fill(topics, topic, values(job, corpus, registry), JOBS[job].headers, count)
    return topic


def measure(name, corpus, count, topics, prefix, folder, launcher, job="plain", registry=None):
    topic = backlog(topics, corpus, count, job, registry)
    with running(name, corpus, topics, topic, prefix, folder, launcher, job, registry) as process:
        samples = drain(process, topics, f"{prefix}.results", count)
        accuracy = checked_accuracy(topics, f"{prefix}.results", job, corpus, count)
    first, last = (next(sample for sample in samples if sample[0] >= edge * count) for edge in TIMED)
    if first is last:
        sys.exit(f"{name} drained {count:,} messages too quickly to be timed; raise --scale")
    done, seconds, cpu, _ = (after - before for before, after in zip(first, last, strict=True))
    return Run(cpu / done * 1e6, done / seconds, max(sample[3] for sample in samples), accuracy, count)


def report(title, medians):
    ours = medians.get("streamclf")
    print(f"\n| {title} | CPU µs a message | Ratio | Messages a second | Accuracy | Peak MB | Backlog |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, run in medians.items():
        ratio = f"{run.microseconds / ours.microseconds:.2f}×" if ours else "-"
        accuracy = "-" if name == "floor" else f"{run.accuracy:.1%}"
        print(
            f"| {CONTENDERS[name].title} | {run.microseconds:,.1f} | {ratio} | {run.rate:,.0f} | {accuracy} "
            f"| {run.megabytes:.0f} | {run.backlog:,.0f} |"
        )
    rivals = [run for name, run in medians.items() if CONTENDERS[name].framework]
    if ours and rivals:
        cpu = min(run.microseconds for run in rivals) / ours.microseconds
        rate = ours.rate / max(run.rate for run in rivals)
        print(f"\nstreamclf is {cpu:.2f} times the best framework by CPU time, and {rate:.2f} times by rate.")


def plot(path, tables):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 3.2), layout="constrained")
    panels = figure.subplots(1, len(tables), sharey=True, squeeze=False)[0]
    for panel, (corpus, medians) in zip(panels, tables.items(), strict=True):
        rates = {name: 1e6 / run.microseconds for name, run in reversed(medians.items()) if name != "floor"}
        colours = ["#c8402f" if name == "streamclf" else "#9aa3ad" for name in rates]
        bars = panel.barh([CONTENDERS[name].title for name in rates], list(rates.values()), color=colours)
        panel.bar_label(bars, fmt="{:,.0f}", padding=3)
        panel.set_title(f"{corpus}: messages a CPU second", loc="left")
        panel.set_xticks([])
        panel.margins(x=0.15)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=120)


def own_core():
    """Move this process, and so the broker, off one core; return a command that runs another on it."""
    cores = os.sched_getaffinity(0) if sys.platform == "linux" else set()
    if len(cores) < 2:
        return []
    os.sched_setaffinity(0, cores - {max(cores)})
    return ["taskset", "--cpu-list", str(max(cores))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--job", choices=JOBS, default="plain")
    parser.add_argument("--corpus", nargs="+", choices=BACKLOGS, default=list(BACKLOGS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every backlog")
    parser.add_argument("--all-cores", action="store_true", help="do not hold a contender to one core")
    parser.add_argument(
        "--under", default="", help="a command to run each contender under, such as a profiler"
    )
    parser.add_argument("--plot", type=Path, help="draw the result into this PNG or SVG file")
    args = parser.parse_args()
    launcher = ([] if args.all_cores else own_core()) + args.under.split()

    tables, prefixes = {}, (f"run{number}" for number in itertools.count())
    with tempfile.TemporaryDirectory() as folder, Kafka(folder) as kafka, StandInRegistry() as registry:
        topics = Topics(kafka.address)
        for corpus in args.corpus:
            runs = {name: [] for name in args.contenders}
            # Taking turns spreads the machine's moods over all of them.
            for _, name in itertools.product(range(args.repeats), runs):
                count = round(BACKLOGS[corpus] * CONTENDERS[name].share * JOBS[args.job].share * args.scale)
                run = measure(
                    name, corpus, count, topics, next(prefixes), Path(folder), launcher, args.job, registry
                )
                print(f"{corpus}, {name}: {run.microseconds:.2f} µs, {run.rate:,.0f}/s", file=sys.stderr)
                runs[name].append(run)
            tables[corpus] = {
                name: Run(*map(statistics.median, zip(*each, strict=True))) for name, each in runs.items()
            }
            report(f"{corpus}, {JOBS[args.job].title}", tables[corpus])
    if args.plot:
        plot(args.plot, tables)


if __name__ == "__main__":
    main()
