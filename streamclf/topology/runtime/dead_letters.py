"""A service's way to refuse messages: each becomes a dead letter, and is counted and logged."""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from confluent_kafka import Message

from streamclf.errors import ExtractionError
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.topology.dead_letters import (
    CODE,
    FINGERPRINT,
    MESSAGE,
    OMITTED,
    REASON,
    SOURCE,
    fingerprint,
    original_headers,
)
from streamclf.topology.runtime.metrics import Metrics

log = logging.getLogger(__name__)

_NOTE_CHARS = 1000


class Refused(NamedTuple):
    message: Message | None
    """None for a batch that cannot be unpacked."""
    error: ExtractionError
    source: Source


class DeadLetterWriter:
    def __init__(self, topic: str, publisher: Publisher, metrics: Metrics) -> None:
        self._topic = topic
        self._publisher = publisher
        self._metrics = metrics

    def send(self, refused: Sequence[Refused]) -> None:
        for each in refused:
            self._send(*each)
        for reason, count in Counter(each.error.reason for each in refused).items():
            self._metrics.dead_letters.labels(reason).inc(count)
            first = next(each.source for each in refused if each.error.reason == reason)
            log.warning("dead letters: %d %s, from %s", count, reason, first)

    def _send(self, message: Message | None, error: ExtractionError, source: Source) -> None:
        notes = {
            REASON: error.reason,
            MESSAGE: str(error)[:_NOTE_CHARS],
            SOURCE: str(source),
            CODE: json.dumps({"code": error.code, "values": error.values}),
            FINGERPRINT: fingerprint(Message(value=str(error).encode()) if message is None else message),
        }
        ours = [(name, text.encode(errors="replace")) for name, text in notes.items()]
        key = None
        if message is not None:
            key, headers = message.key(), [*original_headers(message), *ours]
            if self._publisher.fits(self._topic, key, message.value(), headers):
                return self._publisher.send(self._topic, key, message.value(), headers)
        self._publisher.send(self._topic, key and key[:_NOTE_CHARS], b"", [*ours, (OMITTED, b"true")])
