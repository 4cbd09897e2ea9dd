"""A recipe is a named choice for each slot of the pipeline."""

from collections.abc import Callable
from typing import NamedTuple

from scipy.sparse import csr_matrix

from streamclf.errors import TrainingError
from streamclf.learning import default
from streamclf.learning.counting import Counts
from streamclf.learning.linear import Linear
from streamclf.learning.weighting import Weighting
from streamclf.text.features import Features
from streamclf.text.folding import Array


class Recipe(NamedTuple):
    """Each slot gets (documents, their classes, the number of classes). In a fold, a class may be empty.

    `select` gives ascending columns. `learn` may call its last argument once for each class that is done.
    """

    name: str
    features: Features
    select: Callable[[Counts, Array, int], Array]
    weigh: Callable[[Counts, Array, int], Weighting]
    learn: Callable[[csr_matrix, Array, int, Callable[[], None]], Linear]


def find_recipe(name: str) -> Recipe:
    if name != "default":
        raise TrainingError(f"there is no recipe {name!r}; the recipes are: default")
    return Recipe(name, Features(), default.select, default.weigh, default.learn)
