"""The address of one message: `topic/partition/offset`."""

import re
from typing import NamedTuple, Self

from confluent_kafka import Message

SOURCE_PATTERN = r"^([A-Za-z0-9._-]+)/([0-9]{1,9})/([0-9]{1,18})$"


class Source(NamedTuple):
    topic: str
    partition: int
    offset: int

    @classmethod
    def of(cls, message: Message) -> Self:
        return cls(message.topic() or "", message.partition() or 0, message.offset() or 0)

    @classmethod
    def parse(cls, text: str) -> Self | None:
        match = re.fullmatch(SOURCE_PATTERN, text)
        return cls(match[1], int(match[2]), int(match[3])) if match else None

    def __str__(self) -> str:
        return f"{self.topic}/{self.partition}/{self.offset}"
