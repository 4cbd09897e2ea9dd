"""A word tokenizer as a model stores it: its stop words, and its dictionary or its Tibetan CRF."""

import hashlib
import zlib
from collections.abc import Callable
from functools import partial

import numpy as np

from streamclf.errors import ModelError
from streamclf.jit.arrays import Array
from streamclf.model.file import damaged, take
from streamclf.text.folding import LONGEST_FOLD, Folding
from streamclf.text.tokenizers import jieba_words, matching, tibetan
from streamclf.text.tokenizers.dictionary import LONGEST_WORD, Dictionary, build_dictionary
from streamclf.text.tokenizers.letters import END, Folder, Letters
from streamclf.text.tokenizers.words import Tokenizer

LARGEST_LIST = 64 << 20  # bytes of one list of words, unpacked
_HAN = jieba_words.LAST_HAN - jieba_words.FIRST_HAN + 1
_PREFIXES = ("stop_words", "word", "own_", "markov_", "crf_")  # of the arrays that tokenizers read
_last: dict[bytes, Tokenizer] = {}


def pack(data: bytes) -> Array:
    return np.frombuffer(zlib.compress(data, 1), np.uint8)


def _unpack(arrays: dict[str, Array], name: str) -> bytes:
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(take(arrays, name, np.uint8, None).tobytes(), LARGEST_LIST)
    except zlib.error:
        raise damaged(f"{name} cannot be unpacked") from None
    if not stream.eof:
        raise damaged(f"{name} is cut short or too large")
    return data


def _lines(arrays: dict[str, Array], name: str) -> str:
    try:
        return _unpack(arrays, name).decode()
    except UnicodeDecodeError:
        raise damaged(f"{name} is not UTF-8") from None


def _numbers(arrays: dict[str, Array], name: str, dtype: type, *shape: int) -> Array:
    data = _unpack(arrays, name)
    if len(data) != np.prod(shape) * np.dtype(dtype).itemsize:
        raise damaged(f"{name} has the wrong size")
    return take({name: np.frombuffer(data, dtype).reshape(shape).copy()}, name, dtype, *shape)


def _dictionary(arrays: dict[str, Array], folder: Folder) -> Dictionary:
    own = _lines(arrays, "own_words")
    words = folder.fold_lines(_lines(arrays, "words") + own)
    lengths = np.diff(np.flatnonzero(words.kinds == END), prepend=-1) - 1
    if lengths.max(initial=0) > LONGEST_WORD * LONGEST_FOLD:
        raise damaged("a word of its dictionary is too long")
    own_frequencies = take(arrays, "own_frequencies", np.int32, own.count("\n"))
    frequencies = _numbers(arrays, "word_frequencies", np.int32, len(lengths) - len(own_frequencies))
    return build_dictionary(words, np.concatenate([frequencies, own_frequencies]), len(own_frequencies))


def load_field(arrays: dict[str, Array]) -> tibetan.Field:
    keys, tags = take(arrays, "crf_keys", np.uint64, None, ascending=True), len(tibetan.TAGS)
    weights = take(arrays, "crf_weights", np.float16, len(keys), tags)
    return tibetan.build_field(keys, weights, take(arrays, "crf_steps", np.float32, tags, tags))


def load_tokenizer(name: str, arrays: dict[str, Array], folding: Folding) -> Tokenizer:
    """A dictionary takes a tenth of a second to lay out, and a retrained model brings the same one again.
    A tokenizer never changes, so the last one serves again if all that it was made of is equal."""
    own = {key: array for key, array in arrays.items() if key.startswith(_PREFIXES)} | folding._asdict()
    digest = hashlib.sha256(
        repr([name, *((key, a.dtype, a.shape) for key, a in sorted(own.items()))]).encode()
    )
    for key in sorted(own):
        digest.update(own[key].tobytes())
    tokenizer = _last.get(digest.digest()) or _build(name, own, folding)
    _last.clear()
    return _last.setdefault(digest.digest(), tokenizer)


def _build(name: str, arrays: dict[str, Array], folding: Folding) -> Tokenizer:
    folder = Folder(folding)
    mark: Callable[[Letters], None]
    if name == "jieba":
        states = len(jieba_words.STATES)
        markov = jieba_words.Markov(
            take(arrays, "markov_first", np.float64, states),
            take(arrays, "markov_steps", np.float64, states, states),
            _numbers(arrays, "markov_characters", np.float64, _HAN, states),
        )
        mark = partial(jieba_words.mark_words, dictionary=_dictionary(arrays, folder), markov=markov)
    elif name in ("reverse", "bidirectional"):
        both_ways = name == "bidirectional"
        mark = partial(matching.mark_words, dictionary=_dictionary(arrays, folder), both_ways=both_ways)
    elif name == "tibetan":
        mark = partial(tibetan.mark_words, field=load_field(arrays))
    else:
        raise ModelError(f"the model needs the tokenizer {name!r}; upgrade streamclf")
    return Tokenizer(folder, mark, _lines(arrays, "stop_words"))
