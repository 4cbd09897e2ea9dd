"""A message's headers."""

from collections.abc import Sequence

from confluent_kafka import Message

Headers = Sequence[tuple[str, bytes | None]]


def headers_of(message: Message) -> Headers:
    try:
        return message.headers() or ()  # type: ignore[return-value]
    except (UnicodeDecodeError, SystemError):
        # The protocol demands UTF-8 names, and confluent-kafka gives no access to any others.
        return ()
