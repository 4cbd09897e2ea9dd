"""The Dead letters page."""

from collections import Counter, deque
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, Field

from streamclf.console.annotation import GoneError
from streamclf.console.background import Background
from streamclf.console.calls.shapes import PAGE_ROWS, Json, Paged, SourceName, page_of
from streamclf.console.monitor import Monitor
from streamclf.documents.content import decode_content
from streamclf.errors import ExtractionError
from streamclf.topology.client.dead_letters import DeadLetter
from streamclf.topology.codec.json_records import parse_json

LISTED = 50_000
"""The newest of those that are open. Older ones are counted, and are replayed or dismissed with the rest."""
_SHOWN_CHARS = 10_000


class LetterSearch(Paged):
    reason: str | None = None
    query: str = Field("", max_length=200)


class LetterRequest(BaseModel):
    place: SourceName


class Closing(BaseModel):
    """Without sources: all letters, or all of one reason."""

    action: Literal["replay", "dismiss"]
    sources: list[str] | None = Field(None, min_length=1, max_length=PAGE_ROWS)
    reason: str | None = None


class DeadLetterCalls:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor, self._client = monitor, monitor.client
        self._listing = Background(self._list)

    def dead_letters(self, asked: LetterSearch) -> Json:
        self._monitor.need_kafka()
        settings, cluster = self._client.settings, self._client.topology.cluster
        # Listing reads the refused documents themselves, so it is done again only when a topic has changed.
        spans = [cluster.spans(topic) for topic in (settings.dead_letters_topic, settings.state_topic)]
        listing, _ = self._listing.get(spans)
        if not listing:
            return {"reasons": None}
        letters, reasons = listing
        reason, query = asked.reason if asked.reason in reasons else None, asked.query.strip().casefold()
        found = [x for x in letters if reason in (None, x.reason) and (not query or query in _names(x))]
        return page_of(found, asked, lambda x: x.model_dump(mode="json") | {"place": x.place}) | {
            "reason": reason,
            "reasons": dict(reasons.most_common()),
            "unlisted": reasons.total() - len(letters),
        }

    def dead_letter(self, asked: LetterRequest) -> Json:
        """Its start, unless it is not text."""
        value = self.dead_letter_file(asked)
        text = value[: 4 * _SHOWN_CHARS].decode(errors="replace")[:_SHOWN_CHARS]
        return {"text": None if "\0" in text else text, "cut": len(text.encode()) < len(value)}

    def dead_letter_file(self, asked: LetterRequest) -> bytes:
        """The file that the message carries, or else the message."""
        value = self._value(asked.place)
        with suppress(ExtractionError, KeyError):
            return decode_content(parse_json(value)["content_base64"])
        return value

    def close_letters(self, asked: Closing) -> Json:
        self._monitor.need_kafka()
        letters, sources = self._client.dead_letters, set(asked.sources or ())
        if asked.action == "dismiss":
            return {"dismissed": len(letters.dismiss(reason=asked.reason, sources=sources))}
        return {name: len(found) for name, found in letters.replay(reason=asked.reason, sources=sources)}

    def _value(self, place: str) -> bytes:
        self._monitor.need_kafka()
        if (value := self._client.dead_letters.value(place)) is None:
            raise GoneError("Kafka has deleted that message")
        return value

    def _list(self) -> tuple[deque[DeadLetter], Counter[str]]:
        letters, reasons = deque[DeadLetter](maxlen=LISTED), Counter[str]()
        for letter in self._client.dead_letters.list():
            letters.appendleft(letter)
            reasons[letter.reason] += 1
        return letters, reasons


def _names(letter: DeadLetter) -> str:
    return "\n".join(filter(None, [letter.filename, letter.id, letter.key, letter.source])).casefold()
