"""The teacher: a sentence-transformers model that helps to label the pool. Serving never needs it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from streamclf.errors import TrainingError
from streamclf.jit.arrays import Array
from streamclf.learning.dataset import Progress, unheard
from streamclf.text.features import text_hashes

MOST_TOKENS = 128
_MOST_CHARACTERS = 8 * MOST_TOKENS
_BATCH = 256
_RIDGE = 1.0


def _load(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise TrainingError(f"a teacher needs an extra ({error}): pip install 'streamclf[teacher]'") from None
    if (name.startswith((".", os.sep)) or name.count("/") > 1) and not Path(name).is_dir():
        raise TrainingError(f"cannot load the teacher {name}: there is no such folder")
    try:
        model = SentenceTransformer(name)
    except Exception as error:  # its loaders share no root class
        cause = str(error).strip().partition("\n")[0]
        raise TrainingError(
            f"cannot load the teacher {name}: {cause} Check the name. Without the internet, run "
            f"`hf download {name} --local-dir teacher` elsewhere, copy that folder here, and name it instead"
        ) from None
    model.max_seq_length = min(model.max_seq_length or MOST_TOKENS, MOST_TOKENS)
    return model


class Teacher:
    """Keep one between trainings: it embeds only the texts that were not in its last call."""

    def __init__(self, name: str | os.PathLike[str]) -> None:
        self._model = _load(os.fspath(name))
        self._kept: dict[int, Array] = {}

    def embed(self, texts: Sequence[str], report: Progress = unheard) -> Array:
        hashes = text_hashes(texts).tolist()
        wanted = dict(zip(hashes, texts, strict=True))
        self._kept = {key: vector for key, vector in self._kept.items() if key in wanted}
        # Texts of one length need no padding.
        missing = sorted(wanted.keys() - self._kept.keys(), key=lambda key: (len(wanted[key]), key))
        for start in range(0, len(missing), _BATCH):
            keys = missing[start : start + _BATCH]
            batch = [wanted[key].strip()[:_MOST_CHARACTERS].encode(errors="replace").decode() for key in keys]
            vectors = self._model.encode(batch, normalize_embeddings=True, show_progress_bar=False)
            self._kept.update((key, row.astype(np.float16)) for key, row in zip(keys, vectors, strict=True))
            report(start + len(keys), len(missing))
        return np.array([self._kept[key] for key in hashes], np.float32)


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))


def ridge(embeddings: Array, targets: Array, classes: int) -> Array:
    """Dimensions x classes: least squares on the rows that have a target, with small classes weighed up."""
    rows, own = embeddings[targets >= 0], targets[targets >= 0]
    sizes = np.maximum(np.bincount(own, minlength=classes), 1)
    weighed, sums = rows * np.sqrt(sizes.mean() / sizes)[own, None], np.zeros((classes, rows.shape[1]))
    np.add.at(sums, own, weighed)
    return np.linalg.solve(weighed.T @ rows + _RIDGE * np.eye(rows.shape[1]), sums.T).astype(np.float32)


def centroids(embeddings: Array, targets: Array, classes: int) -> Array:
    """Dimensions x classes."""
    sums = np.zeros((classes, embeddings.shape[1]), np.float32)
    np.add.at(sums, targets[targets >= 0], embeddings[targets >= 0])
    return unit(sums).T
