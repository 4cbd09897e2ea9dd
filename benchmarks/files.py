"""Reading each corpus format, and `streamclf classify` on small and large inputs: time and peak memory."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import openpyxl

import streamclf
from benchmarks.corpora import load
from streamclf.corpus import write_corpus
from tests.support import samples

# A process's peak memory starts from its parent's, so a small process stands between.
MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)


def save(rows, path):
    flat = ((" ".join(text.split()), label) for text, label in rows)
    if path.suffix == ".json":
        path.write_text(json.dumps([{"text": t, "label": label} for t, label in rows], ensure_ascii=False))
    elif path.suffix == ".tsv":
        path.write_text("".join(f"{text}\t{label}\n" for text, label in flat))
    elif path.suffix == ".fasttext":
        path.write_text("".join(f"__label__{label} {text}\n" for text, label in flat))
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in [("text", "label"), *flat]:
            sheet.append([openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub("", cell) for cell in row])
        book.save(path)
    elif path.suffix in (".txt", ".docx"):
        for number, (text, label) in enumerate(flat):
            (path / label).mkdir(parents=True, exist_ok=True)
            content = (
                text.encode()
                if path.suffix == ".txt"
                else samples.docx("".join(filter(str.isprintable, text)))
            )
            (path / label / f"{number}{path.suffix}").write_bytes(content)
    else:
        write_corpus(rows, path)
    return path


def reading(folder, corpora):
    print("| Format |", " | ".join(f"{len(rows):,} {name}, µs a row" for name, rows in corpora.items()), "|")
    print("|---|--:|--:|")
    for form in ("jsonl", "jsonl.gz", "json", "csv", "tsv", "fasttext", "xlsx", "txt"):
        cells = []
        for name, rows in corpora.items():
            path, best = save(rows, folder / f"{name}.{form}"), float("inf")
            for _ in range(3):
                start = time.perf_counter()
                texts, _ = streamclf.read_corpus(path)
                best = min(best, time.perf_counter() - start)
            assert len(texts) == len(rows)
            cells.append(f"{best / len(rows) * 1e6:.1f}")
        print(f"| {'folders of .txt' if form == 'txt' else form} |", " | ".join(cells), "|")


def classifying(folder, corpora):
    model = folder / "model"
    streamclf.train(*load("thucnews_titles", "train")).save(model)
    titles, articles = corpora.values()
    (folder / "one.pdf").write_bytes(samples.pdf(titles[0][0]))
    jobs = [("one PDF", 1, lambda: folder / "one.pdf", ())]
    for label, rows, name, flags in (
        ("headlines, JSON Lines", titles * 10, "a.jsonl", ()),
        ("headlines, CSV to CSV", titles * 5, "a.csv", ("--csv",)),
        ("headlines, JSON array", titles * 5, "a.json", ()),
        ("articles, JSON Lines", articles * 2, "b.jsonl", ()),
        ("articles, DOCX files", articles[:500], "b.docx", ()),
    ):
        for some in (rows, rows * 10):
            jobs.append((label, len(some), lambda some=some, name=name: save(some, folder / name), flags))
    print("\n| `classify` on | Documents | Seconds | Peak MB |\n|---|--:|--:|--:|")
    for label, count, make, flags in jobs:
        command = [
            sys.executable,
            "-c",
            MEASURE,
            sys.executable,
            "-m",
            "streamclf",
            "classify",
            model,
            make(),
            *flags,
        ]
        seconds, peak = map(float, subprocess.check_output(command).split())
        print(f"| {label} | {count:,} | {seconds:.1f} | {peak:.0f} |")


def main():
    corpora = {
        "headlines": list(zip(*load("thucnews_titles", "test"), strict=True)),
        "articles": list(zip(*load("zh10", "train"), strict=True)),
    }
    with tempfile.TemporaryDirectory() as folder:
        reading(Path(folder), corpora)
        classifying(Path(folder), corpora)


if __name__ == "__main__":
    main()
