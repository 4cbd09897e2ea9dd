"""One-against-rest SVMs with weighted examples, sixteen classes in each pass over the data.

This is dual coordinate descent for the squared hinge loss (Hsieh et al., 2008), as in liblinear. That
takes a pass for each class, has no example weights, and lets only one thread train at a time.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from streamclf.jit.arrays import Array, aligned_zeros
from streamclf.jit.compiler import lean_kernel
from streamclf.jit.lanes import LANES, at_least, lanes, load, prefetch, store, total
from streamclf.learning.linear import Linear

F = np.float32

TOLERANCE = 0.002  # the squared gradient left, as a share of the first pass's
MOST_PASSES = 50
# Where examples outgrow the processor's cache, a jump to a random one costs more than the work on it.
# So a pass makes about this many jumps at most, and takes a run of examples after each.
JUMPS, LONGEST_RUN = 16_384, 64
# With that many examples, most lie beyond their margins and teach nothing. Only some passes look at those.
FULL_PASS_ONE_IN = 4
_AHEAD = 4  # examples
_MOST_THREADS = 4  # each has 64 bytes an example


@lean_kernel
def _descend(vectors: Any, order: Array, examples: Any, lane_marks: Any, freedoms: Any, found: Any) -> Any:
    """One pass; gives the sum of the squared projected gradients. The last row of `weights` is the bias.

    An example's `own` row of the marks has a 1 in the lane of each class that it belongs to. It is
    `active` while any of its duals is above zero.
    """
    duals, weights, active = found
    starts, terms, values = vectors
    own, own_slack, other_slack = examples
    marks, in_use = lane_marks
    bias, left = (len(weights) - 1) * LANES, 0.0
    for place in range(len(order)):
        i, following = order[place], order[min(place + 1, len(order) - 1)]
        later = order[min(place + _AHEAD, len(order) - 1)]
        prefetch(duals, later * LANES)
        for j in range(starts[later], starts[later + 1], LANES):
            prefetch(terms, j)
            prefetch(values, j)
        for j in range(starts[following], starts[following + 1]):
            prefetch(weights, terms[np.uint64(j)] * LANES)
        scores, square = load(weights, bias), F(1)
        for j in range(starts[i], starts[i + 1]):
            scores = scores + load(weights, terms[np.uint64(j)] * LANES) * values[np.uint64(j)]
            square += values[np.uint64(j)] * values[np.uint64(j)]
        mark, dual = load(marks, own[i] * LANES), load(duals, i * LANES)
        signs = mark * F(2) - load(in_use, 0)
        slack = mark * (own_slack[i] - other_slack[i]) + other_slack[i]
        if freedoms is None:
            own_rate, other_rate = F(1) / (square + own_slack[i]), F(1) / (square + other_slack[i])
            curvature, rate = slack + square, mark * (own_rate - other_rate) + other_rate
        else:
            curvature = slack + load(freedoms[1], i * LANES)
            rate = lanes(1) / curvature
        # dual = max(dual - (sign * score - 1 + slack * dual) / (square + slack), 0)
        gradient = scores * signs - load(in_use, 0) + slack * dual
        moved = at_least(dual - gradient * rate, F(0))
        change = (moved - dual) * signs
        projected = change * curvature
        squared = total(projected * projected)
        if squared > 0:
            left += squared
            store(duals, i * LANES, moved)
            active[i] = total(moved) > 0
            store(weights, bias, load(weights, bias) + change)
            for j in range(starts[i], starts[i + 1]):
                at = terms[np.uint64(j)] * LANES
                move = change if freedoms is None else change * load(freedoms[0], at)
                store(weights, at, load(weights, at) + move * values[np.uint64(j)])
    return left


def _in_runs(rows: int, run: int, random: np.random.Generator) -> Array:
    order = (random.permutation(-(-rows // run))[:, None] * run + np.arange(run)).ravel()
    return np.asarray(order[order < rows])


def add_svms(
    matrix: Array,
    vectors: csr_matrix,
    targets: Array,
    own_costs: Array,
    other_costs: Array,
    tick: Callable[[], None],
    members: Array | None = None,
    freedom: Callable[[slice], Array] | None = None,
) -> Linear:
    """`matrix`, terms x classes, plus the SVMs. The costs are each example's, in its own classes' SVMs and
    in the others'.

    With `members`, a target is a row of that, which marks any number of classes. `freedom` gives terms x
    some classes: each SVM sees a term's value times the square root of that.
    """
    (rows, terms), classes = vectors.shape, matrix.shape[1]
    run = min(max(rows // JUMPS, 1), LONGEST_RUN)
    if run > 1:  # a corpus may be sorted by label, and a run must not be
        mixed = np.random.default_rng(0).permutation(rows)
        vectors, targets = vectors[mixed], targets[mixed]
        own_costs, other_costs = own_costs[mixed], other_costs[mixed]
    entries = vectors.indptr, vectors.indices, vectors.data
    examples = targets.astype(np.int32), (0.5 / own_costs).astype(F), (0.5 / other_costs).astype(F)
    table = np.eye(classes, dtype=np.bool_) if members is None else members
    bias = np.empty(classes, F)

    def solve(first: int) -> int:
        width, random = min(LANES, classes - first), np.random.default_rng(0)
        marks, freedoms = aligned_zeros(len(table)), None
        marks[:, :width] = table[:, first : first + width]
        if freedom:
            free = aligned_zeros(terms)
            free[:, :width] = freedom(slice(first, first + width))
            freedoms = (
                free,
                csr_matrix((vectors.data**2, vectors.indices, vectors.indptr), vectors.shape) @ free + 1,
            )
        lane_marks = marks, (np.arange(LANES) < width).astype(F)
        _, weights, active = found = aligned_zeros(rows), aligned_zeros(terms + 1), np.zeros(rows, np.bool_)
        enough, settled = 0.0, False
        for number in range(MOST_PASSES):
            full = run == 1 or settled or number == 0 or number % FULL_PASS_ONE_IN == 1
            order = _in_runs(rows, run, random)
            left = _descend(
                entries, order if full else order[active[order]], examples, lane_marks, freedoms, found
            )
            enough = enough if number else TOLERANCE * left
            if (settled := left <= enough) and full:
                break
        matrix[:, first : first + width] += weights[:-1, :width]
        bias[first : first + width] = weights[-1, :width]
        return width

    # Each sixteen classes are solved alone, so the result is the same on any number of cores.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS), "svm") as threads:
        for width in (threads.map if run > 1 else map)(solve, range(0, classes, LANES)):
            for _ in range(width):
                tick()
    return Linear(matrix, bias)
