"""The public PDFs through a worker on Apache Kafka, beside bare PDFium in this process."""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import pypdfium2

import streamclf
from benchmarks.corpora import load
from streamclf.documents.formats import pdf_fonts
from tests.support import expected
from tests.support.kafka import Kafka
from tests.support.topology import Topology

COPIES, RUNS = 40, 5


def bare(files):
    start, cpu = time.perf_counter(), time.process_time()
    for data in files:
        with suppress(pypdfium2.PdfiumError), pypdfium2.PdfDocument(data) as document:
            for page in document:
                page.get_textpage().get_text_range()
                page.close()
    return time.process_time() - cpu, time.perf_counter() - start


def through(topology, worker, files):
    def answered():
        return sum(topology.topics.count(f"{topology.prefix}.{name}") for name in ("results", "dead-letters"))

    # The backlog is laid down while the worker stands still, so that producing it is not timed.
    goal = answered() + len(files)
    worker.freeze()
    topology.produce("documents", *files)
    start, cpu = time.perf_counter(), worker.cpu_seconds()
    worker.thaw()
    while answered() < goal:
        time.sleep(0.05)
    return worker.cpu_seconds() - cpu, time.perf_counter() - start


def main():
    paths = sorted(expected.FOLDER.glob("*.pdf")) or sys.exit(f"this benchmark needs {expected.FOLDER}")
    # With OCR installed, a scan would take far longer than all the rest.
    files = [path.read_bytes() for path in paths if path.name not in expected.SCANS] * COPIES
    pdf_fonts.install()  # the bare parser is spared the system's fonts too
    with (
        tempfile.TemporaryDirectory() as folder,
        Kafka(Path(folder)) as kafka,
        Topology(kafka.address, Path(folder)) as topology,
    ):
        topology.client.models.publish(streamclf.train(*load("zh10", "train")))
        worker = topology.start("worker")
        topology.produce("documents", *files)
        topology.until(
            lambda: topology.topics.count(f"{topology.prefix}.results") > len(files) * 0.8, "warming up"
        )
        time.sleep(2)
        runs = [(*bare(files), *through(topology, worker, files)) for _ in range(RUNS)]
        topology.services.clear()  # or their logs are printed
    bare_cpu, bare_wall, cpu, wall = (
        median(column) / len(files) * 1000 for column in zip(*runs, strict=True)
    )
    print("| Milliseconds a PDF | Bare PDFium | Worker and its parser | Ratio |\n|---|--:|--:|--:|")
    print(f"| CPU | {bare_cpu:.2f} | {cpu:.2f} | {cpu / bare_cpu:.2f} |")
    print(f"| Wall clock | {bare_wall:.2f} | {wall:.2f} | {wall / bare_wall:.2f} |")


if __name__ == "__main__":
    main()
