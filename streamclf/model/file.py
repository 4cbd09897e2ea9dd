"""The model file: magic, format, SHA-256 of the rest, a JSON header, then safetensors arrays."""

import hashlib
import struct
from typing import Annotated, Literal

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from streamclf.corpus.label_sets import MOST_OF_A_TEXT
from streamclf.errors import ModelError
from streamclf.jit.arrays import Array
from streamclf.text.features import Features
from streamclf.text.folding import CODE_POINTS, LONGEST_FOLD, Folding, Kind

MAGIC = b"STREAMCLF MODEL\n"
FORMAT = 2
_PREFIX = struct.Struct("<16sI32s")
_LENGTH = struct.Struct("<I")

Tf = Literal["log", "log1p", "raw", "binary"]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Size = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Lead = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]


class OwnThreshold(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The confidence that one label's answers need. With no `precision` to reach, they are always flagged."""

    threshold: Size = 2.0
    precision: Share | None = None


class Sets(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How a multi-label model decides. A label's lead is its score plus `offset`, and the best label's is
    `bonus` more. It is chosen where that is over `cut`, up to `most` labels.

    Labels are not independent, so the product of their probabilities is raised to `power`.
    """

    offset: Lead
    bonus: Size
    cut: Lead
    most: Annotated[int, msgspec.Meta(ge=1, le=2 * MOST_OF_A_TEXT)]
    power: Size = 1.0
    always: bool = False  # every example had a label, so the best one is always chosen
    parents: Size = 2.0  # the confidence that a parent needs
    common: tuple[int, ...] = ()  # labels that most texts have, so that `bonus` goes to the best other one
    always_another: bool = False  # every example had such another label, so that one is always chosen too


class Calibration(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Confidence is a softmax of the scores, with `sharpness` as one over its temperature. With `sets`,
    each label's is the logistic function of `sharpness` times its lead.

    An answer is for review under `threshold`, or when the model knows less than the share
    `familiar` of the text's features.
    """

    sharpness: Size
    familiar: Share
    threshold: Share
    precision: Share
    relative: Share = 0.0  # for cosines: the power of the best score that all are divided by
    spread: Size = 0.0  # the usual standard deviation of a text's scores
    own: dict[str, OwnThreshold] | msgspec.UnsetType = msgspec.UNSET  # by label; from format 2
    sets: Sets | msgspec.UnsetType = msgspec.UNSET  # from format 2

    def arguments(self, reject: float | None = None) -> tuple[float, ...]:
        """As `decide` takes it."""
        lowest = -np.inf if reject is None else reject
        return self.sharpness, self.familiar, self.threshold, self.relative, self.spread, lowest


class Additions(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """What format 2 adds. A model that needs none of it is written in format 1."""

    guessed: Annotated[int, msgspec.Meta(ge=0)] = 0  # unlabelled texts that it learned from
    # Above 0, the weights have a last class for subjects that no label covers, and a label must lead it
    # by this much to have its full confidence.
    clear_lead: Size = 0.0


class Header(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    recipe: str
    labels: Annotated[tuple[str, ...], msgspec.Meta(min_length=2)]
    examples: Annotated[int, msgspec.Meta(ge=0)]
    tokenizer: str = "units"
    features: Features
    tf: Tf
    normalise: bool
    unknown_weight: Size
    scorer: str = "linear"
    reject: float | None = None  # no answer when every score is under this
    calibration: Calibration
    additions: Additions | msgspec.UnsetType = msgspec.UNSET

    @property
    def added(self) -> Additions:
        return self.additions or Additions()


def damaged(cause: str) -> ModelError:
    return ModelError(f"the model is damaged: {cause}; copy it again or train a new one")


def encode(header: Header, arrays: dict[str, Array]) -> bytes:
    text = msgspec.json.encode(header, order="deterministic")
    tensors = safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
    content = _LENGTH.pack(len(text)) + text + tensors
    number = FORMAT if header.additions or header.calibration.own or header.calibration.sets else 1
    return _PREFIX.pack(MAGIC, number, hashlib.sha256(content).digest()) + content


def decode(data: bytes) -> tuple[str, Header, dict[str, Array]]:
    """The version, the header and the arrays. Whoever uses an array checks it first, with `take`."""
    if not data.startswith(MAGIC):
        raise ModelError("this is not a streamclf model; `streamclf train` makes one")
    start = _PREFIX.size + _LENGTH.size
    if len(data) < start:
        raise damaged("it is cut short")
    _, number, checksum = _PREFIX.unpack_from(data)
    if number > FORMAT:
        raise ModelError(f"the model has format {number} and this release reads {FORMAT}; upgrade streamclf")
    if number < 1 or hashlib.sha256(memoryview(data)[_PREFIX.size :]).digest() != checksum:
        raise damaged("its checksum does not match")
    stop = start + _LENGTH.unpack_from(data, _PREFIX.size)[0]
    try:
        header = msgspec.json.decode(data[start:stop], type=Header)
        arrays = safetensors.numpy.load(data[stop:])
    except (msgspec.MsgspecError, SafetensorError, KeyError, ValueError, RecursionError) as error:
        raise damaged(str(error)) from None
    if len(set(header.labels)) < len(header.labels):
        raise damaged("a label is there twice")
    return checksum[:6].hex(), header, arrays


def take(
    arrays: dict[str, Array],
    name: str,
    dtype: type,
    *shape: int | None,
    below: int | None = None,
    ascending: bool = False,
) -> Array:
    """An array of this type and shape (None is any length): finite, and in [0, below) if that is given."""
    array = arrays.get(name)
    if array is None:
        raise damaged(f"it has no array {name}")
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    if array.dtype != dtype or not fits:
        raise damaged(f"{name} has the wrong type or shape")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise damaged(f"{name} is not finite")
    if below is not None and array.size and not 0 <= array.min() <= array.max() < below:
        raise damaged(f"{name} points outside its range")
    if ascending and not (array[1:] > array[:-1]).all():
        raise damaged(f"{name} is out of order")
    return array


def take_folding(arrays: dict[str, Array]) -> Folding:
    sources = take(arrays, "fold_from", np.uint32, None, below=CODE_POINTS, ascending=True)
    sizes = take(arrays, "fold_sizes", np.uint8, len(sources), below=LONGEST_FOLD + 1)
    targets = take(arrays, "fold_to", np.uint32, int(sizes.sum()), below=CODE_POINTS)
    starts = take(arrays, "kind_starts", np.uint32, None, below=CODE_POINTS, ascending=True)
    if not len(starts) or starts[0]:
        raise damaged("some characters have no kind")
    return Folding(
        sources, sizes, targets, starts, take(arrays, "kinds", np.uint8, len(starts), below=len(Kind))
    )
