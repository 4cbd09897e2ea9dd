"""Near-duplicates. A model that was trained on one of them has as good as seen the others."""

from typing import Any

import numpy as np

from streamclf.jit.arrays import Array, aligned_zeros
from streamclf.jit.compiler import lean_kernel, step
from streamclf.jit.lanes import prefetch
from streamclf.learning.counting import Counts

NEAR = 0.6  # the share of the longer text's terms, weighed by idf, that both texts hold
ANCHORS = 4  # a text is compared only with those that share one of its few rarest terms
MOST_COMPARED = 8  # for each anchor, which keeps the time linear
TEMPLATE = 30  # more variants than this are a form that the stream fills in too, and no copies

# With millions of texts nearly all the time is spent waiting for memory. So all that is known of a term, or
# of a text, lies in one cache line, which is fetched ahead.
_FREQUENCY, _HOLDER, _LATEST, _IDF, _OF_A_TERM = range(5)
_SIGNATURE_BITS, _EARLIER, _OF_A_TEXT = 256, 8, 16
_MASS = 7  # where the row is read as 64-bit floats
_NO_ANCHOR = 1 << 62


@step
def _anchors(own: Array, of_terms: Array, rarest: Array) -> None:
    """The rarest terms that some other text holds too, each as frequency << 32 | term."""
    for place in range(ANCHORS):
        rarest[place] = _NO_ANCHOR
    for term in own:
        frequency = np.int64(of_terms[term, _FREQUENCY])
        entry = frequency << 32 | term
        if frequency > 1 and entry < rarest[-1]:
            for place in range(ANCHORS):
                entry, rarest[place] = max(entry, rarest[place]), min(entry, rarest[place])


@step
def _shared(terms: Array, of_terms: Array, row: int, idf: Array) -> Any:
    total = 0.0
    for term in terms:
        total += idf[term, _IDF] * (of_terms[term, _HOLDER] == row)
    return total


@step
def _shared_at_most(own: Array, of_texts: Array, other: int, idf: Array) -> Any:
    """By the other text's signature, which has a bit set for each of its terms."""
    total = 0.0
    for term in own:
        bit = term & (_SIGNATURE_BITS - 1)
        total += idf[term, _IDF] * (of_texts[other, bit >> 5] >> (bit & 31) & 1)
    return total


@lean_kernel
def _join(starts: Array, terms: Array, tables: Any, scratch: Any, heads: Array) -> None:
    """Point each row at the earliest family head that is near it. The heads that have a term as an anchor
    are a linked list, which starts at the term's _LATEST and goes on through the texts' _EARLIER."""
    of_terms, idf, of_texts, masses = tables
    rarest, links = scratch
    for row in range(len(heads)):
        for term in terms[starts[row + 1] : starts[min(row + 2, len(heads))]]:
            prefetch(of_terms, term * _OF_A_TERM)
        own = terms[starts[row] : starts[row + 1]]
        _anchors(own, of_terms, rarest)
        for place in range(ANCHORS):
            links[place] = -1
            if rarest[place] < _NO_ANCHOR:
                links[place] = of_terms[rarest[place] & 0xFFFFFFFF, _LATEST]
                prefetch(of_texts, links[place] // ANCHORS * _OF_A_TEXT)
        for term in own:
            bit = term & (_SIGNATURE_BITS - 1)
            of_terms[term, _HOLDER] = row
            of_texts[row, bit >> 5] |= 1 << (bit & 31)
            masses[row, _MASS] += idf[term, _IDF]
        for turn in range(MOST_COMPARED * ANCHORS):
            link = links[turn % ANCHORS]
            if link < 0:
                continue
            other = link // ANCHORS
            links[turn % ANCHORS] = of_texts[other, _EARLIER + link % ANCHORS]
            prefetch(of_texts, links[turn % ANCHORS] // ANCHORS * _OF_A_TEXT)
            needed = NEAR * max(masses[row, _MASS], masses[other, _MASS])
            if (
                other < heads[row]
                and min(masses[row, _MASS], masses[other, _MASS]) >= needed
                and _shared_at_most(own, of_texts, other, idf) >= needed
                and _shared(terms[starts[other] : starts[other + 1]], of_terms, row, idf) >= needed
            ):
                heads[row] = other
        for place in range(ANCHORS):
            if heads[row] == row and rarest[place] < _NO_ANCHOR:
                term = rarest[place] & 0xFFFFFFFF
                of_texts[row, _EARLIER + place] = of_terms[term, _LATEST]
                of_terms[term, _LATEST] = row * ANCHORS + place


def families(counts: Counts, hashes: Array) -> Array:
    """For each text, the hash of the earliest text that it nearly repeats, or else its own.

    Later texts join earlier ones, so a text keeps its family as the corpus grows.
    """
    _, first, same = np.unique(hashes, return_index=True, return_inverse=True)
    distinct = np.sort(first)
    if len(distinct) < len(hashes):
        counts = counts.rows(distinct)
    (rows, terms), frequencies = counts.matrix.shape, counts.frequencies()
    of_terms, of_texts = np.full((terms, _OF_A_TERM), -1, np.int32), aligned_zeros(rows).view(np.int32)
    idf, masses = of_terms.view(np.float32), of_texts.view(np.float64)
    of_terms[:, _FREQUENCY], idf[:, _IDF] = frequencies, np.log((rows + 1) / np.maximum(frequencies, 1))
    tables, scratch = (of_terms, idf, of_texts, masses), tuple(np.empty((2, ANCHORS), np.int64))
    _join(counts.matrix.indptr, counts.matrix.indices, tables, scratch, heads := np.arange(rows))
    heads = np.where(np.bincount(heads)[heads] > TEMPLATE, np.arange(rows), heads)
    return np.asarray(hashes[distinct[heads]][np.searchsorted(distinct, first)][same])
