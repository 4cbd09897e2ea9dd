import gzip
import json
import subprocess
import sys

import pytest

from streamclf import Model, train
from tests.support.news import news, news_model
from tests.support.subjects import written


def lines(examples):
    return "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in examples).encode()


@pytest.fixture
def run(tmp_path):
    (tmp_path / "train.jsonl.gz").write_bytes(gzip.compress(lines(news(30))))

    def run(*arguments):
        command = [sys.executable, "-m", "streamclf", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_train_writes_the_library_s_model(run, tmp_path):
    summary = json.loads(run("train", "train.jsonl.gz", "-o", "news.model", "--json").stdout)
    assert summary["version"] == Model.load(tmp_path / "news.model").version == news_model().version
    assert (summary["examples"], summary["held_out_examples"]) == (90, 90)
    assert 0.9 < summary["held_out_accuracy"] <= 1
    assert "90 examples with 3 labels" in run("train", "train.jsonl.gz", "-o", "news.model").stdout


def test_evaluate_reports_scores_confusions_and_what_flatters_them(run, tmp_path):
    news_model().save(tmp_path / "news.model")
    (tmp_path / "test.jsonl").write_bytes(lines([*news(1), ("足球联赛", "电竞")]))
    result = json.loads(run("evaluate", "news.model", "test.jsonl", "--json").stdout)
    assert (result["accuracy"], result["classes"]["体育"]["precision"]) == (0.75, 0.5)
    assert result["confusions"] == [{"true": "电竞", "predicted": "体育", "count": 1}]
    done = run("evaluate", "news.model", "test.jsonl")
    assert "Accuracy 75.00% on 4 examples" in done.stdout
    assert result["unflagged"]["体育"] == {"answers": 2, "precision": 0.5}
    assert result["unflagged"]["电竞"] == {"answers": 0, "precision": None}
    [sport] = (line.split() for line in done.stdout.splitlines() if line.startswith("体育"))
    assert sport[-2:] == ["2", "50.0%"] and "75.00% of those are right" in done.stdout
    assert (
        "3 of these texts were training examples" in done.stderr
        and "never taught these labels: 电竞" in done.stderr
    )


def test_train_and_evaluate_name_a_weak_label(run, tmp_path):
    (tmp_path / "uneven.jsonl").write_bytes(lines(zip(*written((990, 10)), strict=True)))
    (tmp_path / "test.jsonl").write_bytes(lines(zip(*written((990, 30), seed=1), strict=True)))
    assert "need more examples: s1 (recall" in run("train", "uneven.jsonl", "-o", "m").stdout
    done = run("evaluate", "m", "test.jsonl", "--json")
    assert "weak labels: s1 (recall" in done.stderr and json.loads(done.stdout)["weak_labels"] == ["s1"]


def test_train_learns_from_a_pool_however_it_is_stored(run, tmp_path):
    examples, (pool, _) = written(100), written(1000, seed=1)
    (tmp_path / "few.jsonl").write_bytes(lines(zip(*examples, strict=True)))
    (tmp_path / "pool.txt").write_text("\r\n\r\n".join(pool), "utf-8-sig")
    (tmp_path / "pool.csv").write_text("id,text\n0,\n" + "".join(f"1,{text}\n" for text in pool), "utf-8")
    expected = train(*examples, unlabelled=pool)
    for name in ("pool.txt", "pool.csv"):
        done = run("train", "few.jsonl", "-o", "m", "--unlabelled", name)
        assert expected.version in done.stdout and f"from {expected.guessed} unlabelled texts" in done.stdout
    assert "left out 1 unlabelled text;" in done.stderr


def test_train_starts_from_a_table_of_labels_and_a_folder_of_documents(run, tmp_path):
    (tmp_path / "labels.csv").write_text(
        "label,keywords\n体育,足球|球队\n财经,股市|银行\n科技,芯片|软件", "utf-8"
    )
    (tmp_path / "pool").mkdir()
    for number, (text, _) in enumerate(news(60)):
        (tmp_path / "pool" / f"{number}.txt").write_text(text, "utf-8")
    done = run("train", "-o", "m", "--labels", "labels.csv", "--unlabelled", "pool")
    assert "3 labels had no example" in done.stdout
    out = Model.load(tmp_path / "m").classify(["奥运金牌决赛", "央行债券利率", "卫星网络数据"])
    assert out.labels == ["体育", "财经", "科技"] and out.review.all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("train", "train.jsonl.gz", "-o", "train.jsonl.gz"), "is not a model"),
        (("train", "train.jsonl.gz", "-o", "absent/news.model"), "missing or cannot be written"),
        (("train", "train.jsonl.gz", "-o", "."), "is a folder"),
        (("train", "train.jsonl.gz", "-o", "m", "--precision", "95"), "such as 0.95"),
        (("train", "absent.jsonl", "-o", "m"), "no such file"),
        (("train", "-o", "m"), "name a corpus"),
        (("train", "train.jsonl.gz", "-o", "m", "--unlabelled", "absent.txt"), "no such file"),
        (("evaluate", "train.jsonl.gz", "train.jsonl.gz"), "not a streamclf model"),
    ],
)
def test_a_mistake_gets_one_line_and_harms_nothing(run, tmp_path, arguments, cause):
    done = run(*arguments)
    assert done.returncode == 1 and cause in done.stderr and done.stderr.count("\n") == 1
    assert [gzip.decompress(path.read_bytes()) for path in tmp_path.iterdir()] == [lines(news(30))]
