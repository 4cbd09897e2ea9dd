"""`Model`, the compiled scorers, the file format and results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamclf.model.model import Model

__all__ = ["Model"]


def __getattr__(name: str) -> Any:
    # On first use, so that a client reads results without waiting for numba.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("streamclf.model.model").Model
