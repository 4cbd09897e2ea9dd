"""What a thousand rules add to the time that `Classifier.classify` takes. It needs no broker."""

import random
import re
import statistics
import time

import streamclf
from benchmarks import corpora
from benchmarks.contenders import trained

CORPORA = ("thucnews_titles", "zh10", "banking77", "tncc_titles")
BATCH, TURNS = 2000, 15
# A Chinese character, a word, or a Tibetan syllable, with what follows it.
UNIT = re.compile(r"[一-鿿]|[A-Za-z]+ ?|[\u0f40-\u0fbc]+་?|.", re.DOTALL)


def thousand_rules(corpus):
    """Three phrases each, and for every fifth an `unless`, cut from training texts so that they do occur."""
    draw, (texts, labels) = random.Random(0), corpora.load(corpus, "train")

    def phrase():
        while True:
            units, size = UNIT.findall(draw.choice(texts)), draw.randint(3, 6)
            start = draw.randrange(len(units))
            chosen = units[start : start + size]
            if len(chosen) == size and all(unit[0].isalpha() for unit in chosen):
                return "".join(chosen)

    return [
        streamclf.Rule(draw.choice(labels), [phrase(), phrase(), phrase()], [phrase()] * (number % 5 == 0))
        for number in range(1000)
    ]


def microseconds(classifier, texts):
    started = time.process_time()
    for start in range(0, len(texts), BATCH):
        classifier.classify(texts[start : start + BATCH])
    return (time.process_time() - started) / len(texts) * 1e6


def main():
    print("| Corpus | Characters | Taken by rules | The model: µs | Rules add: µs |\n|---|--:|--:|--:|--:|")
    for corpus in CORPORA:
        texts, model = corpora.load(corpus, "test")[0], trained(corpus)
        ruled = streamclf.Classifier(model, thousand_rules(corpus))
        taken = statistics.mean(match is not None for match in ruled.classify(texts).rule)
        turns = [(microseconds(model, texts), microseconds(ruled, texts)) for _ in range(TURNS)]
        alone, added = statistics.median(a for a, _ in turns), statistics.median(b - a for a, b in turns)
        size = statistics.mean(map(len, texts))
        print(f"| {corpus} | {size:,.0f} | {taken:.0%} | {alone:.2f} | {added:.2f} |", flush=True)


if __name__ == "__main__":
    main()
