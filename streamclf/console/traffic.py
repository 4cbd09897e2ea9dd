"""The last hour's results, worked out from the counts in the workers' heartbeats."""

import math
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from streamclf.kafka.tail import Tail
from streamclf.topology.status import Heartbeat
from streamclf.topology.topics import Topology

WINDOW_SECONDS, RECENT_SECONDS = 3600, 300
_BUCKET_SECONDS = 5
_RATE_BUCKETS = 2
_POINTS, _FEWEST_POINTS = 90, 24
_HEARTBEATS = 40_000


@dataclass
class _Bucket:
    labels: Counter[str] = field(default_factory=Counter)
    documents: int = 0
    uncertain: int = 0

    def add(self, other: "_Bucket") -> None:
        self.labels.update(other.labels)
        self.documents += other.documents
        self.uncertain += other.uncertain

    @property
    def review_share(self) -> float | None:
        return self.uncertain / self.documents if self.documents else None


class Traffic:
    """The status topic keeps an hour, so a console that has just started shows as much as any."""

    def __init__(self, topology: Topology) -> None:
        self._tail = Tail(topology.reader, topology.settings.status_topic, _HEARTBEATS)
        self._last: dict[str, Heartbeat] = {}
        self._buckets: dict[int, _Bucket] = {}
        self._lock = threading.Lock()

    def refresh(self) -> None:
        for message in self._tail.read():
            with suppress(ValidationError):
                self.take(Heartbeat.model_validate_json(message.value() or b""))
        oldest = time.time() - WINDOW_SECONDS
        with self._lock:
            self._last = {name: beat for name, beat in self._last.items() if beat.time.timestamp() > oldest}
            self._buckets = {at: x for at, x in self._buckets.items() if at * _BUCKET_SECONDS > oldest}

    def take(self, beat: Heartbeat) -> None:
        if beat.role != "worker":
            return
        before, self._last[beat.instance] = self._last.get(beat.instance), beat
        # A container's worker comes back under the same name, and counts from zero again.
        if before is None or beat.classified < before.classified:
            return
        labels = Counter(beat.results) - Counter(before.results)
        gained = _Bucket(labels, beat.classified - before.classified, beat.uncertain - before.uncertain)
        with self._lock:
            self._buckets.setdefault(int(beat.time.timestamp() // _BUCKET_SECONDS), _Bucket()).add(gained)

    def summary(self, now: float) -> dict[str, Any]:
        """`recent` is the last five minutes, and `earlier` the rest of the hour."""
        filling = int(now // _BUCKET_SECONDS)
        with self._lock:
            first = max(min(self._buckets, default=filling), filling - WINDOW_SECONDS // _BUCKET_SECONDS)
            first = min(first, filling - _FEWEST_POINTS)
            width = math.ceil((filling - first) / _POINTS)
            series = [
                self._point(end - width, end) for end in reversed(range(filling, first + width - 1, -width))
            ]
            split = filling - RECENT_SECONDS // _BUCKET_SECONDS
            recent, earlier = self._sum(split, filling + 1), self._sum(first, split)
            rate = self._point(filling - _RATE_BUCKETS, filling)["rate"]
        return {"rate": rate, "series": series} | {
            name: {"labels": dict(part.labels), "total": part.documents, "review": part.review_share}
            for name, part in (("recent", recent), ("earlier", earlier))
        }

    def _point(self, start: int, end: int) -> dict[str, Any]:
        part = self._sum(start, end)
        rate = part.documents / ((end - start) * _BUCKET_SECONDS)
        return {"time": end * _BUCKET_SECONDS, "rate": rate, "review": part.review_share}

    def _sum(self, start: int, end: int) -> _Bucket:
        total = _Bucket()
        for bucket in filter(None, map(self._buckets.get, range(start, end))):
            total.add(bucket)
        return total
