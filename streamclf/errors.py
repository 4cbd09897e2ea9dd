"""Every error that streamclf raises for a cause outside itself."""

from typing import Literal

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
    """The root. A message names the thing, the cause and the next step."""


class ExtractionError(StreamclfError):
    """A document or message was refused; `reason` is what its dead letter carries."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason: Reason = reason

    def detached(self) -> "ExtractionError":
        """A copy to keep. The traceback would hold on to every frame, and so to a batch and its model."""
        return ExtractionError(self.reason, str(self))


class CorpusError(StreamclfError):
    """A corpus cannot be read, or is ambiguous."""


class ModelError(StreamclfError):
    """A model is damaged, missing, or from a newer release."""


class RuleError(StreamclfError):
    """A rule cannot be followed, or the stored rules cannot be read."""


class TrainingError(StreamclfError):
    """These examples, or this recipe, cannot make a model."""


class SettingsError(StreamclfError):
    """A flag, variable or settings file is wrong."""


class BrokerError(StreamclfError):
    """Kafka cannot be reached, or refused a request."""


class SchemaRegistryUnavailable(StreamclfError):
    """A schema is needed, and the registry cannot be reached or refuses to answer. No message is at fault."""


class RequestError(StreamclfError):
    """A client was asked for something that the topology would refuse or cannot find."""
