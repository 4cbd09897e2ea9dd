"""Grouping unfamiliar texts into subjects that people can name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix, diags
from scipy.sparse.csgraph import connected_components

from streamclf.jit.arrays import Array
from streamclf.learning.pool.terms import telling_terms
from streamclf.learning.pool.topics import points

SMALLEST = 5  # texts, near-duplicates counted once
NEIGHBOURS = 20
CORE = 0.8  # of a text's neighbours must be unfamiliar too; a false alarm lies among familiar texts
LOOSE = 0.1  # two groups are apart if no more of the smaller one's links lead to the other
MOST_GROUPED = 3000  # any further texts join the group of the nearest one
FAMILIAR_SAMPLE = 2  # times the unfamiliar texts
EXAMPLES = 5
_BLOCK = 500


@dataclass(frozen=True)
class TextGroup:
    """`members` are indices into the texts, most typical first. `examples` are a few that differ."""

    terms: list[str]
    members: list[int]
    examples: list[int]

    @property
    def size(self) -> int:
        return len(self.members)


def _nearest(vectors: Array, among: Array, count: int) -> Array:
    """For each vector, the places of the `count` nearest among the others, in no order."""
    blocks = (vectors[start : start + _BLOCK] @ among.T for start in range(0, len(vectors), _BLOCK))
    return np.vstack([np.argpartition(block, -count, axis=1)[:, -count:].copy() for block in blocks])


def _groups(links: csr_matrix, nodes: Array) -> Iterator[Array]:
    """Cut the graph where it is thinnest, along its slowest mode of diffusion, while that cut is thin."""
    if len(nodes) < SMALLEST:
        return
    own = links[nodes][:, nodes]
    pieces, piece = connected_components(own, directed=False)
    if pieces == 1:
        degrees = np.asarray(own.sum(axis=1)).ravel()
        walk, mode = diags(1 / degrees) @ own, np.random.default_rng(0).normal(size=len(nodes))
        for _ in range(200):
            mode = walk @ mode + mode
            mode -= np.average(mode, weights=degrees)
            mode /= abs(mode).max() + 1e-30
        place = np.argsort(np.argsort(mode))
        ends = own.tocoo()
        inside = np.bincount(np.maximum(place[ends.row], place[ends.col]), ends.data, len(nodes)).cumsum()
        volumes = np.bincount(place, degrees).cumsum()
        thinness = (volumes - inside)[:-1] / np.minimum(volumes, volumes[-1] - volumes)[:-1]
        if thinness.min() > LOOSE:
            yield nodes
            return
        piece = place > thinness.argmin()
    for number in np.unique(piece):
        yield from _groups(links, nodes[piece == number])


def find_subjects(texts: Sequence[str], unfamiliar: Array) -> list[TextGroup]:
    """Groups among the texts that `Predictions.unfamiliar` marks, largest first. Strays are in none."""
    random, strange = np.random.default_rng(0), np.flatnonzero(unfamiliar)
    if len(strange) < SMALLEST:
        return []
    sample = FAMILIAR_SAMPLE * min(len(strange), MOST_GROUPED)
    rows = np.append(random.permutation(strange), random.permutation(np.flatnonzero(~unfamiliar))[:sample])
    vectors, distinct = points([texts[i] for i in rows])
    placed = np.flatnonzero(vectors.any(axis=1))
    distinct, candidates = np.intersect1d(distinct, placed), placed[placed < len(strange)]
    heads, familiar = distinct[distinct < len(strange)][:MOST_GROUPED], distinct[distinct >= len(strange)]
    if len(heads) < SMALLEST:
        return []
    count = min(NEIGHBOURS, len(heads) // 4 + 2) + 1  # a text is its own nearest
    near = _nearest(vectors[heads], vectors[np.append(heads, familiar)], count)
    starts, ends = np.nonzero(near < len(heads))
    links = csr_matrix((np.ones(len(starts)), (starts, near[starts, ends])), (len(heads), len(heads)))
    core = np.flatnonzero((near < len(heads)).mean(axis=1) >= CORE)
    head_of, groups = _nearest(vectors[candidates], vectors[heads], 1)[:, 0], []
    for nodes in _groups(links + links.T, core):
        members = candidates[np.isin(head_of, nodes)]
        members = members[np.argsort(-vectors[members] @ vectors[heads[nodes]].mean(axis=0), kind="stable")]
        groups.append((rows[members].tolist(), rows[members[np.isin(members, heads)]].tolist()))
    groups.sort(key=lambda group: -len(group[0]))
    others = [texts[i] for i in rows[familiar]]
    terms = telling_terms([[texts[i] for i in differing] for _, differing in groups], others)
    return [
        TextGroup(own, members, differing[:EXAMPLES])
        for own, (members, differing) in zip(terms, groups, strict=True)
    ]
