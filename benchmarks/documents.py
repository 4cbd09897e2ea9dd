"""Text extraction beside Apache Tika on the public documents: right answers and CPU time. Linux only."""

import base64
import re
import subprocess
import sys
import time
import timeit
from collections import defaultdict
from pathlib import Path
from statistics import median

import psutil

from streamclf import ExtractionError
from streamclf.documents import Extractor, Limits
from streamclf.documents.kinds import recognise
from tests.support import expected

TIKA = Path(__file__).with_name("tika")
JARS = TIKA.parents[1] / ".cache" / "tika"
WARM_ROUNDS, ROUNDS = 100, 15
FORMATS = {"doc": "DOC, WPS", "archive": "DOCX", "xml": "Word XML", "utf8": "TXT"}
OFFICE = {".eml": "Email", "": "Email", ".pptx": "PPTX", ".xlsx": "XLSX"}  # Tika reads no OFD
extract = Extractor(Limits(ocr=False)).extract


def cpu_nanoseconds(pid):
    """Ours and that process's. Linux numbers a process's CPU clock so."""
    return time.process_time_ns() + time.clock_gettime_ns(~pid << 3 | 2)


def ours(cases, files):
    def outcome(data):
        try:
            return {"text": extract(data)}
        except ExtractionError as error:
            return {"reason": error.reason}

    right = [not expected.faults(case, **outcome(data)) for case, data in zip(cases, files, strict=True)]
    (child,) = psutil.Process().children()
    times = [[] for _ in files]
    mark = cpu_nanoseconds(child.pid)
    for _ in range(ROUNDS):
        for spent, data in zip(times, files, strict=True):
            outcome(data)
            before, mark = mark, cpu_nanoseconds(child.pid)
            spent.append(mark - before)
    return list(zip(right, map(median, times), strict=True))


def tika(cases):
    if not JARS.exists():
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
        partial = JARS.with_suffix(".partial")
        fetch = ["mvn", "-B", "-q", "-f", TIKA / "pom.xml", f"-DoutputDirectory={partial}", goal]
        subprocess.run(fetch, check=True, stdout=sys.stderr)
        partial.rename(JARS)
    paths = [case["path"] for case in cases]
    command = ["java", "-cp", f"{JARS}/*", TIKA / "Timed.java", str(WARM_ROUNDS), str(ROUNDS), *paths]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lines = [line.split(" ") for line in output.splitlines() if line.startswith("timed ")]
    results = []
    for case, (_, nanoseconds, encoded) in zip(cases, lines, strict=True):
        text = base64.b64decode(encoded).decode()
        # Tika has other names for its refusals, so any error or empty text counts as the right one.
        wrong = text.strip() if "refuse" in case else expected.faults(case, text)
        results.append((not wrong, int(nanoseconds)))
    return results, int(re.search(r"^process (\d+)", output, re.MULTILINE)[1])


def format_of(case, data):
    if case["path"].parent == expected.OFFICE_FOLDER:
        return OFFICE[case["path"].suffix]
    kind = "odt" if case["file"].endswith(".odt") else recognise(data)
    return "DOCX" if case["file"].endswith(".docx") else FORMATS.get(kind, kind.upper())


def main():
    cases = [
        case | {"path": folder / case["file"]}
        for folder in (expected.FOLDER, expected.OFFICE_FOLDER)
        for case in expected.cases(folder, with_ocr=False)
        if folder == expected.FOLDER or Path(case["file"]).suffix in OFFICE
    ] or sys.exit(f"this benchmark needs the public documents in {expected.FOLDER}")
    files = [case["path"].read_bytes() for case in cases]
    groups = defaultdict(list)
    theirs, whole_jvm = tika(cases)
    rows = [(*a, *b) for a, b in zip(ours(cases, files), theirs, strict=True)]
    for case, data, row in zip(cases, files, rows, strict=True):
        groups[format_of(case, data)].append(row)
    print("| Format | Files | Right | Tika right | CPU ms | Tika CPU ms | Share of Tika's |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, group in [*groups.items(), ("All", rows)]:
        right, spent, tika_right, tika_spent = map(sum, zip(*group, strict=True))
        times = f"{spent / 1e6:.1f} | {tika_spent / 1e6:.1f} | {spent / tika_spent:.2f}"
        print(f"| {name} | {len(group)} | {right} | {tika_right} | {times} |")
    print(
        "\nTika missed:", ", ".join(case["file"] for case, row in zip(cases, rows, strict=True) if not row[2])
    )
    share = sum(row[1] for row in rows) / whole_jvm
    print(f"The whole JVM, with its collector and compiler: {whole_jvm / 1e6:.1f} ms; share {share:.2f}")
    for repeats in (1, 50):
        data = ("今年以来，全市各级部门认真落实防汛责任。" * repeats).encode()
        seconds = min(timeit.repeat(lambda data=data: extract(data), number=20_000, repeat=5)) / 20_000
        print(f"Plain UTF-8 text of {len(data):,} bytes: {seconds * 1e6:.1f} microseconds")


if __name__ == "__main__":
    main()
