"""Texts as points, near where their subjects are alike, found without labels. And a varied choice of them."""

import warnings
from collections.abc import Sequence

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.learning.counting import Counts
from streamclf.learning.dataset import count_texts
from streamclf.learning.families import families
from streamclf.learning.pool.teacher import unit
from streamclf.learning.recipes.loader import load_recipe
from streamclf.learning.weighting import Weighting

OPENING = 500  # characters of a text, which show its subject
DIMENSIONS = 120
MOST_CANDIDATES = 5000


def latent(counts: Counts, distinct: Array) -> Array:
    """Unit vectors by latent semantic analysis of the `distinct` rows. A text that shares no term with them
    is all zeros."""
    from sklearn.utils.extmath import randomized_svd

    frequencies = counts.rows(distinct).frequencies()
    shared = np.flatnonzero((frequencies > 1) & (frequencies < len(distinct)))
    if not len(shared):
        return np.zeros((len(counts.totals), 1), np.float32)
    vectors = Weighting(np.log(len(distinct) / frequencies[shared])).apply(counts.columns(shared))
    dimensions = min(DIMENSIONS, len(distinct) // 10 + 2)
    found = unit(vectors @ randomized_svd(vectors[distinct], dimensions, n_iter=3, random_state=0)[2].T)
    return np.asarray(unit(found - found[distinct].mean(axis=0)) * found.any(axis=1, keepdims=True))


def points(texts: Sequence[str]) -> tuple[Array, Array]:
    """Their `latent` vectors, and the indices of one text of each set of near-duplicates."""
    counts, _, hashes = count_texts(load_recipe("default"), [text[:OPENING] for text in texts])
    distinct = np.sort(np.unique(families(counts, hashes), return_index=True)[1])
    return latent(counts, distinct), distinct


def typical_groups(vectors: Array, count: int, drawn: Array) -> tuple[Array, Array]:
    """Each vector's group, among `count` that the `drawn` ones form, and how typical of it the vector is."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer points than groups
        means = KMeans(count, n_init=1, max_iter=20, random_state=0).fit(vectors[drawn])
    groups = means.predict(vectors)
    return groups, (vectors * means.cluster_centers_[groups]).sum(axis=1)


def varied(texts: Sequence[str], count: int) -> list[int]:
    """The indices of up to `count` texts that are good to label first.

    The texts are split into that many groups, and each gives its most typical one, largest group first.
    """
    usable = np.flatnonzero([bool(text.strip()) for text in texts])
    drawn = np.sort(np.random.default_rng(0).permutation(usable)[: max(MOST_CANDIDATES, count)])
    vectors, distinct = points([texts[i] for i in drawn])
    drawn, vectors = drawn[distinct], vectors[distinct]
    if not 0 < count < len(drawn):
        return list(drawn[: max(count, 0)].tolist())
    groups, typicality = typical_groups(vectors, count, np.arange(len(drawn)))
    order = np.argsort(-typicality, kind="stable")
    typical = order[np.unique(groups[order], return_index=True)[1]]
    typical = typical[np.argsort(-np.bincount(groups)[groups[typical]], kind="stable")]
    return list(drawn[np.append(typical, order[~np.isin(order, typical)])[:count]].tolist())
