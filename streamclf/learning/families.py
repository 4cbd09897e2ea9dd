"""Near-duplicates. A model that was trained on one of them has as good as seen the others."""

from typing import Any

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel, step
from streamclf.learning.counting import Counts

NEAR = 0.6  # the share of the longer text's terms, weighed by idf, that both texts hold
ANCHORS = 4  # a text is compared only with those that share one of its few rarest terms
MOST_COMPARED = 8  # for each anchor, which keeps the time linear
TEMPLATE = 30  # more variants than this are a form that the stream fills in too, and no copies


@step
def _anchors(terms: Array, frequencies: Array, rarest: Array) -> None:
    """The rarest terms that some other text holds too, each as frequency << 32 | term."""
    for place in range(ANCHORS):
        rarest[place] = 1 << 62
    for term in terms:
        entry = frequencies[term] << 32 | term
        if frequencies[term] > 1 and entry < rarest[-1]:
            for place in range(ANCHORS):
                entry, rarest[place] = max(entry, rarest[place]), min(entry, rarest[place])


@step
def _shared(terms: Array, holder: Array, row: int, idf: Array) -> Any:
    total = 0.0
    for term in terms:
        total += idf[term] * (holder[term] == row)
    return total


@lean_kernel
def _join(starts: Array, terms: Array, frequencies: Array, idf: Array, scratch: Any, heads: Array) -> None:
    """Point each row at the earliest family head that is near it. The heads that have a term as an anchor
    are a linked list, which starts at `latest[term]` and goes on through `earlier`."""
    holder, latest, earlier, masses, rarest = scratch
    for row in range(len(heads)):
        own = terms[starts[row] : starts[row + 1]]
        for term in own:
            holder[term] = row
            masses[row] += idf[term]
        _anchors(own, frequencies, rarest)
        for anchor in rarest:
            link = latest[anchor & 0xFFFFFFFF] if anchor < 1 << 62 else -1
            for _ in range(MOST_COMPARED):
                if link < 0:
                    break
                other, link = link // ANCHORS, earlier[link]
                needed = NEAR * max(masses[row], masses[other])
                if other < heads[row] and min(masses[row], masses[other]) >= needed:
                    theirs = terms[starts[other] : starts[other + 1]]
                    heads[row] = other if _shared(theirs, holder, row, idf) >= needed else heads[row]
        for place in range(ANCHORS):
            if heads[row] == row and rarest[place] < 1 << 62:
                term, link = rarest[place] & 0xFFFFFFFF, row * ANCHORS + place
                earlier[link], latest[term] = latest[term], link


def families(counts: Counts, hashes: Array) -> Array:
    """For each text, the hash of the earliest text that it nearly repeats, or else its own.

    Later texts join earlier ones, so a text keeps its family as the corpus grows.
    """
    _, first, same = np.unique(hashes, return_index=True, return_inverse=True)
    distinct = np.sort(first)
    if len(distinct) < len(hashes):
        counts = counts.rows(distinct)
    (rows, terms), frequencies = counts.matrix.shape, counts.frequencies()
    idf = np.log((rows + 1) / np.maximum(frequencies, 1)).astype(np.float32)
    holder, latest = np.full((2, terms), -1, np.int32)
    scratch = holder, latest, np.empty(rows * ANCHORS, np.int32), np.zeros(rows), np.empty(ANCHORS, np.int64)
    heads = np.arange(rows)
    _join(counts.matrix.indptr, counts.matrix.indices, frequencies, idf, scratch, heads)
    heads = np.where(np.bincount(heads)[heads] > TEMPLATE, np.arange(rows), heads)
    return np.asarray(hashes[distinct[heads]][np.searchsorted(distinct, first)][same])
