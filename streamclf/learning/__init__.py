"""Selection, weighting, learners, recipes, calibration and evaluation."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamclf.learning.training import Fit, fit, train

__all__ = ["Fit", "fit", "train"]


def __getattr__(name: str) -> Any:
    # On first use, so that evaluation does not wait for scipy and liblinear.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from streamclf.learning import training

    return getattr(training, name)
