"""Which documents need no label: those that have one, were forgotten, or are none of ours."""

import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import msgspec
from pydantic import ValidationError

from streamclf.console.queue import Item, remember
from streamclf.kafka.table import ChangeLog
from streamclf.kafka.tail import Tail
from streamclf.topology.examples import Example, key_of
from streamclf.topology.marks import Marks
from streamclf.topology.messages import Feedback
from streamclf.topology.topics import Topology
from streamclf.topology.trainer.state import FORGOTTEN, state_table

# Older feedback is in the examples topic, unless the trainer is this far behind.
_RECENT_FEEDBACK = 100_000
_WATCHED = 10_000


@dataclass(eq=False)
class Receipt:
    """One key press's labels, for as long as they can be undone."""

    annotator: str
    items: dict[str, Item | None]
    """By source."""
    since: datetime
    until: datetime
    shared: bool = False
    """Whether one of the texts has another label too, which an undo must leave in place."""
    undone: bool = False


class Labelled:
    """Safe to share between threads."""

    def __init__(self, topology: Topology, marks: Marks) -> None:
        self._marks = marks
        self._examples = ChangeLog(topology.reader, topology.settings.examples_topic)
        self._feedback = Tail(topology.reader, topology.settings.feedback_topic, _RECENT_FEEDBACK)
        self._state = state_table(topology)
        # Their hashes take half the memory that the keys would.
        self._keys: set[int] = set()
        self._sources = OrderedDict[str, int | None]()
        self._watched = OrderedDict[str, Receipt]()
        self._reading = threading.Lock()
        self._writing = threading.Lock()

    def has(self, source: str, key: str | None) -> bool:
        return key in self._marks.ignored_keys or self.has_label(source, key)

    def has_label(self, source: str, key: str | None) -> bool:
        if key is not None and (hash(key) in self._keys or FORGOTTEN + key in self._state.rows):
            return True
        if source not in self._sources:
            return False
        known = self._sources.get(source)
        return known is None or known in self._keys

    def note(self, source: str | None, key: str | None, labelled: bool) -> None:
        with self._writing:
            known = hash(key) if key else self._sources.get(source or "")
            if known is not None:
                (self._keys.add if labelled else self._keys.discard)(known)
            if source and labelled:
                remember(self._sources, source, known, _RECENT_FEEDBACK)
            elif source:
                self._sources.pop(source, None)

    def taught(self, key: str) -> None:
        """A label by text, which no receipt of a document may withdraw."""
        self.note(None, key, True)
        if receipt := self._watched.get(key):
            receipt.shared = True

    def watch(self, receipt: Receipt) -> None:
        """Call it before the receipt's labels are sent."""
        with self._writing:
            for source, item in receipt.items.items():
                key = item.key if item else None
                receipt.shared |= self.has(source, key)
                for name in filter(None, [source, key]):
                    if earlier := self._watched.get(name):
                        earlier.shared = True
                    remember(self._watched, name, receipt, _WATCHED)

    def refresh(self) -> None:
        # Feedback first: the examples topic has the last word on what a command has since deleted.
        with self._reading:
            self._state.refresh()
            self._marks.refresh()
            for message in self._feedback.read():
                with suppress(ValidationError):
                    self._take_feedback(Feedback.model_validate_json(message.value() or b""))
            for key, message in self._examples.changes():
                self._take_example(key, message.value())

    def _take_feedback(self, feedback: Feedback) -> None:
        key = key_of(feedback.text) if feedback.text else None
        self.note(feedback.source, key, feedback.answer is not None)
        for name in filter(None, [feedback.source, key]):
            if receipt := self._watched.get(name):
                receipt.shared |= feedback.annotator != receipt.annotator

    def _take_example(self, key: str, value: bytes | None) -> None:
        (self._keys.discard if value is None else self._keys.add)(hash(key))
        if value and (receipt := self._watched.get(key)):
            with suppress(msgspec.MsgspecError, UnicodeDecodeError):
                opinions = msgspec.json.decode(value, type=Example).opinions
                receipt.shared |= any(opinion.annotator != receipt.annotator for opinion in opinions)
