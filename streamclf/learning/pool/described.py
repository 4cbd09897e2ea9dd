"""Labels that are described, and have hardly any examples. Examples cannot say how common those are."""

from typing import NamedTuple

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.learning.class_sums import class_sums
from streamclf.learning.counting import Counts
from streamclf.learning.lessons import LEFT_OUT
from streamclf.learning.pool.guesses import FEW_EXAMPLES
from streamclf.learning.pool.teacher import centroids, unit
from streamclf.learning.pool.topics import MOST_CANDIDATES, latent, typical_groups
from streamclf.learning.weighting import Weighting

FEW_OF_USUAL = 0.2  # of the examples that a typical example's label has
GROUPS_A_LABEL, FEWEST_GROUPS, GROUP_SIZE = 3, 40, 15
MATCH = 0.5  # standard deviations, by which a group is nearer to its label than the pool is
FARTHEST = 4.0  # no text counts for more, so that one cannot carry its group
ROUNDS = 2


class Claims(NamedTuple):
    """The pool's texts that such labels claim, and each label's share of the pool, or 0 for the others."""

    texts: Array
    shares: Array


def barely_taught(targets: Array, labels: int, described: list[int]) -> Array:
    """A mask of the labels."""
    sizes = np.bincount(targets, minlength=labels)
    enough = min(FEW_EXAMPLES, FEW_OF_USUAL * sizes[targets].sum() / max(len(targets), 1))
    return np.isin(np.arange(labels), described) & (sizes < enough)


def _standard(nearness: Array) -> Array:
    return np.asarray(
        np.minimum((nearness - nearness.mean(axis=0)) / (nearness.std(axis=0) + 1e-9), FARTHEST)
    )


def _groups(counts: Counts, unfamiliar: Array, wanted: int) -> Array:
    """Each text's group. Unfamiliar texts are grouped apart, which brings out what differs among them."""
    group = np.zeros(len(unfamiliar), np.int64)
    for rows in filter(len, (np.flatnonzero(unfamiliar), np.flatnonzero(~unfamiliar))):
        drawn = np.arange(0, len(rows), len(rows) // MOST_CANDIDATES + 1)
        count = max(min(wanted * len(rows) // len(group), len(drawn) // GROUP_SIZE), 1)
        group[rows] = group.max() + 1 + typical_groups(latent(counts.rows(rows), drawn), count, drawn)[0]
    return np.unique(group, return_inverse=True)[1]


def find_claims(
    counts: Counts, targets: Array, unfamiliar: Array, barely: Array, embeddings: Array | None
) -> Claims:
    """The rows are those that have `targets`, examples and descriptions, and then the pool's.

    A description shares words with few of its texts. So the pool is grouped by subject, and each group
    goes to the label that it is clearly nearest to.
    """
    labels, first, size = len(barely), len(targets), len(counts.totals) - len(targets)
    if not barely.any() or size < 2 * GROUP_SIZE:
        return Claims(np.zeros(size, np.bool_), np.zeros(labels))
    vectors = Weighting(np.log((first + size + 1) / np.maximum(counts.frequencies(), 1))).apply(counts)
    group = _groups(
        counts.rows(first + np.arange(size)), unfamiliar, max(GROUPS_A_LABEL * labels, FEWEST_GROUPS)
    )
    groups = group.max() + 1
    nearest = np.full(size, LEFT_OUT)
    for _ in range(ROUNDS):  # the groups that a label has won lead to the rest of its subject
        known = np.append(targets, nearest).astype(np.int32)
        rows = np.flatnonzero(known != LEFT_OUT)
        nearness = [vectors[first:] @ unit(class_sums(vectors[rows], known[rows], labels).T).T]
        if embeddings is not None:
            nearness.append(embeddings[first:] @ centroids(embeddings, known, labels))
        means = np.zeros((groups, labels))
        np.add.at(
            means, group, np.mean(list(map(_standard, nearness)), axis=0) / np.bincount(group)[group, None]
        )
        nearest = np.where(means.max(axis=1) > MATCH, means.argmax(axis=1), LEFT_OUT)[group]
    claimed = np.append(barely, False)[nearest]
    # The groups are coarse, so each such label counts as if it had won one more.
    sizes = (np.bincount(nearest[claimed], minlength=labels) + size / groups) * barely
    return Claims(
        claimed, sizes / sizes.sum() * claimed.sum() / max(np.count_nonzero(nearest != LEFT_OUT), 1)
    )
