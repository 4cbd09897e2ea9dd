import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from streamclf import train
from streamclf.cli import plots
from streamclf.errors import CorpusError, TrainingError
from streamclf.learning import comparison
from streamclf.learning.evaluation import evaluate, score
from streamclf.learning.recipes.loader import load_recipe, recipe_names
from streamclf.text.features import text_hashes
from tests.support.needs import program
from tests.support.recipes import muddled_news

MARKUP = '</title><img src=x onerror="document.title=1">&amp;'


def write(path, texts, labels):
    rows = (
        {"text": text, "label": label.replace("体育", MARKUP)}
        for text, label in zip(texts, labels, strict=True)
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def run(folder, *arguments):
    command = [sys.executable, "-m", "streamclf", "compare", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_each_label_gives_its_share_and_repeats_stay_together():
    texts = [f"a{i}" for i in range(100)] + [f"b{i % 10}" for i in range(30)] + ["c", "d1", "d2"]
    labels = [text[0] for text in texts]
    held = comparison.hold_out(text_hashes(texts), labels, 0.2, seed=0)
    assert Counter(np.array(labels)[held]) == {"a": 20, "b": 6, "d": 1}
    assert not set(np.array(texts)[held]) & set(np.array(texts)[~held])
    assert list(held) == list(comparison.hold_out(text_hashes(texts), labels, 0.2, seed=0))
    assert list(held) != list(comparison.hold_out(text_hashes(texts), labels, 0.2, seed=1))


def test_precision_when_answering_and_calibration_error():
    right, confidence = np.array([False, *[True] * 8, False, *[True] * 10]), np.linspace(0, 1, 20)
    precision = comparison.precision_when_answering(right, confidence)
    assert (precision[50], precision[95], precision[100]) == (1, 18 / 19, 18 / 20)
    # Two at 0.95 with one right, two at 0.55 with one right.
    gap = comparison.calibration_error(np.array([1, 0, 1, 0], bool), np.array([0.95, 0.95, 0.55, 0.55]))
    assert gap == pytest.approx((0.9 + 0.1) / 4)


def test_figures_are_the_models_own_and_never_from_its_memory():
    texts, labels = muddled_news(300)
    examples = list(zip(texts, labels, strict=True))
    result = comparison.compare(iter(examples), [load_recipe("concentration")], iter(examples))
    model = train(texts, labels, "concentration")
    [outcome], expected = result.recipes, evaluate(model, texts, labels)
    assert (outcome.accuracy, outcome.macro_f1) == (expected.accuracy, expected.macro.f1)
    assert outcome.accuracy < 1 and (result.repeated, outcome.model_bytes) == (300, len(model.to_bytes()))


def test_a_recipe_that_cannot_learn_is_named_and_the_others_go_on():
    examples = [(text, label) for text, label in zip("球赛队股市银", "aaabbb", strict=True)]
    recipes = [load_recipe("thuctc"), load_recipe("default")]
    result = comparison.compare(examples, recipes)
    assert ([each.recipe for each in result.recipes], list(result.failures)) == (["default"], ["thuctc"])
    with pytest.raises(CorpusError, match="nothing to test on"):
        comparison.compare(examples[2:4], recipes)
    with pytest.raises(TrainingError, match="two recipes are called"):
        comparison.compare(examples, recipes * 2)


def test_the_command_gives_json_and_a_report_that_stands_alone(tmp_path):
    write(tmp_path / "news.jsonl", *muddled_news(500))
    done = run(tmp_path, "news.jsonl", "--json", "--html", "report.html")
    result = json.loads(done.stdout)
    assert [each["recipe"] for each in result["recipes"]] == recipe_names()
    assert result["train_examples"] + result["test_examples"] == 500
    assert result["test_examples"] == pytest.approx(100, abs=3)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert len(requests) == 1 and page.title() == "Recipes compared on news.jsonl"
        assert page.locator("img, script").count() == 0
        for each in result["recipes"]:
            row = page.locator("#figures tr", has_text=each["recipe"]).locator("td").all_inner_texts()
            assert row[:3] == [f"{each[name]:.1%}" for name in ("accuracy", "macro_f1", "precision_at_95")]
        assert [page.locator(part).count() for part in ("circle", "polyline", ".matrix")] == [7, 7, 7]
        matrix = page.locator(".matrix").first
        assert MARKUP in matrix.locator("title").all_text_contents()
        assert sum(map(int, matrix.locator("g text").all_text_contents())) == result["test_examples"]


def test_the_command_takes_a_test_corpus_and_own_recipes_and_spares_other_files(tmp_path):
    write(tmp_path / "train.jsonl", *muddled_news(300))
    write(tmp_path / "test.jsonl", *muddled_news(50, seed=1))
    (tmp_path / "mine.toml").write_text('learner = "centroid"')
    done = run(tmp_path, "train.jsonl", "--test", "test.jsonl", "--recipe", "mine.toml", "--recipe", "thuctc")
    assert "300 examples and tested on 50" in done.stdout and "may be chance" in done.stderr
    assert sorted(line.split()[0] for line in done.stdout.splitlines()[3:]) == ["mine", "thuctc"]
    refused = run(tmp_path, "train.jsonl", "--html", "train.jsonl")
    assert refused.returncode == 1 and "is not a report" in refused.stderr


def test_a_matrix_of_many_labels_shows_the_most_mistaken():
    labels = [f"label-{i:04}" for i in range(1000)]
    matrix = plots.confusion_matrix(score([*labels, "label-0999"], [*labels, "label-0500"]))
    assert "label-0999 → (other labels): 1 of 2" in matrix and "label-0500" not in matrix
