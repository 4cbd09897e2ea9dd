"""Run every recipe as a trainer, a worker and the console would, so that numba caches all their kernels."""

import numpy as np

import streamclf
from streamclf.demo.material import built_in
from streamclf.learning.recipes.loader import recipe_names
from streamclf.model.classifier import Classifier
from streamclf.topology.codec.decoder import NO_META
from streamclf.topology.codec.json_results import ResultRenderer
from streamclf.topology.codec.json_reviews import render_reviews
from streamclf.topology.codec.json_scanner import JsonScanner
from streamclf.topology.codec.records.avro import AvroReader

texts, labels = map(list, zip(*built_in().examples, strict=True))
# Every script has its own path through a tokenizer.
texts += [f"བོད་ཀྱི་སློབ་གྲྭ་ཆེན་མོའི་སློབ་མ་ {number} school pupils" for number in range(12)]
labels += ["སློབ་གསོ"] * 12

Classifier(streamclf.train(texts, labels), [streamclf.Rule("a", "b")]).classify(texts)
sets = [[f"{label} > a", "b"][: number % 3] for number, label in enumerate(labels)]
streamclf.train(texts, sets, unlabelled=[text[1:] for text in texts]).classify(texts)
JsonScanner("id", ["text"], None).scan([], np.zeros(0, np.int64))
AvroReader('"double"', (), 8).as_json([bytes(8)])
for recipe in recipe_names():
    model = streamclf.Model.from_bytes(streamclf.train(texts, labels, recipe=recipe).to_bytes())
    model.knows(texts)
    model.explain(texts[0] + texts[-1])
    places = np.zeros(len(texts), np.int64)
    results = ResultRenderer(Classifier(model), "documents").render(
        texts, [NO_META] * len(texts), model.classify(texts), places, places
    )
    render_reviews(results, texts, places[:1], np.ones(1, np.bool_))
    print(f"compiled {recipe}")
