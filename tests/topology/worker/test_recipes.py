"""The last part of the recipes' contract: served by a worker, and retrained by a trainer."""

import pytest

import streamclf
from streamclf.learning.recipes.loader import recipe_names
from tests.support.news import news
from tests.support.recipes import muddled_news


def test_one_running_worker_swaps_through_every_recipe_and_answers_as_the_library_does(topology):
    worker = topology.start("worker")
    taught, labels = muddled_news(200)
    texts = [*muddled_news(20, seed=1)[0], taught[0], "zzzz"]
    for number, recipe in enumerate([*recipe_names()[1:], "default"], 1):
        model = streamclf.train(taught, labels, recipe)
        topology.client.models.publish(model)
        topology.serving(where=lambda live, model=model: live.version == model.version)
        topology.produce(
            "documents", *({"id": f"{recipe}/{i}", "text": text} for i, text in enumerate(texts))
        )
        results = {result["id"]: result for result in topology.results(number * len(texts))}
        served, expected = [results[f"{recipe}/{i}"] for i in range(len(texts))], model.classify(texts)
        assert {result["model"] for result in served} == {model.version}
        assert [result["label"] for result in served] == expected.labels
        assert [result["review"] for result in served] == list(expected.review)
        assert [result["by"] == "human" for result in served] == list(expected.human)
        assert [result["confidence"] for result in served] == pytest.approx(expected.confidence, abs=1e-3)
    assert worker.popen.poll() is None


def test_a_trainer_uses_a_users_recipe_and_workers_need_none_of_its_files(topology, tmp_path):
    (tmp_path / "words.txt").write_text("云原生\n")
    recipe = tmp_path / "ours.toml"
    recipe.write_text('base = "vsm-knn"\ntokenizer.dictionary = "words.txt"\n')
    topology.client.teach([*news(30), ("云原生", "科技")])
    topology.start("trainer", recipe=recipe)
    topology.until(lambda: topology.client.status().model, "the first model")
    (tmp_path / "words.txt").unlink()
    topology.start("worker")
    assert topology.serving().recipe == "ours"
    topology.produce("documents", {"text": "什么是云原生"}, {"text": "什么是原生"})
    assert {result["label"] for result in topology.results(2)} == {"科技", None}


def test_a_trainer_with_a_wrong_recipe_does_not_start(topology):
    done = topology.run("trainer", "--recipe", "vsm-bays", check=False)
    assert done.returncode == 1 and "did you mean 'vsm-bayes'" in done.stderr
