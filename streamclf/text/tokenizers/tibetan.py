"""Tibetan words, by a conditional random field that tags each syllable with its place in a word.

Two rules stand around it. Anything but a syllable is a word of its own and ends the run that is tagged.
And where the tag says that a particle is written onto the syllable, as འི is in བྱ་བའི, its spelling says
where the particle starts. Stored weights are found by these features, so they are part of the file format.
"""

from typing import Any, NamedTuple

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import kernel, step
from streamclf.jit.perfect_hash import HashTable, build_table, find
from streamclf.text.tokenizers.letters import TIBETAN, Letters, extend, key_of

U = np.uint64

# A syllable is a word alone, begins one, is in its middle or ends it; with +, a particle follows in it.
TAGS = ("S", "B", "S+", "M", "E", "E+")
FEATURES = 14
_ACHUNG, _RA, _SA = map(ord, "འརས")
_AFTER_ACHUNG = tuple(map(ord, "\u0f72\u0f7cངམ"))  # འི, འོ, འང, འམ
_EDGE = U(1)


class Syllables(NamedTuple):
    """`particles` is where a particle would start, or 0 if the syllable cannot end in one. `opens` is
    true for the first of a run."""

    starts: Array
    particles: Array
    opens: Array
    features: Array


class Field(NamedTuple):
    """A row of the table is a feature's key, then its weight for each tag."""

    table: HashTable
    steps: Array


def build_field(keys: Array, weights: Array, steps: Array) -> Field:
    table, slots = build_table(keys, 1 + len(TAGS) // 2)
    table.rows.view(np.float32)[slots, 2:] = weights
    return Field(table, steps)


@step
def _particle_length(codes: Array, start: int, stop: int) -> int:
    if stop - start > 2 and codes[stop - 2] == _ACHUNG and codes[stop - 1] in _AFTER_ACHUNG:
        return 2
    return 1 if stop - start > 1 and codes[stop - 1] in (_RA, _SA) else 0


@kernel
def _syllables(codes: Array, kinds: Array, marks: Array) -> Any:
    units: Array = np.flatnonzero(marks)
    starts, particles = np.empty(len(units), np.int64), np.empty(len(units), np.int64)
    opens = np.ones(len(units) + 2, np.bool_)
    keys = np.empty((len(units), 3), np.uint64)
    count, in_run = 0, False
    for start in units:
        is_syllable = kinds[start] == TIBETAN
        if is_syllable:
            stop = start
            while kinds[stop] == TIBETAN:
                stop += 1
            cut = stop - _particle_length(codes, start, stop)
            starts[count], particles[count], opens[count] = start, cut if cut < stop else 0, not in_run
            keys[count, 0], keys[count, 1] = key_of(codes, start, stop), key_of(codes, start, cut)
            keys[count, 2] = key_of(codes, cut, stop)
            count += 1
        in_run = is_syllable

    features = np.empty((count, FEATURES), np.uint64)
    for i in range(count):
        this, stem, particle = keys[i, 0], keys[i, 1], keys[i, 2]
        last = _EDGE if opens[i] else keys[i - 1, 0]
        earlier = _EDGE if opens[i] or opens[i - 1] else keys[i - 2, 0]
        following, following_stem = (_EDGE, _EDGE) if opens[i + 1] else (keys[i + 1, 0], keys[i + 1, 1])
        later = _EDGE if opens[i + 1] or opens[i + 2] else keys[i + 2, 0]
        singles = (_EDGE, this, stem, particle, last, earlier, following, following_stem, later)
        pairs = ((last, this), (last, stem), (this, following), (this, following_stem), (particle, following))
        for k, single in enumerate(singles):
            features[i, k] = extend(extend(_EDGE, k), single)
        for k, (left, right) in enumerate(pairs):
            features[i, len(singles) + k] = extend(extend(extend(_EDGE, len(singles) + k), left), right)
    return starts[:count], particles[:count], opens[:count], features


def syllables(letters: Letters) -> Syllables:
    return Syllables(*_syllables(*letters[:3]))


@kernel
def _tag(features: Array, opens: Array, pilots: Array, rows: Array, steps: Array) -> Array:
    """Viterbi over each run."""
    count, size, weights = len(features), len(TAGS), rows.view(np.float32)
    scores, back = np.zeros((count, size), np.float32), np.zeros((count, size), np.uint8)
    for i in range(count):
        for j in range(FEATURES):
            slot = find(pilots, rows, features[i, j])
            for tag in range(size):
                scores[i, tag] += weights[slot, 2 + tag]
    for i in range(count):
        if not opens[i]:
            for tag in range(size):
                best, source = scores[i - 1, 0] + steps[0, tag], 0
                for before in range(1, size):
                    score = scores[i - 1, before] + steps[before, tag]
                    best, source = (score, before) if score > best else (best, source)
                scores[i, tag] += best
                back[i, tag] = source
    tags = np.empty(count, np.uint8)
    for i in range(count - 1, -1, -1):
        tags[i] = scores[i].argmax() if i + 1 == count or opens[i + 1] else back[i + 1, tags[i + 1]]
    return tags


_STARTS_WORD = np.array([tag[0] in "SB" for tag in TAGS])
_HAS_PARTICLE = np.array([tag.endswith("+") for tag in TAGS])


def mark_words(letters: Letters, field: Field) -> None:
    starts, particles, opens, features = syllables(letters)
    tags = _tag(features, opens, *field.table, field.steps)
    letters.marks[starts] = _STARTS_WORD[tags] | opens
    letters.marks[particles[_HAS_PARTICLE[tags] & (particles > 0)]] = True
