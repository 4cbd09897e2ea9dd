"""What the compiled kernels must compute, in plain Python."""

import math
from collections import Counter
from functools import cache

import numpy as np
from hypothesis import strategies as st

from streamclf.model.file import decode
from streamclf.text.folding import Kind, current_folding

MASK = (1 << 64) - 1
UNIT, PAIR, GRAM, EDGE = 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93, 0xA0761D6478BD642F, 0x20

AWKWARD = "足球股市芯片體育 \n\0\x1c\u3000\xa0abcABＡé\u0301ﬃß½㎏1２,。"
AWKWARD += "ཀཁྱི\u0f73་།\u200d\ufe0f😀𠀀𝐀\ud800\udfff\U0010ffff"
texts = st.text(st.sampled_from(AWKWARD), max_size=60) | st.text(st.characters(), max_size=20)


@cache
def _folding():
    return current_folding().translation(), current_folding().all_kinds()


def units(text, features):
    """The folded text as (unit, whether it is an alphabetic word)."""
    translation, kinds = _folding()
    found, open_run = [], None
    for character in text.translate(translation):
        kind = kinds[ord(character)]
        if kind == Kind.IGNORED:
            continue
        if kind != Kind.SPACE and (features.cut or kind in (Kind.LETTER, Kind.DIGIT)):
            run = "word"
        else:
            run = "syllable" if kind == Kind.TIBETAN else None
        if run and run == open_run:
            found[-1] = found[-1][0] + character, run == "word"
        elif run or kind == Kind.CJK or (kind == Kind.PUNCTUATION and features.punctuation):
            found.append((character, run == "word"))
        open_run = run
    return found


def _join(left, right, factor):
    return (((left << 27 | left >> 37) & MASK) ^ right) * factor & MASK


def unit_key(unit):
    key = 0
    for character in unit:
        key = _join(key, ord(character), UNIT)
    return key


def _gram_keys(word):
    # A register of four 16-bit places, which each character shifts along.
    register = 0
    for place, character in enumerate(f" {word} "):
        register = (register << 16 ^ ord(character)) & MASK
        if place >= 3 and len(word) >= 3:
            yield register * GRAM & MASK


def keys(text, features):
    """The text's feature keys, with their counts."""
    cut = units(text, features)
    singles = [unit_key(unit) for unit, _ in cut]
    found = Counter(singles if features.units else ())
    if features.pairs and singles:
        row = [EDGE, *singles, EDGE] if features.units else singles
        found.update(_join(row[i], row[i + 1], PAIR) for i in range(len(row) - 1))
    if features.grams and features.units:
        found.update(key for unit, is_word in cut if is_word for key in _gram_keys(unit))
    return found


def text_hash(text):
    total = PAIR
    for place, character in enumerate(text.strip(), 1):
        mixed = (place << 21 | ord(character)) * UNIT & MASK
        mixed = (mixed ^ mixed >> 32) * GRAM & MASK
        total += mixed ^ mixed >> 29
    return total & MASK


class Scorer:
    """A default model's arithmetic, from its file."""

    def __init__(self, model):
        _, self.header, self.arrays = decode(model.to_bytes())
        self.terms = {key: term for term, key in enumerate(self.arrays["keys"].tolist())}

    def scores(self, text):
        """Each class's score, and the share of the text's features that are known."""
        arrays, counts = self.arrays, keys(text, self.header.features)
        sums, square, known, distinct = np.zeros(len(arrays["bias"])), 0, 0, 0
        for key, count in counts.items():
            if (term := self.terms.get(key)) is None:
                continue
            value = (1 + math.log(min(count, 65535))) * float(arrays["term_weights"][term])
            sums += value * float(arrays["scales"][term]) * arrays["weights"][term]
            square, known, distinct = square + value**2, known + count, distinct + 1
        square += (counts.total() - known) * distinct / max(known, 1) * self.header.unknown_weight**2
        return sums / (math.sqrt(square) or 1) + arrays["bias"], known / max(counts.total(), 1)

    def probabilities(self, text):
        """Each class's probability, or None for no answer, and whether the text is strange."""
        (scores, known), calibration = self.scores(text), self.header.calibration
        if not known:
            return None, True
        doubt = known / calibration.familiar if known < calibration.familiar else 1
        factor = calibration.sharpness * doubt**2 / math.sqrt(max(scores.std(), calibration.spread))
        powers = np.exp((scores - scores.max()) * factor)
        return powers / powers.sum(), doubt < 1
