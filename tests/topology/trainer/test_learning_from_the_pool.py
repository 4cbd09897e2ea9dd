"""The trainer learning from documents that nobody labelled. The texts are seeded and model-written."""

import json

from streamclf.learning.evaluation import evaluate
from tests.support.news import WORDS, news
from tests.support.subjects import written
from tests.support.training import pooled, settled


def stream(topology, texts):
    """In one batch, so that the pool never holds a part that chance picked."""
    topology.produce("documents", *({"text": text} for text in texts), partition=0)


def test_the_stream_alone_improves_the_model_and_no_guess_passes_for_a_label(topology):
    client, corpus, test = topology.client, dict(zip(*written(100), strict=True)), written(1000, 2)
    topology.start("trainer")
    client.teach(corpus.items())
    plain, texts = settled(topology), written(2000, 1)[0]
    stream(topology, texts)
    topology.serving(0, lambda model: model.judgement.guessed > 1000)
    model = client.models.load()
    assert evaluate(model, *test).accuracy > evaluate(plain, *test).accuracy + 0.05
    assert model.examples == 100 and not model.classify(texts).human.any()
    assert dict(client.training_set.examples()) == corpus
    assert "learned from" in topology.run("status").stdout

    # A correction keeps the guesses, and a model that a person chose is not replaced for the stream's sake.
    client.feedback("s0", text=texts[0])
    assert settled(topology).guessed
    client.models.promote(plain.version)
    stream(topology, written(2000, 3)[0])
    topology.until(lambda: pooled(topology) > 3900, "the pool to grow")
    client.feedback("s1", text=texts[1])
    assert settled(topology).examples == 102
    catalogue = client.models.catalogue()
    line = [catalogue.live, *catalogue.earlier]
    assert catalogue.find(line[line.index(plain.version) - 1]).examples == 102


def test_a_first_model_follows_from_keywords_and_the_stream(topology, tmp_path):
    client, pairs = topology.client, news(100, list(WORDS))
    stream(topology, (text for text, _ in pairs))
    assert len({dict(pairs)[document.text] for document in client.pool.to_label(10)}) == len(WORDS)
    rows = (f"{name},{'|'.join(WORDS[name].split()[:2])}\n" for name in WORDS)
    (tmp_path / "labels.csv").write_text("label,keywords\n" + "".join(rows))
    topology.run("labels", "import", "labels.csv")
    topology.start("trainer"), topology.start("worker")
    results = topology.results(len(pairs))
    assert all(result["review"] and result["by"] == "model" for result in results)
    assert evaluate(client.models.load(), *zip(*news(40, list(WORDS), 1), strict=True)).accuracy > 0.9

    client.training_set.rename("天气", "气象")
    client.training_set.drop(["美食"])
    topology.serving(1, lambda model: sorted(model.labels) == sorted(["体育", "财经", "科技", "气象"]))
    client.teach(news(20, seed=2))
    assert not settled(topology).classify(text for text, _ in news(20, seed=3)).review.all()


def test_a_new_subject_is_flagged_and_shown_as_rising(topology):
    client, trainer = topology.client, topology.start("trainer")
    topology.start("worker")
    client.teach(news(100))
    stream(topology, (text for text, _ in news(200, seed=1)))
    topology.results(600)
    stream(topology, (text for text, _ in news(150, ["天气"], 2)))
    topology.until(lambda: "rising" in topology.run("status").stdout, "status to show the subject")
    topology.serving(
        1, lambda model: client.models.load().classify([news(1, ["天气"], 3)[0][0]]).unfamiliar[0]
    )
    client.send(news(1, ["天气"], 3)[0][0], id="storm")
    [result] = [result for result in topology.results(751) if result["id"] == "storm"]
    assert (result["review"], result["review_reason"]) == (True, "unfamiliar")
    first = json.loads(topology.run("subjects", "--json").stdout)[0]
    assert first["trend"]["rising"] and first["size"] > 100
    assert any(term in WORDS["天气"] for term in first["terms"])
    assert client.document(first["sources"][0]).text in dict(news(150, ["天气"], 2))

    # None of ours silences the alert, also for documents that the mark does not name, until it is undone.
    def follows(ignored):
        for subject in client.pool.subjects(ignored=True):
            client.marks.ignore(subject.terms, subject.keys[:10], ignored)
        trend = (training := client.status().training) and training.unfamiliar
        return trend and trend.rising == trainer.metric("streamclf_unfamiliar_rising") != ignored

    topology.until(lambda: follows(ignored=True), "the alert to end")
    assert "marked as none of ours" in topology.run("subjects").stdout
    topology.until(lambda: follows(ignored=False), "the alert to come back")


def test_no_model_goes_live_without_the_guesses_after_a_restart_or_a_retraction(topology):
    client, texts = topology.client, written(2000, 1)[0]
    stream(topology, texts)
    trainer = topology.start("trainer")
    client.teach(zip(*written(100), strict=True))
    client.teach(zip(*written(10, 5), strict=True), annotator="other")
    topology.serving(0, lambda model: model.examples == 110 and model.judgement.guessed)
    trainer.terminate()
    earlier = {model.version for model in client.models.catalogue().versions}
    client.feedback("s0", text=texts[0])
    topology.start("trainer")
    assert settled(topology).examples == 111
    client.training_set.retract(annotator="other")
    assert settled(topology).examples == 101
    later = [model for model in client.models.catalogue().versions if model.version not in earlier]
    assert len(later) >= 2 and all(model.judgement.guessed for model in later)
