"""What the released commit stored opens whole, and a program that follows its manual gives the same."""

import json
import os
import subprocess
import sys

import pytest

from tests.demo.test_demo import Demo
from tests.support import released
from tests.support.news import news
from tests.support.recipes import muddled_news
from tests.support.topics import until

pytestmark = pytest.mark.slow

RECIPES = ["default", "thuctc", "vsm-knn", "vsm-bayes", "boosted-centroid", "tibetan-forest", "concentration"]
TRAIN = """
for recipe in given["recipes"]:
    streamclf.train(given["texts"], given["labels"], recipe).save(recipe)
found = streamclf.__file__
"""
ANSWER = """
found = {}
for recipe in given["recipes"]:
    model = streamclf.Model.load(recipe)
    out = model.classify(given["texts"])
    arrays = (out.top, out.review, out.human)
    found[recipe] = [model.version, model.threshold, out.labels, *(a.tolist() for a in arrays)]
    found[recipe] += model.explain(given["texts"][0]), out.top_scores.ravel().tolist()
"""
LOOK = """
with streamclf.Client(**given) as client:
    everything = client.results(last=1000, timeout=0)
    found = {
        "examples": sorted(client.training_set.examples()),
        "set_aside": [(group.annotator, group.count) for group in client.training_set.summary().set_aside],
        "versions": [client.models.load(m.version).version for m in client.models.catalogue().versions],
        "live": client.models.load().version,
        "results": sorted((r.id, r.label, r.confidence, r.by, r.meta) for r in everything),
        "dead_letters": [(letter.source, letter.reason) for letter in client.dead_letters.list()],
    }
"""


@pytest.fixture
def run(tmp_path):
    def run(program, given, variables=None):
        code = (
            f"import json, sys, streamclf\ngiven = json.load(sys.stdin)\n{program}\nprint(json.dumps(found))"
        )
        options = {
            "cwd": tmp_path,
            "env": os.environ | (variables or {}),
            "capture_output": True,
            "text": True,
        }
        done = subprocess.run([sys.executable, "-c", code], input=json.dumps(given), **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_a_model_of_each_recipe(run):
    texts, labels = muddled_news(400)
    where = run(TRAIN, {"recipes": RECIPES, "texts": texts, "labels": labels}, released.variables())
    assert where.startswith(released.variables()["PYTHONPATH"])
    asked = {"recipes": RECIPES, "texts": [*muddled_news(200, seed=1)[0], *texts[:20], "hello", ""]}
    ours, theirs = run(ANSWER, asked), run(ANSWER, asked, released.variables())
    # The scores are sums of 32-bit numbers, which are added in another order.
    assert ours == {
        name: [*exact, pytest.approx(scores, abs=1e-5)] for name, (*exact, scores) in theirs.items()
    }


def test_a_topology(apache_kafka, topology, run):
    old, client, corpus = released.variables(), topology.client, news(100)
    services = [topology.start(role, variables=old) for role in ("trainer", "worker")]
    run("found = streamclf.Client(**given[0]).teach(given[1])", [topology.settings, corpus], old)
    run("found = streamclf.Client(**given).training_set.catch_up()", topology.settings, old)
    first = topology.serving(where=lambda model: model.examples == len(dict(corpus)))
    swapped = [
        (text, {"体育": "财经", "财经": "体育"}.get(label, label)) for text, label in news(150, seed=2)
    ]
    client.teach([(text, label) for text, label in swapped if text not in dict(corpus)], annotator="careless")
    topology.until(lambda: client.training_set.summary().set_aside, "feedback to be set aside")
    texts = [text for text, _ in news(5, seed=3)]
    topology.produce("documents", *({"id": f"d{n}", "text": text} for n, text in enumerate(texts)), b"{")
    topology.dead_letters(1)
    client.feedback("科技", id="d0", annotator="careful")
    topology.results(len(texts) + 1)
    topology.serving(where=lambda model: model.version != first.version)
    run(
        "found = streamclf.Client(**given[0]).models.rollback(given[1])",
        [topology.settings, first.version],
        old,
    )
    services[1].terminate()
    topology.produce("documents", {"id": "late", "text": texts[1] + "。"})
    client.feedback("财经", id="late")
    topology.until(lambda: client.status().trainers[0].waiting_feedback, "feedback to wait for its document")
    services[0].terminate()

    stored = run(LOOK, topology.settings, old)
    assert stored["set_aside"] and len(stored["versions"]) > 2 and stored["live"] == first.version
    assert run(LOOK, topology.settings) == stored

    # Today's services go on from there: the same model answers, and the waiting label is learned.
    topology.start("trainer"), topology.start("worker")
    assert topology.serving().version == first.version
    expected = dict(stored["examples"]) | {texts[1] + "。": "财经"}
    topology.until(lambda: dict(client.training_set.examples()) == expected, "the waiting label")
    results = topology.results(len(stored["results"]) + 2)
    late = next(result for result in results if (result["id"], result["by"]) == ("late", "model"))
    assert [late["label"]] == client.models.load().classify([texts[1] + "。"]).labels
    assert len(results) == len(stored["results"]) + 2


def test_a_demos_data(tmp_path):
    taught = {"周末去山里露营看星星": "旅行", "国足二比一战胜对手": "体育"}

    def examples(name, variables, pairs):
        with Demo(tmp_path, name, variables=variables) as demo, demo.client() as client:
            demo.says("Your turn")
            client.teach(pairs.items())
            until(lambda: taught.items() <= set(client.training_set.examples()), "the examples")
            found = set(client.training_set.examples())
            demo.ends(15)
        return found

    assert examples("released", released.variables(), taught) <= examples("main", None, {})
