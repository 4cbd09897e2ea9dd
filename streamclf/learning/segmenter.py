"""Training the Tibetan word CRF with CRFsuite, scoring it, and its file."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice, pairwise
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from streamclf.errors import ModelError, TrainingError
from streamclf.jit.arrays import Array
from streamclf.model.tokenizer import load_field
from streamclf.text.folding import current_folding
from streamclf.text.tokenizers import tibetan
from streamclf.text.tokenizers.letters import END, Folder, Letters

SHIPPED = Path(__file__).parents[1] / "text" / "data" / "tibetan.crf"
FORMAT = 1
LARGEST_FILE = 64 << 20
_OPTIONS = {"c1": 0.1, "c2": 0.01, "max_iterations": 100}
_BATCH = 1000

Sentence = Sequence[str]  # its words


def _marked(sentences: Iterable[Sentence]) -> Iterator[tuple[Letters, Array]]:
    """Batches of sentences as letters, and whether a word starts at each letter."""
    folder, remaining = Folder(current_folding()), iter(sentences)
    while batch := list(islice(remaining, _BATCH)):
        letters = folder.fold_texts(["".join(words) for words in batch])
        starts = np.array([0, *accumulate(len(word) for words in batch for word in words)])
        offsets = np.array([0, *accumulate(sum(map(len, words)) for words in batch)])
        is_end = letters.kinds == END
        places = letters.origin + offsets[np.cumsum(is_end) - is_end]
        # By counting the words that have begun, as a word may open with something that folding drops.
        begun = np.searchsorted(starts, places, "right")
        opens = np.concatenate([[True], is_end[:-1]])
        yield letters, (np.diff(begun, prepend=0) > 0) | is_end | opens


def _runs(sentences: Iterable[Sentence]) -> Iterator[tuple[list[list[str]], list[str]]]:
    """Each run of syllables as CRFsuite takes it: features and tags."""
    for letters, truth in _marked(sentences):
        starts, particles, opens, features = tibetan.syllables(letters)
        first = truth[starts] | opens
        last, split = np.append(first[1:], True), truth[particles] & (particles > 0)
        tags = np.where(first, np.where(last, "S", "B"), np.where(last, "E", "M"))
        tags = np.where(split, np.where(first, "S+", "E+"), tags).tolist()
        names = [[f"{key:x}" for key in row] for row in features.tolist()]
        for start, stop in pairwise([*np.flatnonzero(opens).tolist(), len(tags)]):
            yield names[start:stop], tags[start:stop]


def train_segmenter(sentences: Iterable[Sentence]) -> dict[str, Array]:
    """A sentence is its words, which put together are the sentence as it is written."""
    import pycrfsuite

    trainer, seen = pycrfsuite.Trainer(params=_OPTIONS, verbose=False), set()
    for features, tags in _runs(sentences):
        trainer.append(features, tags)
        seen.update(tags)
    if not seen:
        raise TrainingError("the sentences hold no Tibetan syllables")
    if not {"S", "B"} <= seen:
        raise TrainingError(
            "the sentences need words of one syllable and of several; are they cut into words?"
        )
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(f"{folder}/crf")
        with (tagger := pycrfsuite.Tagger()).open(f"{folder}/crf"):
            learned = tagger.info()
    column = {tag: i for i, tag in enumerate(tibetan.TAGS)}
    named = np.array([int(name, 16) for name, _ in learned.state_features], np.uint64)
    keys, rows = np.unique(named, return_inverse=True)
    weights, steps = np.zeros((len(keys), len(column)), np.float16), np.zeros((len(column),) * 2, np.float32)
    weights[rows, [column[tag] for _, tag in learned.state_features]] = list(learned.state_features.values())
    for (old, new), weight in learned.transitions.items():
        steps[column[old], column[new]] = weight
    return {"crf_keys": keys, "crf_weights": weights, "crf_steps": steps}


def word_f1(segmenter: dict[str, Array], sentences: Iterable[Sentence]) -> float:
    """A word is right if both its ends are. Punctuation marks count as words."""
    field, right, total = load_field(segmenter), 0, 0
    for letters, truth in _marked(sentences):
        tibetan.mark_words(letters, field)
        ends = letters.kinds == END
        true, found = (
            {span for span in pairwise(np.flatnonzero(marks).tolist()) if not ends[span[0]]}
            for marks in (truth, letters.marks)
        )
        right, total = right + len(true & found), total + len(true) + len(found)
    return 2 * right / max(total, 1)


def encode_segmenter(segmenter: dict[str, Array]) -> bytes:
    return safetensors.numpy.save(segmenter | {"crf_format": np.array([FORMAT], np.int32)})


def read_segmenter(path: Path) -> dict[str, Array]:
    try:
        with path.open("rb") as source:
            arrays = safetensors.numpy.load(source.read(LARGEST_FILE))
        if (number := arrays["crf_format"].item()) != FORMAT:
            raise TrainingError(
                f"{path} has format {number} and this release reads {FORMAT}; upgrade streamclf"
            )
        load_field(arrays)
    except OSError as error:
        raise TrainingError(f"cannot read {path}: {error.strerror}") from None
    except (SafetensorError, KeyError, ValueError, ModelError):
        raise TrainingError(
            f"{path} is not a segmenter, or is damaged; `streamclf segmenter` makes one"
        ) from None
    return {name: arrays[name] for name in ("crf_keys", "crf_weights", "crf_steps")}
