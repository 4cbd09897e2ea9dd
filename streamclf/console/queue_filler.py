"""Keeps the queue full of the review topic's best, however long that topic is.

New reviews are read as they come. Older ones are swept from the newest back: at the start, when a new
model changes which are the closest calls, when a subject is no longer none of ours, and when the queue
runs low. Before the first model nothing is flagged, so the queue gets a varied choice from the pool.
"""

import math
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from confluent_kafka import Message

from streamclf.console.labelled import Labelled
from streamclf.console.queue import UNCERTAIN, Item, Queue
from streamclf.errors import ExtractionError, RequestError
from streamclf.kafka.cluster import OffsetRange
from streamclf.kafka.source import Source
from streamclf.kafka.tail import Tail
from streamclf.model.results import UNREADABLE, Review, read_review
from streamclf.topology.client import Client
from streamclf.topology.examples import key_of
from streamclf.topology.messages import EXCERPT_CHARS

if TYPE_CHECKING:
    from streamclf.model import Model

DEPTH = 1_000_000
"""A sweep goes further back than this only while the queue has room."""
_STEP = 10_000
_SHOWN_ID_CHARS = 200
# Sweeps rest this many times as long as they work.
_REST, _REST_WHEN_LOW = 20, 2
_FRONT = 100
_FETCH_SECONDS = 0.5
_DRAWN = 100


class QueueFiller:
    """`step` is for one thread."""

    def __init__(self, client: Client) -> None:
        self._client, self._topology = client, client.topology
        self._topic = client.settings.review_topic
        self.labelled = Labelled(self._topology, client.marks)
        self.queue = Queue(self.labelled.has)
        self.started = False
        self.more = False
        """Whether reviews were left in Kafka for want of room."""
        self._tail = Tail(self._topology.reader, self._topic, _STEP)
        self._model: Model | None = None
        self._documents: dict[int, OffsetRange] = {}
        self._unswept: dict[int, OffsetRange] = {}
        self._depth = self._removed = 0
        self._left_over = self._due = False
        self._worked = self._finished = self._draw_at = 0.0
        self._drawn_from: object = None
        self._drawn: set[str] = set()
        self._has_reviews = False
        self._ignored = frozenset[str]()

    @property
    def sweeping(self) -> bool:
        return bool(self._unswept) or not self.started

    def step(self, model: "Model | None", first_run: bool) -> None:
        self._topology.connect()
        self.labelled.refresh()
        self._documents = self._topology.cluster.spans(self._client.settings.documents_topic)
        if model is not self._model:
            self._model, self._due = model, self.started
            self._rescore([item for item in self.queue.items() if item.key])
        self.queue.remove(
            lambda item: (
                self.labelled.has(item.source, item.key) or (not item.whole and self.is_deleted(item.source))
            )
        )
        self._offer(self._tail.read())
        ignored, self._ignored = self._ignored, self._client.marks.ignored_keys
        self._due |= self._tail.missed > 0 or (ignored is not self._ignored and not ignored <= self._ignored)
        self._sweep()
        if first_run and self._client.settings.pool_size:
            self._draw()
        self.started = True
        self._fetch_front()

    def is_deleted(self, source: str) -> bool:
        place = Source.parse(source)
        if place is None or place.topic != self._client.settings.documents_topic:
            return True
        return place.partition in self._documents and place.offset < self._documents[place.partition].start

    def text_of(self, item: Item) -> str | None:
        """All of it. None where Kafka has deleted the document, which then leaves the queue."""
        if item.whole:
            return item.text
        try:
            text = self._client.document(item.source).text
        except (RequestError, ExtractionError):
            self.queue.remove(lambda other: other is item)
            return None
        if item.key is None:
            item.fill(text)
            self._rescore([item])
        return text

    def fetch_copies(self, item: Item) -> None:
        """Of long documents only the start is known, so those that start alike are read to tell."""
        for other in self.queue.uncertain():
            if other.key is None and other.shape == item.shape:
                self.text_of(other)

    def _draw(self) -> None:
        basis, began = (self._documents, self.queue.removed), time.monotonic()
        low = len(self.queue) < _DRAWN / 2 and any(start < end for start, end in self._documents.values())
        if low and basis != self._drawn_from and began > self._draw_at and not self._has_reviews:
            drawn = list(enumerate(self._client.pool.to_label(_DRAWN)))
            self._drawn.update(document.source for _, document in drawn)
            self.queue.add(
                (_item(x.source, x.source, x.time, False, at / _DRAWN, x.text) for at, x in drawn), _complete
            )
            self._drawn_from, self._draw_at = (
                basis,
                time.monotonic() + _REST_WHEN_LOW * (time.monotonic() - began),
            )

    def _sweep(self) -> None:
        if not self._unswept:
            low = self.more and len(self.queue.uncertain()) < UNCERTAIN / 2
            rest = _REST_WHEN_LOW if low else _REST
            wanted = self._due or (low and self.queue.removed > self._removed)
            if not wanted or time.monotonic() < self._finished + rest * self._worked:
                return
            self._unswept = self._topology.cluster.spans(self._topic)
            self._due = self._left_over = False
            self._depth, self._worked, self._removed = 0, 0.0, self.queue.removed
        began, left = time.monotonic(), self._unswept
        spans = {number: OffsetRange(max(start, end - _STEP), end) for number, (start, end) in left.items()}
        self._offer(self._topology.reader.read(self._topic, spans))
        self._depth += sum(end - start for start, end in spans.values())
        left = {
            n: OffsetRange(start, spans[n].start) for n, (start, _) in left.items() if start < spans[n].start
        }
        if left and self._depth >= DEPTH and len(self.queue.uncertain()) >= UNCERTAIN / 2:
            left, self._left_over = {}, True
        self._unswept, self._finished = left, time.monotonic()
        self._worked += self._finished - began
        if not left:
            self.more = self._left_over

    def _offer(self, messages: Iterable[Message]) -> None:
        found = list(_decoded(messages))
        # Only its review has a drawn document's id, and says whether it is a spot check.
        if replaced := self._drawn.intersection(review.source for review, _ in found):
            self._drawn -= replaced
            self.queue.remove(lambda item: item.source in replaced)
        fresh = [(review, sent) for review, sent in found if review.source not in self.queue]
        if not fresh:
            return
        self._has_reviews = True
        reviews, times = [review for review, _ in fresh], np.array([sent for _, sent in fresh])
        # A short text is scored afresh. A long one has its worker's scores until it is fetched.
        short = np.array([len(review.excerpt) < EXCERPT_CHARS for review in reviews]) & bool(self._model)
        margins, whole = np.zeros(len(reviews)), np.flatnonzero(short).tolist()
        margins[~short] = [_margin(reviews[row], self._model) for row in np.flatnonzero(~short).tolist()]
        if self._model and whole:
            margins[whole] = _margins(self._model, [reviews[row].excerpt for row in whole])
        widest, oldest = self.queue.bars()
        sampled = np.array([review.sampled for review in reviews])
        rows = np.flatnonzero(np.where(sampled, times > oldest, margins < widest))
        rows = rows[np.argsort(np.where(sampled, -times, margins)[rows], kind="stable")]
        chosen = ((*fresh[row], float(margins[row])) for row in rows.tolist())
        items = (_item(x.source, x.id, sent, x.sampled, margin, x.excerpt) for x, sent, margin in chosen)
        present = (item for item in items if Source.parse(item.source) and self._is_usable(item))
        if not self.queue.add(present, _complete) or len(rows) < len(reviews):
            self.more = self._left_over = True

    def _is_usable(self, item: Item) -> bool:
        # A short text is all in its review, so it can still be labelled once its document is deleted.
        return item.key is not None or not self.is_deleted(item.source)

    def _rescore(self, items: list[Item]) -> None:
        if (model := self._model) and items:
            for item, margin in zip(items, _margins(model, [item.text for item in items]), strict=True):
                item.margin = margin

    def _fetch_front(self) -> None:
        """A long document is fetched once it nears the front, to be scored, folded and known as labelled."""
        deadline = time.monotonic() + _FETCH_SECONDS
        for item in self.queue.uncertain()[:_FRONT]:
            if item.key is None and time.monotonic() < deadline:
                self.text_of(item)


def _decoded(messages: Iterable[Message]) -> Iterator[tuple[Review, float]]:
    for message in messages:
        try:
            yield read_review(message.value() or b""), message.timestamp()[1] / 1000
        except UNREADABLE:
            continue


def _margins(model: "Model", texts: list[str]) -> list[float]:
    """Two labels of a set may both be sure, so the gap between them says nothing of its doubt."""
    out = model.classify(texts, memory=False)
    return list(
        (out.certainty if model.multi_label else out.top_scores[:, 0] - out.top_scores[:, 1]).tolist()
    )


def _margin(review: Review, model: "Model | None") -> float:
    """As `_margins`, from the few scores that a review holds."""
    scores = review.scores.values()
    if review.labels is not None and scores:
        sets = model.calibration.sets if model else None
        return math.pow(math.prod(max(score, 1 - score) for score in scores), sets.power if sets else 1)
    best, second, *_ = [*scores, 0.0, 0.0]
    return best - second


def _item(source: str, id: str, sent: float, sampled: bool, margin: float, text: str) -> Item:
    key = key_of(text) if len(text) < EXCERPT_CHARS else None
    return Item(source, id[-_SHOWN_ID_CHARS:], sent, sampled, margin, text[:EXCERPT_CHARS], key)


def _complete(item: Item) -> None:
    if item.key:
        item.fill(item.text)
