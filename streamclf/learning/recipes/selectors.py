"""Selectors: which terms a model keeps. Each gives ascending columns of the counts."""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from streamclf.jit.arrays import Array
from streamclf.learning.class_sums import add_by_class
from streamclf.learning.counting import Counts
from streamclf.learning.recipes import default
from streamclf.learning.recipes.part import Count, Part, Share


class ClassTerms(NamedTuple):
    """The terms that a class holds, how many of its documents hold each, and how many it has."""

    label: int
    terms: Array
    inside: Array
    size: int


def by_class(matrix: csr_matrix, targets: Array) -> Iterator[ClassTerms]:
    """One class at a time, because classes x terms may not fit in memory. Empty classes are left out."""
    for label in np.unique(targets).tolist():
        documents, sums = np.flatnonzero(targets == label), np.zeros((1, matrix.shape[1]), np.float32)
        (found,) = add_by_class(sums, matrix, np.zeros_like(targets), rows=documents, presence=True)
        terms = np.flatnonzero(found > 0)
        yield ClassTerms(label, terms, found[terms].astype(np.float64), len(documents))


def _best(scores: Array, eligible: Array, count: int) -> Array:
    """The `count` best of the eligible places, ascending."""
    places = np.flatnonzero(eligible)
    if len(places) <= count:
        return places
    return np.asarray(places[default.best_terms(scores[places], count)])


class DefaultSelector(Part, tag="default", frozen=True):
    uses_labels: ClassVar[bool] = False

    def __call__(self, counts: Counts, targets: Array, classes: int) -> Array:
        return default.select(counts, targets, classes)


class Frequency(Part, tag="frequency", frozen=True):
    uses_labels: ClassVar[bool] = False
    terms: Count = 200_000
    min_documents: Count = 1

    def __call__(self, counts: Counts, targets: Array, classes: int) -> Array:
        df = counts.frequencies()
        return _best(df, df >= self.min_documents, self.terms)


def chi_square(counts: Counts, targets: Array) -> Array:
    # max over classes of (AD - BC)^2 / ((A+C)(B+D)(A+B)(C+D)), where AD - BC = A N - df n
    total, df = len(targets), counts.frequencies().astype(np.float64)
    best = np.zeros(len(df))
    for _, terms, inside, size in by_class(counts.matrix, targets):
        gap = df * size
        gap[terms] -= inside * total
        np.maximum(best, gap * gap / max(size * (total - size), 1), out=best)
    return np.asarray(best / np.maximum(df * (total - df), 1))


class ChiSquare(Part, tag="chi-square", frozen=True):
    terms: Count = 5000
    min_documents: Count = 2

    def __call__(self, counts: Counts, targets: Array, classes: int) -> Array:
        return _best(chi_square(counts, targets), counts.frequencies() >= self.min_documents, self.terms)


def probability_ratio(counts: Counts, targets: Array) -> Array:
    # max over the classes that hold t of P(t | c) / P(t | not c), with P = (documents with t + 1) / (all + 2)
    total, df = len(targets), counts.frequencies()
    best = np.zeros(len(df))
    for _, terms, inside, size in by_class(counts.matrix, targets):
        ratio = (inside + 1) / (size + 2) * (total - size + 2) / (df[terms] - inside + 1)
        best[terms] = np.maximum(best[terms], ratio)
    return best


class Scalable(Part, tag="scalable", frozen=True):
    """Scalable term selection: the fewer terms are kept, the more their coverage counts."""

    terms: Count = 5000
    min_documents: Count = 2

    def __call__(self, counts: Counts, targets: Array, classes: int) -> Array:
        df = counts.frequencies()
        places = np.flatnonzero(df >= self.min_documents)
        if len(places) <= self.terms:
            return places
        # Coverage is the mean number of terms that a document holds. The aim is L ^ (0.085 ln k).
        aim = (df.sum() / len(targets)) ** (0.085 * np.log(self.terms))
        ratio, df = probability_ratio(counts, targets)[places], df[places]
        by_ratio, by_df = (1 / np.log(np.maximum(values, 1 + 1e-9)) for values in (ratio, df))
        low, high, everything = 0.0, 1.0, np.ones(len(places), np.bool_)
        for _ in range(16):
            # score = 1 / (l / ln PR + (1 - l) / ln df)
            balance = (low + high) / 2
            kept = _best(1 / (balance * by_ratio + (1 - balance) * by_df), everything, self.terms)
            low, high = (balance, high) if df[kept].sum() / len(targets) > aim else (low, balance)
        return np.asarray(places[kept])


def mutual_information(own: ClassTerms, df: Array, total: int) -> Array:
    """Between "holds the term" and "is in the class", for the terms that the class holds."""
    # sum over the four cells of (cell / N) ln(cell N / (row column))
    inside, size = own.inside, own.size
    cells = (
        (inside, df * size),
        (df - inside, df * (total - size)),
        (size - inside, (total - df) * size),
        (total - size - df + inside, (total - df) * (total - size)),
    )
    logs = (cell * np.log(np.maximum(cell, 1) * total / np.maximum(margins, 1)) for cell, margins in cells)
    return np.asarray(sum(logs) / total)


def word_entropy(counts: Counts, targets: Array) -> Array:
    # -sum P ln P over M classes, with P(c | t) = (A + 1) / (df + M), or any rare word would look pure
    df = counts.frequencies()
    spread, sums = df + len(np.unique(targets)), np.zeros(len(df))
    for _, terms, inside, _ in by_class(counts.matrix, targets):
        sums[terms] += (inside + 1) * np.log1p(inside)
    return np.asarray(np.log(spread) - sums / spread)


def kl_distance(counts: Counts, targets: Array) -> Array:
    # P(t) sum over classes of P(c | t) ln(P(c | t) / P(c))
    total, df = len(targets), counts.frequencies()
    sums = np.zeros(len(df))
    for _, terms, inside, size in by_class(counts.matrix, targets):
        sums[terms] += inside * np.log(inside * total / (df[terms] * size))
    return sums / total


class _PerClass(Part, frozen=True):
    """Each class ranks the words that are commoner in it than elsewhere, and keeps the best."""

    terms_per_class: Count = 3000
    min_documents: Count = 1

    def _keep(self, counts: Counts, targets: Array, scores: Array | None) -> Array:
        df, total = counts.frequencies(), len(targets)
        kept = np.zeros(len(df), np.bool_)
        for own in by_class(counts.matrix, targets):
            found = df[own.terms]
            ranks = mutual_information(own, found, total) if scores is None else scores[own.terms]
            eligible = (found >= self.min_documents) & (own.inside * total >= found * own.size)
            kept[own.terms[_best(ranks, eligible, self.terms_per_class)]] = True
        return np.flatnonzero(kept)


class MutualInformation(_PerClass, tag="mutual-information", frozen=True):
    def __call__(self, counts: Counts, targets: Array, classes: int) -> Array:
        return self._keep(counts, targets, None)


class WordEntropy(_PerClass, tag="entropy", frozen=True):
    def __call__(self, counts: Counts, targets: Array, classes: int) -> Array:
        return self._keep(counts, targets, -word_entropy(counts, targets))


class KlDistance(_PerClass, tag="kl", frozen=True):
    def __call__(self, counts: Counts, targets: Array, classes: int) -> Array:
        return self._keep(counts, targets, kl_distance(counts, targets))


class CutOffs(Part, frozen=True):
    """The concentration method's Pmin, Cmin, Pmax and FCmin."""

    min_class_documents: Count = 1
    min_class_share: Share = 0.0
    max_classes: Count = 2000
    min_concentration: Share = 0.0

    def concentrations(self, matrix: csr_matrix, targets: Array) -> tuple[Array, Array, list[ClassTerms]]:
        """Each term's documents and classes, and each class's surviving terms, with FC as `inside`."""
        df, holders = np.zeros((2, matrix.shape[1]))
        classes = list(by_class(matrix, targets))
        for _, terms, inside, _ in classes:
            df[terms] += inside
            holders[terms] += 1
        survivors = []
        for label, terms, inside, size in classes:
            # FC = C1 C2 = (F / n)(F / df), normalised over the class's terms
            focus = inside / size * inside / df[terms]
            focus /= np.sqrt((focus * focus).sum()) or 1
            kept = (inside >= self.min_class_documents) & (inside / size >= self.min_class_share)
            kept &= (holders[terms] <= self.max_classes) & (focus >= self.min_concentration)
            survivors.append(ClassTerms(label, terms[kept], focus[kept], size))
        return df, holders, survivors


class Concentrated(CutOffs, tag="concentration", frozen=True):
    """The terms that pass the cut-offs in some class. Unstated cut-offs are the published ones."""

    min_class_documents: Count = 2
    min_class_share: Share = 0.01
    max_classes: Count = 6
    min_concentration: Share = 0.005

    def __call__(self, counts: Counts, targets: Array, classes: int) -> Array:
        _, _, survivors = self.concentrations(counts.matrix, targets)
        return np.unique(np.concatenate([own.terms for own in survivors]))


Selector = (
    DefaultSelector
    | Frequency
    | ChiSquare
    | Scalable
    | MutualInformation
    | WordEntropy
    | KlDistance
    | Concentrated
)
