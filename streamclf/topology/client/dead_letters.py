"""Listing dead letters, sending them round again, and dismissing them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from confluent_kafka import Message
from pydantic import BaseModel, Field

from streamclf.corpus.columns import as_text
from streamclf.corpus.paths import value_at
from streamclf.errors import ExtractionError
from streamclf.kafka.headers import headers_of
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.kafka.table import Table
from streamclf.topology.client.state_lock import locked
from streamclf.topology.codec.json_records import parse_json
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
from streamclf.topology.messages import is_json
from streamclf.topology.topics import Topology

# The state topic's key for a dead letter that was replayed or dismissed.
_CLOSED = "replayed/"
# How much is closed under one hold of the lock, and so is sent again if the client dies meanwhile.
_STEP_LETTERS, _STEP_BYTES = 200, 32 * 2**20
_NAME_CHARS = 1000


class DeadLetter(BaseModel):
    source: str
    reason: str
    message: str
    code: str
    """With `values`, what `message` says, for programs and for pages in other languages."""
    values: dict[str, Any]
    key: str | None
    id: str | None
    """Like `filename`, from the message itself, if that is JSON."""
    filename: str | None
    size: int | None
    """None where the message was too big to copy; it is still at its source."""
    time: datetime
    place: str = Field(exclude=True)
    """Of the dead letter itself, in its own topic."""


class Replay(BaseModel):
    replayed: list[str] = []
    lost: list[str] = []
    """Sources that cannot be sent again: too big to copy and since deleted, or too big for their topic."""
    attached: list[str] = []
    """Sources that were left, since their topic is not streamclf's own."""


class _Open(NamedTuple):
    copy: Message
    source: str
    headers: dict[str, str]

    @property
    def mark(self) -> str:
        return _CLOSED + "/".join(filter(None, [self.source, self.headers.get(FINGERPRINT)]))


class DeadLetterClient:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology

    def replay(
        self, *, reason: str | None = None, sources: Collection[str] = (), send: bool = False
    ) -> Replay:
        """Send them to the topic they came from, once each, however many clients do so at a time.

        One that fails again comes back under a new source. Only `send` writes to an attached documents topic.
        """
        settings, outcome = self._topology.settings, Replay()
        writable = {settings.feedback_topic}
        if send or not settings.documents_attached:
            writable.add(settings.documents_topic)

        def resend(publisher: Publisher, found: _Open) -> bool:
            source = Source.parse(found.source)
            if source and source.topic not in writable:
                outcome.attached.append(found.source)
            elif source and self._resend(publisher, found, source):
                return True
            else:
                outcome.lost.append(found.source)
            return False

        outcome.replayed = self._close(reason, sources, resend)
        return outcome

    def dismiss(self, *, reason: str | None = None, sources: Collection[str] = ()) -> list[str]:
        """Take them off the list without sending them, and return their sources."""
        return self._close(reason, sources, lambda *_: True)

    def _close(
        self, reason: str | None, sources: Collection[str], handle: Callable[[Publisher, _Open], bool]
    ) -> list[str]:
        """Mark those for which `handle` is true, once what it sent is in Kafka."""
        topic, publisher = self._topology.settings.state_topic, self._topology.publisher()
        state, closed = self._state(), []
        for step in _steps(self._open(state, reason, sources, None)):
            with locked("replaying", topic, state, publisher):
                handled = [
                    found for found in step if found.mark not in state.rows and handle(publisher, found)
                ]
                publisher.flush()
                for found in handled:
                    publisher.send(topic, found.mark, b"{}")
                publisher.flush()
            closed += [found.source for found in handled]
        return closed

    def _resend(self, publisher: Publisher, found: _Open, source: Source) -> bool:
        if (message := self._original(found)) is None:
            return False
        # A document without a key or an id is known by its source, and keeps that name.
        key = message.key() or (
            str(source) if source.topic == self._topology.settings.documents_topic else None
        )
        if fits := publisher.fits(source.topic, key, message.value(), original_headers(message)):
            publisher.send(source.topic, key, message.value(), original_headers(message))
        return fits

    def _state(self) -> Table[float]:
        topology = self._topology
        state = Table(topology.reader, topology.settings.state_topic, lambda m: m.timestamp()[1] / 1000)
        state.refresh()
        return state

    def _open(
        self, state: Table[float], reason: str | None, sources: Collection[str], last: int | None
    ) -> Iterator[_Open]:
        seen = set()
        for message in self._topology.reader.latest(
            self._topology.settings.dead_letters_topic, last or 2**62
        ):
            found = _parse(message)
            wanted = reason in (None, found.headers.get(REASON, "")) and (
                not sources or found.source in sources
            )
            if wanted and found.mark not in seen and found.mark not in state.rows:
                seen.add(found.mark)
                yield found

    def value(self, place: str) -> bytes | None:
        """Of the refused message, if Kafka still has it."""
        at, reader = Source.parse(place), self._topology.reader
        if at and at.topic == self._topology.settings.dead_letters_topic:
            for copy in list(reader.pick([at])):
                message = self._original(_parse(copy))
                return None if message is None else message.value() or b""
        return None

    def _original(self, found: _Open) -> Message | None:
        if OMITTED not in found.headers:
            return found.copy
        picked = list(self._topology.reader.pick(filter(None, [Source.parse(found.source)])))
        return (
            picked[0] if picked and found.headers.get(FINGERPRINT) in (None, fingerprint(picked[0])) else None
        )

    def list(self, *, reason: str | None = None, last: int | None = None) -> Iterator[DeadLetter]:
        """Those neither replayed nor dismissed, oldest first, once each. `last` bounds how many are read."""
        id_field = self._topology.settings.id_field
        return (_letter(*found, id_field) for found in self._open(self._state(), reason, (), last))


def _parse(message: Message) -> _Open:
    headers = {name: (data or b"").decode(errors="replace") for name, data in headers_of(message)}
    return _Open(message, headers.get(SOURCE, ""), headers)


def _letter(message: Message, source: str, headers: dict[str, str], id_field: str) -> DeadLetter:
    cause, record = _record(headers.get(CODE, "").encode()), _record(message.value() or b"")
    return DeadLetter(
        source=source,
        reason=headers.get(REASON, ""),
        message=headers.get(MESSAGE, ""),
        code=str(cause.get("code", headers.get(REASON, ""))),
        values=values if isinstance(values := cause.get("values"), dict) else {},
        key=key[:_NAME_CHARS].decode(errors="replace") if (key := message.key()) else None,
        id=_name(value_at(record, id_field)),
        filename=_name(record.get("filename")),
        size=None if OMITTED in headers else len(message.value() or b""),
        time=datetime.fromtimestamp(max(0, message.timestamp()[1]) / 1000, UTC),
        place=str(Source.of(message)),
    )


def _record(value: bytes) -> dict[str, Any]:
    with suppress(ExtractionError):
        return parse_json(value) if is_json(value) else {}
    return {}


def _name(value: object) -> str | None:
    return (as_text(value) or "")[:_NAME_CHARS] or None


def _steps(letters: Iterator[_Open]) -> Iterator[Sequence[_Open]]:
    step: list[_Open] = []
    size = 0
    for found in letters:
        step.append(found)
        # One that was not copied is large, and has yet to be fetched.
        size += _STEP_BYTES if OMITTED in found.headers else len(found.copy.value() or b"")
        if len(step) >= _STEP_LETTERS or size >= _STEP_BYTES:
            yield step
            step, size = [], 0
    if step:
        yield step
