"""`Model`, the compiled scorers and the file format."""

from streamclf.model.explanation import Span
from streamclf.model.model import Model
from streamclf.model.predictions import Predictions

__all__ = ["Model", "Predictions", "Span"]
