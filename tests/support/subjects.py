"""Seeded texts of made-up words, which are as hard to learn as headlines: most words are rare."""

import random
from functools import cache
from itertools import accumulate

_WORDS = 400
_ODDS = list(accumulate(1 / (rank + 5) for rank in range(_WORDS)))


@cache
def vocabulary(subject):
    chance = random.Random(f"words of {subject}")
    return ["".join(chr(0x4E00 + chance.randrange(3000)) for _ in range(2)) for _ in range(_WORDS)]


def written(sizes, seed=0, own=0.3):
    """Shuffled (texts, labels). `sizes` is each subject's number of texts, or the total of five subjects.

    The share `own` of a text's words is its subject's. The others are common, or any subject's.
    """
    chance = random.Random(seed)
    sizes = [sizes // 5] * 5 if isinstance(sizes, int) else sizes
    subjects = [subject for subject, size in enumerate(sizes) for _ in range(size)]
    chance.shuffle(subjects)

    def word(subject):
        draw = chance.random()
        source = subject if draw < own else chance.randrange(5) if draw < own + 0.15 else "all"
        return chance.choices(vocabulary(source), cum_weights=_ODDS)[0]

    return ["".join(word(s) for _ in range(12)) for s in subjects], [f"s{s}" for s in subjects]


def tagged(count, seed=0, own=0.6):
    """(texts, lists of labels): a text is written on each of none to three of five subjects, in turn."""
    chance = random.Random(seed)
    parts = {k: iter(written([0] * k + [count], seed * 10 + k, own)[0]) for k in range(5)}
    sets = [sorted(chance.sample(range(5), chance.choice([0, 1, 1, 1, 2, 2, 3]))) for _ in range(count)]
    texts = [
        "".join(next(parts[k]) for k in each) or "".join(chance.choices(vocabulary("all"), k=12))
        for each in sets
    ]
    return texts, [[f"s{k}" for k in each] for each in sets]
