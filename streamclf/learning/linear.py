"""Learners that end as a weight matrix, and the call to liblinear."""

import ctypes
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from liblinear import liblinear
from scipy.sparse import csr_matrix

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel
from streamclf.model.linear import linear_arrays

# liblinear shuffles with the C library's rand(), of which a process has one.
_RANDOM = threading.Lock()
_NODE = np.dtype([("index", np.intc), ("value", np.double)], align=True)


class Linear(NamedTuple):
    """scores = vectors @ matrix + bias. The matrix is terms x classes."""

    matrix: Array
    bias: Array

    @property
    def name(self) -> str:
        return "linear"

    def scores(self, vectors: csr_matrix) -> Array:
        return np.asarray(vectors @ self.matrix + self.bias)

    def lifted(self, lifts: Array) -> "Linear":
        return Linear(self.matrix, self.bias + lifts)

    def arrays(self) -> dict[str, Array]:
        return linear_arrays(self.matrix, self.bias)


@lean_kernel
def _fill(
    starts: Array, terms: Array, values: Array, last: int, bias: float, indices: Array, numbers: Array
) -> None:
    """A row of liblinear's is its terms counted from 1, the bias as term `last`, then -1."""
    at = 0
    for i in range(len(starts) - 1):
        for j in range(starts[i], starts[i + 1]):
            indices[at], numbers[at] = terms[j] + 1, values[j]
            at += 1
        indices[at], numbers[at], indices[at + 1] = last, bias, -1
        at += 2


class LiblinearProblem:
    """Vectors in liblinear's layout. Its own converter would sort each row and compile on every start."""

    def __init__(self, vectors: csr_matrix, bias: float) -> None:
        rows, self.terms = vectors.shape
        self.bias = bias
        self._nodes = nodes = np.empty(vectors.nnz + 2 * rows, _NODE)
        _fill(
            vectors.indptr,
            vectors.indices,
            vectors.data,
            self.terms + 1,
            bias,
            nodes["index"],
            nodes["value"],
        )
        self._rows = nodes.ctypes.data + (vectors.indptr[:-1] + 2 * np.arange(rows)) * _NODE.itemsize

    def solve(self, positive: Array, options: str) -> tuple[Array, float]:
        """The weights and bias that tell the positive rows from the others."""
        rows, signs = self._rows, np.where(positive, 1.0, -1.0)
        if signs.min() == signs.max():
            return np.zeros(self.terms), signs[0]
        problem = liblinear.problem.__new__(liblinear.problem)
        problem.l, problem.n, problem.bias = len(rows), self.terms + 1, self.bias
        problem.y = ctypes.cast(signs.ctypes.data, type(problem.y))
        problem.x = ctypes.cast(rows.ctypes.data, type(problem.x))
        parameter = liblinear.parameter(f"{options} -q")
        with _RANDOM:
            liblinear.liblinear.set_print_string_function(parameter.print_func)
            ctypes.CDLL(None).srand(1)
            model = liblinear.toPyModel(liblinear.liblinear.train(problem, parameter))
        weights = np.ctypeslib.as_array(model.w, (self.terms + 1,)) * model.label[0]
        return weights[:-1], weights[-1] * self.bias


def one_against_rest(
    vectors: csr_matrix,
    targets: Array,
    classes: int,
    tick: Callable[[], None],
    options: str,
    bias: float = 1.0,
) -> Linear:
    """Train each class with these liblinear options; a bias of 0 is none."""
    problem = LiblinearProblem(vectors, bias)
    matrix, biases = np.empty((classes, problem.terms), np.float32), np.empty(classes, np.float32)
    for k in range(classes):
        matrix[k], biases[k] = problem.solve(targets == k, options)
        tick()
    return Linear(np.ascontiguousarray(matrix.T), biases)
