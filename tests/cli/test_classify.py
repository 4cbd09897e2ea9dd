import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

import streamclf
from streamclf.corpus import write_corpus
from streamclf.errors import CorpusError
from streamclf.model.results import read_result
from tests.support import samples

SPORT, MONEY = "球队赢得比赛", "股市银行上涨"
TAUGHT = {"球队比赛进球": "体育", "比赛球队获胜": "体育", "股市银行利率": "=财经", "银行股市下跌": "=财经"}


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "news.model"
    streamclf.train(list(TAUGHT), list(TAUGHT.values())).save(path)
    return [sys.executable, "-m", "streamclf", "classify", str(path)]


@pytest.fixture
def classify(command, tmp_path):
    def classify(*arguments, piped=b""):
        return subprocess.run([*command, *arguments], input=piped, capture_output=True, cwd=tmp_path)

    return classify


def rows_of(output):
    return [json.loads(line) for line in output.splitlines()]


def test_a_refused_file_is_a_row_among_the_results(classify, tmp_path):
    (tmp_path / "a.docx").write_bytes(samples.docx(SPORT))
    (tmp_path / "b.pdf").write_bytes(samples.pdf(SPORT)[:500])
    (tmp_path / "c.jsonl").write_text('{"id": "d1", "text": "银行股市下跌", "meta": {"k": 1}}\n"ཀཀཀ"')
    done = classify(".", "--explain")
    word, cut, taught, unknown = rows_of(done.stdout)
    assert read_result(json.dumps(word).encode()).label == "体育"
    assert word["scores"]["体育"] == word["confidence"]
    span = word["explanation"][0]
    assert SPORT[span["start"] : span["end"]] == span["text"]
    assert (cut["id"], cut["reason"]) == ("b.pdf", "corrupt")
    assert (taught["id"], taught["by"], taught["meta"], taught["source"]) == (
        "d1",
        "human",
        {"k": 1},
        "c.jsonl:1",
    )
    assert (unknown["label"], unknown["review"], unknown["scores"]) == (None, True, {})
    assert done.returncode == 1
    assert b"1 of 4 documents" in done.stderr


@pytest.mark.parametrize(
    ("piped", "labels"),
    [
        (f"{SPORT}, 1\n\n{MONEY}, 2\n".encode("gbk"), ["体育", "=财经"]),
        (json.dumps({"text": MONEY}).encode(), ["=财经"]),
        (samples.pdf(f"{SPORT}\n{SPORT}"), ["体育"]),
        (f"id,text\n1,{MONEY}\n".encode(), ["=财经"]),
        (f"{SPORT}\n{MONEY}\0\n".encode(), ["体育", "=财经"]),
        (b"", []),
    ],
    ids=["lines", "json", "file", "table", "nul", "nothing"],
)
def test_standard_input(classify, piped, labels):
    done = classify("-", piped=piped)
    assert ([row["label"] for row in rows_of(done.stdout)], done.returncode) == (labels, 0)


@pytest.mark.parametrize("spell", [str, lambda text: json.dumps({"text": text})], ids=["lines", "json"])
def test_a_pipe_is_answered_as_it_goes(command, spell):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for text, label in ((SPORT, "体育"), (MONEY, "=财经")):
            process.stdin.write(f"{spell(text)}\n".encode())
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["label"] == label


def test_csv_is_safe_for_excel(classify, tmp_path):
    (tmp_path / "in.csv").write_text(f"id,text\n=1+1,@{MONEY}\n-2,\n")
    classify("in.csv", "-o", "out.csv", "--include-text", "--explain")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    good, empty = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (good["id"], good["label"], good["text"]) == ("'=1+1", "'=财经", f"'@{MONEY}")
    assert (empty["id"], empty["label"], empty["reason"], empty["text"]) == ("-2", "", "no_text", "")


def test_the_output_is_never_an_input(classify, command, tmp_path):
    (tmp_path / "a.csv").write_text(f"text\n{SPORT}\n")
    assert b"also an input" in classify("a.csv", "-o", "./a.csv").stderr
    assert b"also an input" in classify(".", "-o", "a.csv").stderr
    with (tmp_path / "a.csv").open() as piped:
        done = subprocess.run([*command, "-", "-o", tmp_path / "a.csv"], stdin=piped, capture_output=True)
    assert (done.returncode, b"also an input" in done.stderr) == (1, True)
    assert b"nothing to write" in classify("-", "-o", "a.csv", piped=b"").stderr
    assert (tmp_path / "a.csv").read_text() == f"text\n{SPORT}\n"
    assert classify(".", "-o", "out.jsonl").returncode == 0
    assert [row["id"] for row in rows_of((tmp_path / "out.jsonl").read_text())] == ["a.csv:2"]


def test_a_model_is_never_overwritten(classify, command, tmp_path):
    model = Path(command[-1]).read_bytes()
    (tmp_path / "other").write_bytes(model)
    assert b"is a model" in classify("-", "-o", "other", piped=SPORT.encode()).stderr
    with pytest.raises(CorpusError, match="is a model"):
        write_corpus([(SPORT, "体育")], tmp_path / "other")
    assert (tmp_path / "other").read_bytes() == model


def table_of(output):
    return list(csv.DictReader(output.decode("utf-8-sig").splitlines()))


def test_rules_answer_first_and_say_which(classify, tmp_path):
    (tmp_path / "rules.csv").write_text("label,contains\n法务,起诉|律师函")
    piped = f"{SPORT}\n{SPORT}律師函\n".encode()
    plain, ruled = rows_of(classify("--rules", "rules.csv", piped=piped).stdout)
    assert (plain["by"], "rule" in plain) == ("model", False)
    assert (ruled["label"], ruled["by"], ruled["rule"]) == ("法务", "rule", {"number": 1, "phrase": "律师函"})
    rows = table_of(classify("--rules", "rules.csv", "--csv", piped=piped).stdout)
    assert [(row["rule"], row["rule_phrase"]) for row in rows] == [("", ""), ("1", "律师函")]
    assert b"also an input" in classify("--rules", "rules.csv", "-o", "rules.csv", piped=piped).stderr


@pytest.mark.parametrize(
    ("rows", "notes"),
    [
        ("体肓,球队", ["the model lacks: 体肓"]),
        ("体育,球队、比赛", ["put | between phrases"]),
        ("体育,球队|你好，世界", []),
    ],
)
def test_a_likely_slip_in_the_rules_is_pointed_out(classify, tmp_path, rows, notes):
    (tmp_path / "rules.csv").write_text(f"label,contains\n{rows}")
    said = classify("--rules", "rules.csv", piped=SPORT.encode()).stderr.decode().splitlines()
    assert all(line.endswith(words) for line, words in zip(said, notes, strict=True))


def test_kept_numbers_stay_as_they_were_written(classify, tmp_path):
    numbers = ["-12.50", "0.1234567890123456789012", "1e400", "[1.10]"]
    fields = ",".join(f'"n{place}":{number}' for place, number in enumerate(numbers))
    record = f'{{"id":7.0,"text":"{SPORT}",{fields}'
    (tmp_path / "a.jsonl").write_text(f'{record}}}\n{record},"gap":NaN}}')
    (tmp_path / "b.json").write_text(f"[{record}}}]".replace("7.0", "8.0"))
    arguments = ["a.jsonl", "b.json", "--keep-columns"]
    assert classify(*arguments).stdout.decode().count(fields) == 3
    rows = table_of(classify(*arguments, "--csv").stdout)
    assert [[row["id"], *list(row.values())[1:5]] for row in rows] == [[name, *numbers] for name in "778"]


def test_the_columns_of_several_tables_are_kept(classify, tmp_path):
    (tmp_path / "a.csv").write_text(
        f"id,text,Label,input_label,amount,=note,=note\n1.0,{SPORT},mine,x,-10.00,=1+1,b\n2,,lost,,007,,\n"
    )
    record = {"id": "j", "text": MONEY, "amount": 2**70, "user": {"vip": True}, "meta": {"k": 1}}
    (tmp_path / "b.jsonl").write_text(json.dumps(record))
    (tmp_path / "c.txt").write_text(SPORT)
    arguments = ["a.csv", "b.jsonl", "c.txt", "--keep-columns"]

    first, refused, nested, file = rows_of(classify(*arguments).stdout)
    own = {"text": SPORT, "Label": "mine", "input_label": "x", "amount": "-10.00"}
    assert first["columns"] == own | {"=note": "=1+1", "=note (7)": "b"}
    assert (first["id"], first["label"], first["meta"]) == ("1", "体育", {})
    assert (refused["reason"], refused["columns"]["Label"], file["columns"]) == ("no_text", "lost", {})
    assert nested["columns"] == {"text": MONEY, "amount": 2**70, "user": {"vip": True}}
    assert nested["meta"] == {"k": 1}

    rows = table_of(classify(*arguments, "--csv").stdout)
    titles = [
        "text",
        "input_input_Label",
        "input_label",
        "amount",
        "'=note",
        "'=note (7)",
        "user",
        "id",
        "label",
    ]
    assert list(rows[0])[:9] == titles
    assert [list(row.values())[:9] for row in rows] == [
        [SPORT, "mine", "x", "-10.00", "'=1+1", "b", "", "1", "体育"],
        ["", "lost", "", "007", "", "", "", "2", ""],
        [MONEY, "", "", str(2**70), "", "", '{"vip":true}', "j", "'=财经"],
        ["", "", "", "", "", "", "", "c.txt", "体育"],
    ]
