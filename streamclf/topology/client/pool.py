"""The pool as a client sees it. It follows from the documents topic alone, so no trainer has to run."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel

from streamclf.topology.sampling import Trend
from streamclf.topology.topics import Topology
from streamclf.topology.trainer.pool import Pool
from streamclf.topology.trainer.state import FORGOTTEN, state_table, under
from streamclf.topology.training_set import read_examples

if TYPE_CHECKING:
    from streamclf.model import Model

# A topic of slow files gives what can be read in this time.
_READING_SECONDS = 30.0


class PoolDocument(BaseModel):
    source: str
    text: str


class NewSubject(BaseModel):
    terms: list[str]
    size: int
    share: float
    """Of the pool."""
    trend: Trend | None
    examples: list[PoolDocument]
    sources: list[str]
    """Of all its documents, most typical first."""


class PoolClient:
    def __init__(self, topology: Topology, live_model: Callable[[], "Model"]) -> None:
        self._topology, self._live_model = topology, live_model

    def texts(self) -> list[str]:
        return list(self._read().texts.values())

    def documents(self) -> list[PoolDocument]:
        pool = self._read()
        return [_document(pool, key) for key in pool.texts]

    def to_label(self, count: int) -> list[PoolDocument]:
        """Unlabelled documents that differ from each other and are typical. It needs no model."""
        from streamclf.learning.pool.topics import varied

        pool, labelled = self._read(), read_examples(self._topology)
        keys = [key for key in pool.texts if key not in labelled]
        return [_document(pool, keys[row]) for row in varied([pool.texts[key] for key in keys], count)]

    def subjects(self) -> list[NewSubject]:
        """Groups of documents that no label of the live model covers, largest first."""
        from streamclf.learning.pool.subjects import find_subjects

        model, pool = self._live_model(), self._read()
        keys, texts, times = list(pool.texts), list(pool.texts.values()), list(pool.times.values())
        return [
            NewSubject(
                terms=subject.terms,
                size=subject.size,
                share=subject.size / len(keys),
                trend=Trend.of(np.isin(np.arange(len(keys)), subject.members), times),
                examples=[_document(pool, keys[row]) for row in subject.examples],
                sources=[str(pool.sources[keys[row]]) for row in subject.members],
            )
            for subject in find_subjects(texts, model.classify(texts).unfamiliar)
        ]

    def _read(self) -> Pool:
        self._topology.check_attached()
        state = state_table(self._topology)
        state.refresh()
        forgotten, deadline = set(under(state, FORGOTTEN)), time.monotonic() + _READING_SECONDS
        with closing(Pool(self._topology)) as pool:
            # A second full look takes in what the first showed of the topic's times.
            for _ in range(2):
                pool.step(forgotten)
                while not pool.filled and time.monotonic() < deadline:
                    pool.step(forgotten)
        return pool


def _document(pool: Pool, key: str) -> PoolDocument:
    return PoolDocument(source=str(pool.sources[key]), text=pool.texts[key])
