"""Kafka's access rights, and errors that name the one that is missing."""

from typing import Literal, NamedTuple

from confluent_kafka import KafkaError

from streamclf.errors import BrokerError

Operation = Literal["Read", "Write", "Describe", "DescribeConfigs", "Create"]


class Right(NamedTuple):
    operation: Operation
    kind: Literal["topic", "group"]
    name: str
    prefixed: bool = False
    """Whether it covers every name that starts so."""

    def __str__(self) -> str:
        return f"{self.operation} on the {self.kind} {self.name}"


class Forbidden(BrokerError):
    """Asking again will not help until someone grants the right."""


_KINDS = {KafkaError.TOPIC_AUTHORIZATION_FAILED: "topic", KafkaError.GROUP_AUTHORIZATION_FAILED: "group"}


def refusal(action: str, error: KafkaError, *needs: Right) -> BrokerError:
    """The error to raise, where `action` needed these rights."""
    for right in needs:
        if right.kind == _KINDS.get(error.code()):
            return forbidden(action, right)
        if right.operation == "Write" and error.code() == KafkaError.CLUSTER_AUTHORIZATION_FAILED:
            # The answer to a producer that asks for its id, and may write nowhere.
            return forbidden(action, f"{right} (or, before Kafka 2.8, IdempotentWrite on the cluster)")
    return BrokerError(f"{action}: {error.str()}")


def forbidden(action: str, right: Right | str) -> Forbidden:
    return Forbidden(
        f"{action}: this Kafka user lacks the right {right}; `streamclf topics` lists what each role needs",
        code="forbidden",
    )
