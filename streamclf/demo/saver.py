"""Between the store and the examples topic: fills the topic at the start, then saves each change to it."""

import time
from collections import Counter
from collections.abc import Iterable

import msgspec

from streamclf.demo.material import Pair
from streamclf.demo.store import Store
from streamclf.kafka.table import ChangeLog
from streamclf.topology.examples import Example, Opinion, key_of, with_opinion
from streamclf.topology.topics import Topology

NARRATOR = "demo"
"""The annotator of the story's corrections."""
# Of the 20 MB that the embedded broker holds a topic. The demo's own clients compress, which leaves room.
_TOPIC_BYTES = 18 * 2**20


class Saver:
    """Make it before the trainer starts, which then finds the training set as if it had written it."""

    def __init__(self, topology: Topology, store: Store, corpus: list[Pair]) -> None:
        self.store = store
        self.taught = store.load()
        self.labels = Counter[str]()
        """Of the training set at the start."""
        self.unloaded = 0
        """Stored examples that the broker has no room for."""
        self.missed = 0
        """Changes that the broker dropped before they were read."""
        self._topology = topology
        self._topic = topology.settings.examples_topic
        self._lessons: dict[str, str] = {}
        self._told: dict[str, Example] = {}
        self._unsaved: dict[str, Example | None] = {}
        self._adopted: set[str | None] = set()
        self._fill(corpus)
        self._log = ChangeLog(topology.reader, self._topic)
        self._log.skip()

    def expect(self, lessons: Iterable[Pair]) -> None:
        """The story's own corrections are not kept, or it would have no mistake to show next time."""
        self._lessons |= {key_of(text): label for text, label in lessons}

    def keep(self) -> int:
        """Save the changes since the last call, and return their number. After an error, call it again."""
        changes = list(self._log.changes())
        self.missed += self._log.missed
        for key, message in changes:
            try:
                value = message.value()
                self._note(key, None if value is None else msgspec.json.decode(value, type=Example))
            except (msgspec.DecodeError, UnicodeDecodeError):
                continue  # Not the trainer's, which passes over it too.
        count = len(self._unsaved)
        if count:
            # Once the user builds on the story's label, its examples are needed next time too.
            adopted = {key: told for key, told in self._told.items() if told.label in self._adopted}
            self.store.save(adopted | self._unsaved)
            self._told = {key: told for key, told in self._told.items() if key not in adopted}
            self._unsaved.clear()
        return count

    def _note(self, key: str, example: Example | None) -> None:
        self._told.pop(key, None)
        opinions = [(opinion.annotator, opinion.label) for opinion in example.opinions] if example else []
        if example and opinions == [(NARRATOR, self._lessons.get(key))]:
            self._told[key] = example
        else:
            self._lessons.pop(key, None)
            self._unsaved[key] = example
            if example and example.label not in self.labels:
                self._adopted.add(example.label)

    def _fill(self, corpus: list[Pair]) -> None:
        publisher, room = self._topology.publisher(), _TOPIC_BYTES
        now = time.time()
        given = {
            key: with_opinion(None, text, Opinion(label, "corpus", now, 1), None, False)
            for text, label in corpus
            if (key := key_of(text)) not in self.taught
        }
        for key, example in {**given, **self.taught}.items():
            if example is None:
                continue
            value = msgspec.json.encode(example)
            if len(value) > room or not publisher.fits(self._topic, key, value):
                self.unloaded += 1
                continue
            room -= len(value)
            publisher.send(self._topic, key, value)
            if example.label is not None:
                self.labels[example.label] += 1
        publisher.flush()
