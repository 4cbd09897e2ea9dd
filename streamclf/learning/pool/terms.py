"""Readable terms that tell a group of texts from others. A model's own terms are only hashes."""

import math
import re
from collections import Counter

from streamclf.learning.pool.topics import OPENING

TERMS = 8
MOST_READ = 100  # texts of a group
_HAN, _TIBETAN = "\u3400-\u9fff", "\u0f40-\u0fbc"
# Chinese has no spaces, so every run of two to four characters may be a word.
_CHINESE = [re.compile(f"(?=([{_HAN}]{{{size}}}))") for size in (2, 3, 4)]
_SYLLABLES = re.compile(f"(?<![{_TIBETAN}])(?=([{_TIBETAN}]+\u0f0b[{_TIBETAN}]+))")
_WORDS = re.compile(f"[^\\W\\d_{_HAN}{_TIBETAN}]{{2,}}")


def _terms(text: str) -> set[str]:
    return {term for pattern in (*_CHINESE, _SYLLABLES, _WORDS) for term in pattern.findall(text)}


def _openings(texts: list[str], most: int) -> list[str]:
    return [text[:OPENING].lower() for text in texts[:: len(texts) // most + 1]]


def _telling(texts: list[str], usual: Counter[str], others: int) -> list[str]:
    held, found = list(map(_terms, texts)), list[str]()
    counts = Counter(term for terms in held for term in terms)

    def score(term: str) -> tuple[float, str]:
        lift = counts[term] / len(texts) / ((usual[term] + 1) / (others + len(texts)))
        # A tenth more for each character, so that a whole word beats its parts.
        return counts[term] * math.log(lift / 2) * 1.1 ** min(len(term), 4), term

    while len(found) < TERMS:
        value, best = max((score(term) for term, count in counts.items() if count > 1), default=(0, ""))
        if value <= 0:
            break
        found.append(best)
        # Without it, the runs that reach into it are gone too.
        for i in (i for i, terms in enumerate(held) if best in terms):
            texts[i] = re.sub(f"(?<![a-z]){best}(?![a-z])" if best.isascii() else best, " ", texts[i])
            counts.subtract(held[i])
            held[i] = _terms(texts[i]) & held[i] - {best}
            counts.update(held[i])
    return found


def telling_terms(groups: list[list[str]], others: list[str]) -> list[list[str]]:
    """For each group, the terms that many of its texts hold and few of the others do."""
    others = _openings(others, 10 * MOST_READ)
    usual = Counter(term for text in others for term in _terms(text))
    return [_telling(_openings(group, MOST_READ), usual, max(len(others), MOST_READ)) for group in groups]
