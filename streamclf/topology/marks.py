"""What operators have looked at and need not be asked again. A mark teaches the model nothing."""

import threading
import time
from collections.abc import Collection, Sequence

import msgspec
from confluent_kafka import Message

from streamclf.kafka.table import Table
from streamclf.topology.examples import Example, key_of
from streamclf.topology.topics import Topology

FORMAT = 1
_CONFIRMED, _IGNORED = "confirmed/", "ignored/"
_KEPT_KEYS = 2000


class Mark(msgspec.Struct, frozen=True, omit_defaults=True):
    format: int
    time: float
    terms: frozenset[str] = frozenset()
    keys: frozenset[str] = frozenset()
    """Of a subject's documents, as they would have as examples."""


def _decode(message: Message) -> Mark | None:
    if not (message.key() or b"").startswith((_CONFIRMED.encode(), _IGNORED.encode())):
        return None
    try:
        mark = msgspec.json.decode(message.value() or b"", type=Mark)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    return mark if mark.format <= FORMAT else None


class Marks:
    """Safe to share between threads. It answers from what the last `refresh` read."""

    def __init__(self, topology: Topology) -> None:
        self._topic = topology.settings.state_topic
        self._table = Table(topology.reader, self._topic, _decode)
        self._publisher = topology.publisher(patience=10.0)
        self._lock = threading.RLock()
        self._ignored: dict[str, Mark] = {}
        self.ignored_keys = frozenset[str]()

    def refresh(self) -> None:
        with self._lock:
            if self._table.refresh():
                self._ignored = {name: x for name, x in self._table.rows.items() if name.startswith(_IGNORED)}
                self.ignored_keys = frozenset().union(*(mark.keys for mark in self._ignored.values()))

    def is_confirmed(self, key: str, example: Example) -> bool:
        """Until someone labels the text again."""
        mark = self._table.rows.get(_CONFIRMED + key)
        return mark is not None and all(opinion.time <= mark.time for opinion in example.opinions)

    def confirm(self, key: str, confirmed: bool = True) -> None:
        self._put(_CONFIRMED + key, Mark(FORMAT, time.time()) if confirmed else None)

    def ignoring(self, terms: Collection[str], keys: Collection[str]) -> list[str]:
        """The marks that cover this subject. Its documents change with the pool, and its terms less so."""
        return [
            name
            for name, mark in self._ignored.items()
            if 2 * len(mark.keys.intersection(keys)) > min(len(keys), _KEPT_KEYS)
            or 2 * len(mark.terms.intersection(terms)) > len(terms)
        ]

    def ignore(self, terms: Sequence[str], keys: Sequence[str], ignored: bool = True) -> None:
        if ignored:
            mark = Mark(FORMAT, time.time(), frozenset(terms), frozenset(keys[:_KEPT_KEYS]))
            self._put(_IGNORED + key_of(" ".join(keys)), mark)
        else:
            for name in self.ignoring(terms, keys):
                self._put(name, None)

    def _put(self, name: str, mark: Mark | None) -> None:
        with self._lock:
            self._publisher.send(self._topic, name, msgspec.json.encode(mark) if mark else None)
            self._publisher.flush()
            self.refresh()
