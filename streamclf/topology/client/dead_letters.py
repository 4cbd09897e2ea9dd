"""Listing dead letters, and sending them round again."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from itertools import islice

from confluent_kafka import Message
from pydantic import BaseModel

from streamclf.kafka.headers import headers_of
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.kafka.table import Table
from streamclf.topology.dead_letters import MESSAGE, OMITTED, REASON, SOURCE, original_headers
from streamclf.topology.topics import Topology

_REPLAYED = "replayed/"


class DeadLetter(BaseModel):
    source: str
    reason: str
    message: str
    key: str | None
    size: int | None
    """None where the message was too big to copy; it is still at its source."""
    time: datetime


class Replay(BaseModel):
    replayed: list[str] = []
    lost: list[str] = []
    """Sources that cannot be sent again: too big to copy and since deleted, or too big for their topic."""


class DeadLetterClient:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology

    def list(self, *, reason: str | None = None, last: int | None = None) -> Iterator[DeadLetter]:
        """Those not yet replayed, oldest first, once each. `last` bounds how many messages are read."""
        return (letter for letter, _ in self._open(reason, (), last))

    def replay(self, *, reason: str | None = None, sources: Collection[str] = ()) -> Replay:
        """Send them to the topic they came from. One that fails again comes back under a new source."""
        settings, publisher, outcome = self._topology.settings, self._topology.publisher(), Replay()
        letters = self._open(reason, sources, None)
        while some := list(islice(letters, 20)):
            sent = [letter.source for letter, message in some if self._resend(publisher, letter, message)]
            publisher.flush()
            for source in sent:
                publisher.send(settings.state_topic, _REPLAYED + source, b"{}")
            outcome.replayed += sent
            outcome.lost += [letter.source for letter, _ in some if letter.source not in sent]
        publisher.flush()
        return outcome

    def _resend(self, publisher: Publisher, letter: DeadLetter, copy: Message) -> bool:
        settings, source = self._topology.settings, Source.parse(letter.source)
        if source is None or source.topic not in (settings.documents_topic, settings.feedback_topic):
            return False
        message = copy if letter.size is not None else next(self._topology.reader.pick([source]), None)
        if message is None:
            return False
        # A document without a key or an id is known by its source, and keeps that name.
        key = message.key() or (letter.source if source.topic == settings.documents_topic else None)
        if fits := publisher.fits(source.topic, key, message.value(), original_headers(message)):
            publisher.send(source.topic, key, message.value(), original_headers(message))
        return fits

    def _open(
        self, reason: str | None, sources: Collection[str], last: int | None
    ) -> Iterator[tuple[DeadLetter, Message]]:
        topology = self._topology
        topology.connect()
        state = Table(topology.reader, topology.settings.state_topic, lambda _: True)
        state.refresh()
        seen = {key.removeprefix(_REPLAYED) for key in state.rows if key.startswith(_REPLAYED)}
        for message in topology.reader.latest(topology.settings.dead_letters_topic, last or 2**62):
            headers = {name: (data or b"").decode(errors="replace") for name, data in headers_of(message)}
            source, key = headers.get(SOURCE, ""), message.key()
            if (
                source in seen
                or (sources and source not in sources)
                or reason not in (None, headers.get(REASON))
            ):
                continue
            seen.add(source)
            letter = DeadLetter(
                source=source,
                reason=headers.get(REASON, ""),
                message=headers.get(MESSAGE, ""),
                key=key[:1000].decode(errors="replace") if key else None,
                size=None if OMITTED in headers else len(message.value() or b""),
                time=datetime.fromtimestamp(max(0, message.timestamp()[1]) / 1000, UTC),
            )
            yield letter, message
