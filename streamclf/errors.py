"""Every error that streamclf raises for a cause outside itself."""

from typing import Any, Literal, Self

Reason = Literal[
    "invalid_message",
    "unsupported",
    "encrypted",
    "no_text",
    "corrupt",
    "too_large",
    "timeout",
    "unknown_document",
]


class StreamclfError(Exception):
    """The root. A message names the thing, the cause and the next step.

    `code` and `values` say the same to programs, and to pages in other languages. Each class has a code, and
    an error has one of its own where a reader needs more than that.
    """

    code = "failed"

    def __init__(self, message: str, code: str | None = None, **values: str | float) -> None:
        super().__init__(message)
        self.code, self.values = code or self.code, values

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "values": self.values, "message": str(self)}

    def detached(self) -> Self:
        """A copy to keep. The traceback would hold on to every frame, and so to a batch and its model."""
        copy = type(self).__new__(type(self), *self.args)
        vars(copy).update(vars(self))
        return copy


class ExtractionError(StreamclfError):
    """A document or message was refused; `reason` is what its dead letter carries."""

    def __init__(self, reason: Reason, message: str, code: str | None = None, **values: str | float) -> None:
        super().__init__(message, code or reason, **values)
        self.reason: Reason = reason


class CorpusError(StreamclfError):
    """A corpus cannot be read, or is ambiguous."""

    code = "corpus"


class ModelError(StreamclfError):
    """A model is damaged, missing, or from a newer release."""

    code = "model"


class RuleError(StreamclfError):
    """A rule cannot be followed, or the stored rules cannot be read."""

    code = "rules"


class TrainingError(StreamclfError):
    """These examples, or this recipe, cannot make a model."""

    code = "training"


class SettingsError(StreamclfError):
    """A flag, variable or settings file is wrong."""

    code = "settings"


class BrokerError(StreamclfError):
    """Kafka cannot be reached, or refused a request."""

    code = "broker"


class SchemaRegistryUnavailable(StreamclfError):
    """A schema is needed, and the registry cannot be reached or refuses to answer. No message is at fault."""

    code = "registry"


class RequestError(StreamclfError):
    """A client was asked for something that the topology would refuse or cannot find."""

    code = "refused"
