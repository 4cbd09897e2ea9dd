"""What the demo starts from: its own corpus and documents, or as much of the user's corpus as fits."""

import hashlib
import re
import tomllib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from streamclf.corpus import read_corpus
from streamclf.errors import CorpusError
from streamclf.topology.examples import key_of

DATA = Path(__file__).with_name("data")

# The embedded broker holds 20 MB a topic, which the corpus shares with what the user teaches.
CORPUS_BYTES = 8 * 2**20
TEXT_BYTES = 256 * 2**10
_RECORD_BYTES = 180
# A model has a weight for each term and label, and must fit in the broker too.
_TEXT_BYTES_TIMES_LABELS = 160 * 2**20
_MOST_HELD_OUT = 60
_HELD_OUT_ONE_IN = 8

Pair = tuple[str, str]
"""A text and its label."""


@dataclass(frozen=True)
class Subject:
    """One that the corpus lacks, so that any model of the corpus gets `mistake` wrong."""

    label: str
    mistake: str
    similar: str
    lessons: list[str]


@dataclass(frozen=True)
class Material:
    name: str
    """Of its store; safe as a file's name."""
    examples: list[Pair]
    shown: list[str | Path] = field(default_factory=list)
    unlabelled: list[str] = field(default_factory=list)
    stream: list[str] = field(default_factory=list)
    """Enough texts for a pool, of which the last are on the first of the subjects."""
    subjects: list[Subject] = field(default_factory=list)
    held_out: list[Pair] = field(default_factory=list)
    left_out: int = 0
    """Examples that the broker has no room for."""


def built_in() -> Material:
    stories = tomllib.loads((DATA / "stories.toml").read_text(encoding="utf-8"))
    return Material(
        "built-in",
        list(zip(*read_corpus(DATA / "corpus.tsv"), strict=True)),
        shown=[*stories["shown"], DATA / "checkup.docx", DATA / "launch.pdf"],
        unlabelled=stories["unlabelled"],
        stream=(DATA / "stream.txt").read_text(encoding="utf-8").splitlines()[1:],
        subjects=[Subject(**subject) for subject in stories["subjects"]],
    )


def from_corpus(path: Path, pairs: list[Pair]) -> Material:
    """The same corpus always gives the same sample, so what a user withdrew from it stays away."""
    latest = {key_of(text): (text.strip(), label) for text, label in pairs}
    sample = _sample([latest[key] for key in sorted(latest)])
    if len({label for _, label in sample}) < 2:
        raise CorpusError(
            f"the demo needs two labels or more in {path}, on texts of under {TEXT_BYTES // 2**10} kB"
        )
    seen = Counter[str]()
    examples: list[Pair] = []
    held_out: list[Pair] = []
    for text, label in sample:
        seen[label] += 1
        hold = seen[label] % _HELD_OUT_ONE_IN == 0 and len(held_out) < _MOST_HELD_OUT
        (held_out if hold else examples).append((text, label))
    return Material(
        _name(path, sorted(latest)), examples, held_out=held_out, left_out=len(latest) - len(sample)
    )


def _sample(pairs: list[Pair]) -> list[Pair]:
    """As many as fit, with the labels in their proportions and each label's first example first."""
    sizes, seen = Counter(label for _, label in pairs), Counter[str]()
    ranked = []
    for text, label in pairs:
        if (size := len(text.encode())) <= TEXT_BYTES:
            ranked.append((seen[label] / sizes[label], label, size, text))
            seen[label] += 1
    sample: list[Pair] = []
    texts = 0
    for rank, label, size, text in sorted(ranked):
        texts += size
        if texts + _RECORD_BYTES * len(sample) > CORPUS_BYTES:
            break
        if rank and texts * len(sizes) > _TEXT_BYTES_TIMES_LABELS:
            break
        sample.append((text, label))
    return sample


def _name(path: Path, keys: list[str]) -> str:
    """A file keeps its store when it is edited. A pipe has no lasting name, so its texts stand for it."""
    lasting = str(path) != "-" and (path.is_file() or path.is_dir())
    identity = bytes(path.resolve()) if lasting else "".join(keys).encode()
    stem = re.sub(r"\W+", "-", path.resolve().name)[:40].strip("-") if lasting else "piped"
    return f"{stem or 'corpus'}-{hashlib.sha256(identity).hexdigest()[:10]}"
