"""The pool as a client sees it. It follows from the documents topic alone, so no trainer has to run."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from streamclf.corpus.rules import Rule
from streamclf.topology.marks import Marks
from streamclf.topology.registry import Registry
from streamclf.topology.sampling import Trend
from streamclf.topology.topics import Topology
from streamclf.topology.trainer.pool import Pool
from streamclf.topology.trainer.state import FORGOTTEN, state_table, under

# A topic of slow files gives what can be read in this time.
_READING_SECONDS = 30.0


class PoolDocument(BaseModel):
    source: str
    text: str
    """Its start, if it is long."""
    key: str = Field(exclude=True)
    """What its key would be as an example."""
    time: float = Field(exclude=True)


class NewSubject(BaseModel):
    terms: list[str]
    size: int
    share: float
    """Of the pool."""
    trend: Trend | None
    examples: list[PoolDocument]
    sources: list[str]
    """Of all its documents, most typical first."""
    documents: list[PoolDocument] = Field(exclude=True)

    @property
    def keys(self) -> list[str]:
        return [document.key for document in self.documents]


class TriedRules(NamedTuple):
    documents: int
    counts: list[dict[str, int]]
    """The documents that each rule `takes`, and given a live model those whose answer it `changes`."""
    unknown: list[str]
    """The rules' labels that the live model lacks."""


class PoolClient:
    """Safe to share between threads. After the first call it reads only what the pool has gained."""

    def __init__(
        self,
        topology: Topology,
        registry: Registry,
        examples: Callable[[], Container[str]],
        marks: Marks,
    ) -> None:
        self._topology, self._registry, self._examples, self._marks = topology, registry, examples, marks
        self._pool: Pool | None = None
        self._state, self._reading = state_table(topology), threading.Lock()

    def close(self) -> None:
        if self._pool:
            self._pool.close()
            self._pool = None

    def texts(self) -> list[str]:
        return [document.text for document in self.documents()]

    def documents(self) -> list[PoolDocument]:
        self._topology.check_attached()
        with self._reading:
            self._state.refresh()
            forgotten, deadline = set(under(self._state, FORGOTTEN)), time.monotonic() + _READING_SECONDS
            pool = self._pool = self._pool or Pool(self._topology)
            # A second full look takes in what the first showed of the topic's times.
            for _ in range(2):
                pool.step(forgotten)
                while not pool.filled and time.monotonic() < deadline:
                    pool.step(forgotten)
            return [
                PoolDocument(source=str(pool.sources[key]), text=text, key=key, time=pool.times[key] / 1000)
                for key, text in pool.texts.items()
            ]

    def to_label(self, count: int) -> list[PoolDocument]:
        """Unlabelled documents that differ from each other and are typical. It needs no model."""
        from streamclf.learning.pool.topics import varied

        labelled = self._examples()
        found = [document for document in self.documents() if document.key not in labelled]
        return [found[row] for row in varied([document.text for document in found], count)]

    def subjects(self, *, ignored: bool = False) -> list[NewSubject]:
        """Groups of documents that no label of the live model covers, largest first.

        With `ignored`, also those that were marked as none of ours.
        """
        from streamclf.learning.pool.subjects import find_subjects

        model, pool = self._registry.load(), self.documents()
        texts, times = [document.text for document in pool], [document.time for document in pool]
        found = [
            NewSubject(
                terms=subject.terms,
                size=subject.size,
                share=subject.size / len(pool),
                trend=Trend.of(np.isin(np.arange(len(pool)), subject.members), times),
                examples=[pool[row] for row in subject.examples],
                sources=[pool[row].source for row in subject.members],
                documents=[pool[row] for row in subject.members],
            )
            for subject in find_subjects(texts, model.classify(texts).unfamiliar)
        ]
        self._marks.refresh()
        return [each for each in found if ignored or not self._marks.ignoring(each.terms, each.keys)]

    def try_rules(self, rules: Sequence[Rule]) -> TriedRules:
        """What these rules would do to the pool's documents. Nothing is changed."""
        from streamclf.model.classifier import Classifier
        from streamclf.model.rules import RuleMatcher
        from streamclf.text.folding import current_folding

        texts = self.texts() if self._topology.settings.pool_size else []
        numbers = range(1, len(rules) + 1)
        if not self._registry.catalogue().live:
            matcher = RuleMatcher(rules, current_folding())
            takes = Counter(matcher.matches[at].number for at in matcher.match(texts).tolist() if at >= 0)
            return TriedRules(len(texts), [{"takes": takes[number]} for number in numbers], [])
        model = self._registry.load()
        classifier = Classifier(model, rules)
        ruled = classifier.classify(texts)
        answers = zip(ruled.rule, ruled.answers, model.classify(texts).answers, strict=True)
        found = [(match.number, new != old) for match, new, old in answers if match]
        takes, changes = Counter(number for number, _ in found), Counter(n for n, changed in found if changed)
        counts = [{"takes": takes[number], "changes": changes[number]} for number in numbers]
        return TriedRules(len(texts), counts, list(classifier.labels[len(model.labels) :]))
