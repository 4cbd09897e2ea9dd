"""A trained classifier."""

import os
import secrets
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from msgspec.structs import replace

from streamclf.corpus.label_sets import parent_of
from streamclf.errors import ModelError
from streamclf.jit.arrays import Array
from streamclf.jit.lanes import whole_lanes
from streamclf.jit.perfect_hash import build_table
from streamclf.model import file
from streamclf.model.decider import Decider
from streamclf.model.decision import recall
from streamclf.model.explanation import Span, explain
from streamclf.model.predictions import Predictions
from streamclf.model.scorers import SCORERS
from streamclf.model.tokenizer import load_tokenizer
from streamclf.text.code_points import CodePoints
from streamclf.text.features import chunks, text_hashes

_CHUNK_SCORES = 1 << 15  # few enough to stay in the processor's cache until they are decided


def _listed(texts: Iterable[str]) -> Sequence[str]:
    if type(texts) is list:
        return texts.copy()  # which no other thread can lengthen after the answers' arrays are made
    if isinstance(texts, str | bytes):
        raise TypeError(f"texts must be a list of str, not one {type(texts).__name__}: pass [text]")
    return texts if isinstance(texts, CodePoints) else list(texts)


def _answers_taught(header: file.Header, arrays: dict[str, Array]) -> Array | None:
    """The labels of each answer in the memory, padded with -1. None where a label is all that they are."""
    labels, sets = len(header.labels), header.calibration.sets
    if not sets:
        return np.arange(labels)[:, None] if any(map(parent_of, header.labels)) else None
    stored = file.take(arrays, "memory_sets", np.int32, None, sets.most, below=labels + 1)
    alone = np.pad(np.arange(1, labels + 1)[:, None], ((0, 0), (0, sets.most - 1)))
    return np.asarray(np.vstack([alone, stored]) - 1)


class Model:
    """Made by `train`, `load` or `from_bytes`. It never changes, and threads may share it."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.version, header, arrays = file.decode(data)
        self.labels: Sequence[str] = header.labels
        self.recipe = header.recipe
        self.examples = header.examples
        self.threshold = header.calibration.threshold
        self.calibration, self._reject = header.calibration, header.reject
        self.guessed = header.added.guessed
        self.multi_label = bool(self.calibration.sets)
        self._decider = Decider(self.labels, self.calibration, self._reject)
        if header.scorer not in SCORERS:
            raise ModelError(f"the model needs the scorer {header.scorer!r}; upgrade streamclf")
        self._scorer = SCORERS[header.scorer](header, arrays)
        self.folding = self._scorer.vocabulary.folding
        self._chunk_texts = _CHUNK_SCORES // whole_lanes(len(self.labels)) + 1
        self._tokenizer = None
        if header.tokenizer != "units":
            self._tokenizer = load_tokenizer(header.tokenizer, arrays, self._scorer.vocabulary.folding)
        self._hashes = file.take(arrays, "memory_hashes", np.uint64, None, ascending=True)
        self._taught = _answers_taught(header, arrays)
        answers = len(self.labels if self._taught is None else self._taught)
        taught = file.take(arrays, "memory_labels", np.int32, len(self._hashes), below=answers)
        self.remembered = len(self._hashes)
        self._memory, slots = build_table(self._hashes, 2)
        self._memory.rows[slots, 1] = taught + 1

    def __repr__(self) -> str:
        return f"<Model {self.version}: {self.recipe}, {len(self.labels)} labels, {self.examples} examples>"

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(bytes(data))

    def to_bytes(self) -> bytes:
        return self._data

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with Path(path).open("rb") as source:
                # A large file of another kind is refused unread.
                start = source.read(len(file.MAGIC))
                return cls(start + source.read() if start == file.MAGIC else start)
        except OSError as error:
            raise ModelError(f"cannot read the model {path}: {error.strerror}") from None
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Whoever reads `path` meanwhile, or after a crash, finds the old file or the new one."""
        target = Path(path).resolve()
        unfinished = target.parent / f".{secrets.token_hex(8)}.partial"
        try:
            if target.exists() and not target.is_file():
                raise ModelError(f"cannot save the model as {path}: that is not a file")
            with unfinished.open("xb") as out:
                out.write(self._data)
                out.flush()
                os.fsync(out.fileno())
            unfinished.replace(target)
        except OSError as error:
            raise ModelError(f"cannot save the model as {path}: {error.strerror}") from None
        finally:
            if unfinished.exists():
                unfinished.unlink()

    def classify(self, texts: Iterable[str], *, memory: bool = True) -> Predictions:
        """With `memory`, a text that was a training example gets the label that it was taught."""
        texts = _listed(texts)
        out = self._decider.blank(len(texts))
        for first, codes, sizes in chunks(texts, self._chunk_texts):
            self._decider.fill(*self._score(codes, sizes), first, out)
            if memory:
                spare = np.empty(len(sizes), np.uint64)
                recall(codes, sizes, *self._memory, first, out.arguments(), out.human, spare)
        if self._taught is not None and len(rows := np.flatnonzero(out.human)):
            out.settle(rows, self._taught[out.top[rows, 0]])
        return out

    def scores(self, texts: Iterable[str]) -> tuple[Array, Array]:
        """What answers are decided from: texts x labels, and each text's share of known features.

        That share is negative where the text's subject is one that no label covers.
        """
        texts = _listed(texts)
        scores, known = np.empty((len(texts), len(self.labels)), np.float32), np.empty(len(texts))
        for first, codes, sizes in chunks(texts, self._chunk_texts):
            padded, known[first : first + len(sizes)] = self._score(codes, sizes)
            scores[first : first + len(sizes)] = padded[:, : len(self.labels)]
        return scores, known

    def decide(self, scores: Array, known: Array, calibration: file.Calibration | None = None) -> Predictions:
        """The answers that such scores get, under this model's calibration or another."""
        decider = Decider(self.labels, calibration, self._reject) if calibration else self._decider
        return decider(scores, known)

    def recalibrated(self, calibration: file.Calibration) -> "Model":
        _, header, arrays = file.decode(self._data)
        return Model(file.encode(replace(header, calibration=calibration), arrays))

    def _score(self, codes: Array, sizes: Array) -> tuple[Array, Array]:
        if self._tokenizer:
            codes, sizes, _ = self._tokenizer.cut(codes, sizes)
        return self._scorer.score(codes, sizes)

    def knows(self, texts: Iterable[str]) -> Array:
        """Whether each very text, outer white space aside, was a training example."""
        hashes = text_hashes(_listed(texts))
        return np.searchsorted(self._hashes, hashes, "right") > np.searchsorted(self._hashes, hashes)

    def explain(self, text: str, label: str | None = None) -> list[Span]:
        """The spans of the text that speak most for a label, by default the best one, strongest first."""
        if label is not None and label not in self.labels:
            raise ModelError(f"the model has no label {label!r}")
        number = int(self.classify([text]).best[0]) if label is None else self.labels.index(label)
        if number < 0:
            return []
        cut = self._tokenizer.locate(text) if self._tokenizer else None
        support = partial(self._scorer.support, cut[0] if cut else text, label=number)
        return explain(text, self._scorer.vocabulary, support, cut)
