"""The public corpora beside the checkout. Standard library only, so that the rivals' venv can import it."""

import gzip
import json
import sys

from tests.support.paths import SHARED

FOLDER = SHARED / "corpora"
SEVEN = ("thucnews_titles", "zh10", "sogou", "products", "csldcp", "tncc_titles", "banking77")
MULTI_LABEL = ("duee_events", "nlupp_banking")
# Several corpora as one, for speed with many classes.
MIXTURES = {
    "107_classes": ("thucnews_titles", "products", "csldcp"),
    "119_classes": ("products", "tncc_titles", "banking77"),
    "119_classes_long": ("thucnews_titles", "products", "csldcp", "tncc_titles"),
}
LONG_CHARS = 300


def lengthened(texts, labels):
    """Texts of LONG_CHARS characters, each joined from some of one label. A rare label's is shorter."""
    begun, made = {}, []
    for text, label in zip(texts, labels, strict=True):
        begun[label] = begun.get(label, "") + text
        if len(begun[label]) >= LONG_CHARS:
            made.append((begun.pop(label)[:LONG_CHARS], label))
    covered = {label for _, label in made}
    made += [(text, label) for label, text in begun.items() if label not in covered]
    return tuple(map(list, zip(*made, strict=True)))


def load(name, part):
    """(texts, labels) of a corpus's "train" or "test" part."""
    if name in MIXTURES:
        parts = {each: load(each, part) for each in MIXTURES[name]}
        texts = [text for texts, _ in parts.values() for text in texts]
        labels = [f"{each}/{label}" for each, (_, labels) in parts.items() for label in labels]
        return lengthened(texts, labels) if name.endswith("_long") else (texts, labels)
    path = FOLDER / name / f"{part}.jsonl.gz"
    if not path.exists():
        sys.exit(f"this benchmark needs the public corpus {path}")
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return [row["text"] for row in rows], [row.get("labels", row.get("label")) for row in rows]
