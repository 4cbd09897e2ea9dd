"""A dead letter is the refused message, with headers that say why and where it came from."""

from confluent_kafka import Message

from streamclf.kafka.headers import Headers, headers_of

REASON, MESSAGE, SOURCE, OMITTED = (
    f"streamclf.{name}" for name in ("reason", "message", "source", "omitted")
)


def original_headers(message: Message) -> Headers:
    return [header for header in headers_of(message) if header[0] not in (REASON, MESSAGE, SOURCE, OMITTED)]
