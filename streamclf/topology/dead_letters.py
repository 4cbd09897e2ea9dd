"""A dead letter is the refused message, with headers that say why and where it came from."""

import hashlib

from confluent_kafka import Message

from streamclf.kafka.headers import Headers, headers_of

REASON, MESSAGE, SOURCE, CODE, FINGERPRINT, OMITTED = _OURS = tuple(
    f"streamclf.{name}" for name in ("reason", "message", "source", "code", "fingerprint", "omitted")
)


def original_headers(message: Message) -> Headers:
    return [header for header in headers_of(message) if header[0] not in _OURS]


def fingerprint(message: Message) -> str:
    """Tells a message from one that a re-created topic has at the same offset."""
    digest = hashlib.sha256(b"%d/%r/" % (message.timestamp()[1], message.key()))
    digest.update(message.value() or b"")
    return digest.hexdigest()[:16]
