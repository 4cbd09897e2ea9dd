"""An annotator's work: the next documents, a label, and taking it back."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from streamclf.console.evidence import reading, ruling
from streamclf.console.labelled import Receipt
from streamclf.console.queue import Item, remember
from streamclf.console.queue_filler import QueueFiller
from streamclf.corpus.label_sets import Given
from streamclf.errors import RequestError
from streamclf.topology.client import Client
from streamclf.topology.examples import key_of
from streamclf.topology.messages import Settle

if TYPE_CHECKING:
    from streamclf.model import Model
    from streamclf.model.classifier import Classifier

CARD_CHARS = 1200
TWIN_CHARS = 200
_RECEIPTS = 2000
# Kafka stamps messages in whole milliseconds.
_TICK = timedelta(milliseconds=1)


class GoneError(RequestError):
    """Kafka has deleted the document, or the console has forgotten what is to be undone."""

    code = "gone"


class Annotation:
    """Safe to share between threads."""

    def __init__(self, client: Client, filler: QueueFiller) -> None:
        self._client, self._filler = client, filler
        self._queue, self._labelled = filler.queue, filler.labelled
        self._receipts = OrderedDict[str, Receipt]()
        self._lock = threading.Lock()

    def cards(
        self, session: str, annotator: str, count: int, classifier: "Classifier | None"
    ) -> list[dict[str, Any]]:
        model = classifier.model if classifier else None
        cards: list[dict[str, Any]] = []
        while len(cards) < count and (item := self._queue.take(session, annotator)):
            text = self._filler.text_of(item)
            if text is None or self._labelled.has(item.source, item.key) or not self._queue.keep(item):
                continue
            self._filler.fetch_copies(item)
            twins = self._queue.fold(session, annotator, item)
            by_text: dict[str | None, list[Item]] = {item.key: [item]}
            for twin in twins:
                by_text.setdefault(twin.key, []).append(twin)
            copies, *alike = by_text.values()
            card = reading(model, text, CARD_CHARS)
            cards.append(
                card
                | {
                    "id": item.id,
                    "time": item.time,
                    "sampled": item.sampled,
                    "rule": ruling(classifier, text),
                }
                | {"sources": [copy.source for copy in copies]}
                | {"twins": [_twin(group, model, card["labels"]) for group in alike]}
            )
        return cards

    def text(self, source: str) -> str:
        item = self._queue.find(source)
        if item and item.whole:
            return item.text
        try:
            return self._client.document(source).text
        except RequestError as error:
            raise GoneError(str(error)) from None

    def label(
        self, annotator: str, label: Given, sources: Sequence[str], name: str | None
    ) -> tuple[str, int]:
        """Returns once Kafka has the feedback, with a receipt for `undo` and the number of messages.

        A save that fails may be stored all the same. So its receipt is kept first, and serves every try.
        """
        name = name or secrets.token_hex(12)
        if not (receipt := self._receipts.get(name)):
            items = {source: self._queue.find(source) for source in sources}
            items = {s: i for s, i in items.items() if (i and i.whole) or not self._filler.is_deleted(s)}
            if not items:
                raise GoneError(f"Kafka has deleted {sources[0]}, so there is no text to learn from")
            self._labelled.watch(receipt := self._keep(name, annotator, items))
        with _dated(receipt):
            self._send(receipt, label)
        self._queue.remove(lambda item: self._labelled.has(item.source, item.key))
        return name, len(receipt.items)

    def teach(self, annotator: str, label: Given, text: str, name: str | None) -> str:
        """Like `label`. Its undo leaves whatever label the text had before."""
        name = name or secrets.token_hex(12)
        with _dated(self._receipts.get(name) or self._keep(name, annotator, {})):
            self._client.feedback(label, text=text, annotator=annotator)
        self._labelled.taught(key_of(text))
        return name

    def undo(self, session: str, name: str) -> None:
        if not (receipt := self._receipts.get(name)):
            raise GoneError(
                "that label is too old to undo; label the document again to replace it", code="too_old"
            )
        if receipt.undone:
            return
        self._labelled.refresh()
        if receipt.shared:
            # A null label would withdraw the whole example, and with it what other people said.
            with self._client.batch() as batch:
                when = {"since": receipt.since, "until": receipt.until}
                batch.command(Settle(command="retract", annotator=receipt.annotator, **when))
        else:
            self._send(receipt, None)
        for source, item in receipt.items.items():
            self._queue.give_back(session, source, item)
        receipt.undone = True

    def _keep(self, name: str, annotator: str, items: dict[str, Item | None]) -> Receipt:
        now = datetime.now(UTC)
        receipt = Receipt(annotator, items, now - _TICK, now, shared=not items)
        with self._lock:
            remember(self._receipts, name, receipt, _RECEIPTS)
        return receipt

    def _send(self, receipt: Receipt, label: Given | None) -> None:
        with self._client.batch() as batch:
            for source, item in receipt.items.items():
                # With its text, a label counts even if the document is deleted before the trainer looks.
                text = item.text if item and item.whole else None
                batch.feedback(label, source=source, text=text, annotator=receipt.annotator)
        for source, item in receipt.items.items():
            self._labelled.note(source, item.key if item else None, label is not None)


@contextmanager
def _dated(receipt: Receipt) -> Iterator[None]:
    try:
        yield
    finally:
        receipt.until = datetime.now(UTC)


def _twin(copies: list[Item], model: "Model | None", labels: list[str]) -> dict[str, Any]:
    """It goes with its card unasked only where the card shows all of it, and the model reads it alike."""
    text = copies[0].text
    cut = len(text) > TWIN_CHARS
    agrees = model is not None and {*model.classify([text], memory=False).all_labels[0]} == {*labels}
    sources = [copy.source for copy in copies]
    return {"sources": sources, "text": text[:TWIN_CHARS], "cut": cut, "ticked": agrees and not cut}
