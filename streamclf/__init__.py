"""A text classifier that lives on Kafka."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamclf.errors import ExtractionError, StreamclfError

if TYPE_CHECKING:
    from streamclf.corpus import read_corpus
    from streamclf.corpus.rules import Rule, read_rules
    from streamclf.documents import extract
    from streamclf.learning import train
    from streamclf.learning.suspects import audit
    from streamclf.model import Model
    from streamclf.model.classifier import Classifier
    from streamclf.topology.client import Client

__all__ = [
    "Classifier",
    "Client",
    "ExtractionError",
    "Model",
    "Rule",
    "StreamclfError",
    "audit",
    "extract",
    "read_corpus",
    "read_rules",
    "train",
]

# Imported on first use: numba and Kafka would cost every command, and every parser process, a second.
_HOMES = {
    "Classifier": "streamclf.model.classifier",
    "Client": "streamclf.topology.client",
    "Model": "streamclf.model",
    "Rule": "streamclf.corpus.rules",
    "audit": "streamclf.learning.suspects",
    "extract": "streamclf.documents",
    "read_corpus": "streamclf.corpus",
    "read_rules": "streamclf.corpus.rules",
    "train": "streamclf.learning",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'streamclf' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]
