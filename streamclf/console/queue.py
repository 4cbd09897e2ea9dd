"""The documents most worth a person's time, and who holds which. Nothing here touches Kafka."""

import math
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TypeVar

from streamclf.console import similarity as similarity
from streamclf.topology.examples import key_of

UNCERTAIN, SAMPLED = 2000, 500
"""How many of each kind are held. The others wait in Kafka."""
HELD_CHARS = 4000
SAMPLED_EVERY = 5
TWINS = 5
LEASE_SECONDS = 180.0
# A flood from one template must not crowd everything else out.
_OF_ONE_SHAPE = 12
_SKIPS = 20_000

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def remember(recent: OrderedDict[_Key, _Value], key: _Key, value: _Value, most: int) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > most:
        recent.popitem(last=False)


@dataclass(eq=False, slots=True)
class Item:
    source: str
    id: str
    time: float
    sampled: bool
    margin: float
    """The best score less the second best, or the certainty of a set. The closest calls teach the most."""
    text: str
    """Its start, or all of it where `whole`."""
    key: str | None = None
    """Its example's key. None while nothing but the review's excerpt is known."""
    whole: bool = False
    shape: int = field(init=False)
    signature: similarity.Signature | None = None

    def __post_init__(self) -> None:
        self.shape = hash(similarity.shape(self.text))

    def fill(self, text: str) -> None:
        """Take in the whole text."""
        held = text[:HELD_CHARS]
        # In this order, another thread that finds it whole finds its key too.
        self.signature, self.key = similarity.signature(held), key_of(text)
        self.text, self.whole = held, len(text) <= HELD_CHARS


@dataclass(slots=True)
class Lease:
    session: str
    until: float
    item: Item | None
    """None where a page brought the document from before the console started."""
    undone: bool = False
    """Its label was taken back, which the training set may not show yet."""


class Queue:
    """Safe to share between threads. A session is one browser tab."""

    def __init__(self, labelled: Callable[[str, str | None], bool]) -> None:
        self._labelled = labelled
        self._items: dict[str, Item] = {}
        self._leases: dict[str, Lease] = {}
        self._skips = OrderedDict[tuple[str, str], None]()
        self._lock = threading.RLock()
        self._since_sampled = 0
        self.removed = 0

    def __len__(self) -> int:
        return len(self._items)

    def __contains__(self, source: str) -> bool:
        return source in self._items

    def items(self) -> list[Item]:
        with self._lock:
            return list(self._items.values())

    def uncertain(self) -> list[Item]:
        """Closest call first."""
        return sorted((item for item in self.items() if not item.sampled), key=attrgetter("margin"))

    def sampled(self) -> list[Item]:
        """Newest first: an order that confidence had a say in would bias the live accuracy."""
        return sorted((item for item in self.items() if item.sampled), key=lambda i: (-i.time, i.source))

    def bars(self) -> tuple[float, float]:
        """What a newcomer must beat: an uncertain one this margin, and a sampled one this time."""
        uncertain, sampled = self.uncertain(), self.sampled()
        return (
            uncertain[UNCERTAIN - 1].margin if len(uncertain) >= UNCERTAIN else math.inf,
            sampled[SAMPLED - 1].time if len(sampled) >= SAMPLED else -math.inf,
        )

    def add(self, offered: Iterable[Item], prepare: Callable[[Item], None]) -> bool:
        """Offer each kind best first. Returns whether there was room for all."""
        shapes = Counter(item.shape for item in self.items() if not item.sampled)
        taken: list[Item] = []
        room, fitted = {False: UNCERTAIN, True: SAMPLED}, True
        for item in offered:
            if not room[item.sampled] or (not item.sampled and shapes[item.shape] >= _OF_ONE_SHAPE):
                fitted = False
            elif not self._labelled(item.source, item.key):
                prepare(item)
                taken.append(item)
                room[item.sampled] -= 1
                shapes[item.shape] += not item.sampled
        with self._lock:
            for item in taken:
                self._items.setdefault(item.source, item)
            surplus = self.uncertain()[UNCERTAIN:] + self.sampled()[SAMPLED:]
            for item in surplus:
                del self._items[item.source]
        return fitted and not surplus

    def remove(self, unwanted: Callable[[Item], bool]) -> None:
        with self._lock:
            for item in filter(unwanted, self.items()):
                del self._items[item.source]
                self.removed += 1

    def hold(self, session: str, sources: Collection[str]) -> list[str]:
        """Make these all that the session holds, and return those that someone else has or has labelled."""
        now, lost = time.monotonic(), []
        with self._lock:
            before = self._leases
            self._leases = {s: x for s, x in before.items() if x.session != session and x.until > now}
            for source in sources:
                lease = before.get(source)
                if not lease or lease.session != session:
                    lease = Lease(session, now, self._items.get(source))
                lease.item = lease.item or self._items.get(source)
                done = not lease.undone and self._labelled(source, lease.item.key if lease.item else None)
                if done or source in self._leases:
                    lost.append(source)
                else:
                    lease.until, self._leases[source] = now + LEASE_SECONDS, lease
        return lost

    def take(self, session: str, annotator: str) -> Item | None:
        """Lease the next document."""
        with self._lock:
            free = self._free(annotator)
            uncertain, sampled = (next(filter(free, kind()), None) for kind in (self.uncertain, self.sampled))
            due = self._since_sampled >= SAMPLED_EVERY - 1
            item = (sampled or uncertain) if due else (uncertain or sampled)
            if item:
                self._since_sampled = 0 if item.sampled else self._since_sampled + 1
                self._lease(session, item)
            return item

    def keep(self, item: Item) -> bool:
        """Whether a leased document, whose text is now known, is no copy of another that is leased."""
        with self._lock:
            lease = self._leases.pop(item.source, None)
            if lease and item.key not in self._leased_texts():
                self._leases[item.source] = lease
            return item.source in self._leases

    def fold(self, session: str, annotator: str, item: Item) -> list[Item]:
        """Lease its copies and its nearest duplicates. A sampled document always stands alone."""
        if item.sampled or item.signature is None:
            return []
        with self._lock:
            free = self._free(annotator, but=item.key)
            others = [other for other in self.uncertain() if other.key and free(other)]
            signatures = [other.signature for other in others if other.signature is not None]
            alike = [others[place] for place in similarity.near(item.signature, signatures)]
            keys = {item.key, *list(dict.fromkeys(x.key for x in alike if x.key != item.key))[:TWINS]}
            twins = [other for other in alike if other.key in keys]
            for twin in twins:
                self._lease(session, twin)
            return twins

    def find(self, source: str) -> Item | None:
        lease = self._leases.get(source)
        return (lease and lease.item) or self._items.get(source)

    def give_back(self, session: str, source: str, item: Item | None) -> None:
        """After an undo."""
        with self._lock:
            self._leases[source] = Lease(session, time.monotonic() + LEASE_SECONDS, item, undone=True)
            if item:
                self._items[source] = item

    def skip(self, annotator: str, sources: Iterable[str]) -> None:
        """They, and later copies of their texts, go to other annotators only."""
        with self._lock:
            for source in sources:
                remember(self._skips, (annotator, self._name(source)), None, _SKIPS)

    def unskip(self, annotator: str, sources: Iterable[str] | None) -> None:
        with self._lock:
            for source in self.skipped(annotator) if sources is None else sources:
                self._skips.pop((annotator, self._name(source)), None)

    def skipped(self, annotator: str) -> list[str]:
        return [item.source for item in self.items() if (annotator, item.key or item.source) in self._skips]

    def _name(self, source: str) -> str:
        item = self.find(source)
        return (item.key if item else None) or source

    def _lease(self, session: str, item: Item) -> None:
        self._leases[item.source] = Lease(session, time.monotonic() + LEASE_SECONDS, item)

    def _leased(self) -> dict[str, Item | None]:
        now = time.monotonic()
        return {source: lease.item for source, lease in self._leases.items() if lease.until > now}

    def _leased_texts(self) -> set[str]:
        return {item.key for item in self._leased().values() if item and item.key}

    def _free(self, annotator: str, but: str | None = None) -> Callable[[Item], bool]:
        leased, texts = self._leased(), self._leased_texts() - {but}
        return lambda item: (
            not (
                item.source in leased
                or item.key in texts
                or (annotator, item.key or item.source) in self._skips
                or self._labelled(item.source, item.key)
            )
        )
