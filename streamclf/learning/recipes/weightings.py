"""The weightings that a recipe can name."""

from typing import ClassVar, Literal

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.learning.counting import Counts
from streamclf.learning.recipes import default
from streamclf.learning.recipes.part import Part
from streamclf.learning.weighting import Weighting
from streamclf.model.file import Tf


class DefaultWeighting(Part, tag="default", frozen=True):
    def __call__(self, counts: Counts, targets: Array, classes: int) -> Weighting:
        return default.weigh(counts, targets, classes)


class TfIdf(Part, tag="tf-idf", frozen=True):
    uses_labels: ClassVar[bool] = False
    tf: Tf = "log"
    idf: Literal["smooth", "plain", "thuctc", "none"] = "smooth"
    normalise: bool = True

    def __call__(self, counts: Counts, targets: Array, classes: int) -> Weighting:
        total, df = len(targets), np.maximum(counts.frequencies(), 1)
        match self.idf:
            case "smooth":
                idf = np.log((1 + total) / (1 + df)) + 1
            case "plain":
                idf = np.log(total / df)
            case "thuctc":
                idf = np.log((total + 1) / df)
            case "none":
                idf = np.ones(len(df))
        return Weighting(idf, self.tf, self.normalise)


WeightingChoice = DefaultWeighting | TfIdf
