import csv
import json
import subprocess
import sys

import pytest

from streamclf.corpus import write_corpus
from tests.support.news import news

WRONG = ("=足球联赛冠军,球队教练", "财经")


def run(*arguments):
    return subprocess.run([sys.executable, "-m", "streamclf", *arguments], capture_output=True, text=True)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write_corpus([*news(50), WRONG], tmp_path / "corpus.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_audit_shows_the_suspects_and_writes_them_for_excel(folder):
    assert WRONG[0] in run("audit", "corpus.csv").stdout
    for name in ("suspects.csv", "suspects.jsonl") * 2:
        assert run("audit", "corpus.csv", "-o", name).returncode == 0
    [row] = csv.DictReader((folder / "suspects.csv").read_text("utf-8-sig").splitlines())
    assert (row["index"], row["text"], row["label"], row["suggested"]) == (
        "150",
        f"'{WRONG[0]}",
        "财经",
        "体育",
    )
    assert json.loads((folder / "suspects.jsonl").read_text("utf-8"))["text"] == WRONG[0]


def test_audit_never_replaces_a_corpus(folder):
    before = (folder / "corpus.csv").read_bytes()
    done = run("audit", "corpus.csv", "-o", "corpus.csv")
    assert done.returncode == 1 and "is there already" in done.stderr
    assert (folder / "corpus.csv").read_bytes() == before


def test_audit_reads_the_training_set_when_no_corpus_is_named(folder, topology):
    topology.start("trainer")
    topology.until(lambda: topology.client.status().trainers, "the trainer's first heartbeat")
    topology.run("teach", str(folder / "corpus.csv"))
    [suspect] = json.loads(topology.run("audit", "--json").stdout)
    assert (suspect["text"], suspect["suggested"]) == (WRONG[0], "体育")
