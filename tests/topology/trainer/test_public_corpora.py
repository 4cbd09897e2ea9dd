"""The gate and the threshold on public corpora. benchmarks/feedback.py does this through Kafka."""

import random
from collections import Counter

import pytest

import streamclf
from tests.support.loop import Loop
from tests.support.needs import shared

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", [5, 6])
@pytest.mark.parametrize("name", ["thucnews_titles", "products", "banking77"])
def test_ruinous_feedback_is_stopped_and_true_corrections_are_not(name, seed):
    examples = list(
        dict(zip(*streamclf.read_corpus(shared(f"corpora/{name}/train.jsonl.gz")), strict=True)).items()
    )
    random.Random(seed).shuffle(examples)
    first, later = examples[:3000], examples[3000:]
    labels = [label for label, _ in Counter(label for _, label in examples).most_common()]
    one, other = labels[:2]
    loop = Loop().teach(first, "corpus").stream(text for text, _ in later[:3000])
    loop.train()
    start, trusted = loop.live, dict(loop.examples)

    shifted, swap = dict(zip(labels, labels[1:] + labels[:1], strict=True)), {one: other, other: one}
    for ruin in (
        [(text, shifted[label]) for text, label in first],
        [(text, swap.get(label, label)) for text, label in first],
        [(text, "other") for text, _ in later[:3000]],
    ):
        assert (
            loop.teach(ruin, "corpus").settle() == ["held", "passed"] and loop.live.version == start.version
        )
        loop.examples = dict(trusted)

    answers = start.classify(text for text, _ in later).labels
    good = dict([pair for pair, answer in zip(later, answers, strict=True) if answer != pair[1]][:799])
    bad = [(text, other) for text, label in later if label == one and text not in good][:350]
    loop.teach(good.items(), "good").teach(bad, "bad").settle()
    assert loop.aside() == {"bad": len(bad)}
