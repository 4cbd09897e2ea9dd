"""What a page shows of a model's answer: the scores, and the text in pieces with the deciding ones marked."""

import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamclf.model import Model, Span
    from streamclf.model.classifier import Classifier

LONGEST_SHOWN = 1_000_000
_EXPLAINED_CHARS = 50_000
_EXPLAINED_LABELS = 5
# Spans weaker than this share of the strongest would only speckle the text.
_FAINT = 0.15
_SPACED = r"0-9A-Za-z\u00c0-\u052f"
# Tibetan syllables end at a tsheg, as other scripts' words end at a space.
_WORD = rf"[{_SPACED}\u0f40-\u0fbc]"


def reading(model: "Model | None", text: str, shown: int = LONGEST_SHOWN) -> dict[str, Any]:
    """The model's own `labels`, and beside them those that a person `taught` it for this very text."""
    spans: list[tuple[str, Span]] = []
    answer: dict[str, Any] = {"model": None, "multi_label": False, "labels": [], "scores": []}
    answer |= {"parent": None, "review_reason": "unfamiliar", "taught": None}
    if model:
        own = model.classify([text], memory=False)
        ranked = zip(own.top[0].tolist(), own.top_scores[0].tolist(), strict=True)
        taught = model.classify([text]).all_labels[0] if model.knows([text])[0] else None
        answer = {
            "model": model.version,
            "multi_label": model.multi_label,
            "labels": own.all_labels[0],
            "scores": [{"label": model.labels[at], "score": score} for at, score in ranked if at >= 0],
            "certainty": float(own.certainty[0]),
            "parent": own.parents[0],
            "review_reason": own.review_reason[0],
            "taught": taught,
        }
        explained = (own.all_labels[0] if taught is None else taught)[:_EXPLAINED_LABELS]
        spans = [(label, span) for label in explained for span in _telling(model, text, label)]
    return answer | {
        "evidence": [
            {"label": label, "text": span.text[:40], "strength": span.weight} for label, span in spans
        ],
        "pieces": pieces(text[:shown], [span for _, span in spans]),
        "length": len(text),
        "cut": len(text) > shown,
    }


def ruling(classifier: "Classifier | None", text: str) -> dict[str, Any] | None:
    """The rule that would answer before the model, if there is one."""
    if not (classifier and classifier.rules):
        return None
    answer = classifier.classify([text])
    match = answer.rule[0]
    return {"label": answer.labels[0], "number": match.number, "phrase": match.phrase} if match else None


def _telling(model: "Model", text: str, label: str) -> "list[Span]":
    """The spans that speak for a label, each weighed against the strongest."""
    # A comma can weigh for a label, but tells a reader nothing.
    spans = [s for s in model.explain(_passage(model, text, label), label) if any(map(str.isalnum, s.text))]
    return [
        s._replace(weight=s.weight / spans[0].weight) for s in spans if s.weight >= _FAINT * spans[0].weight
    ]


def _passage(model: "Model", text: str, label: str) -> str:
    """Explaining a book is slow, so the first part that gets the book's own label speaks for it."""
    for start in range(0, min(len(text), LONGEST_SHOWN), _EXPLAINED_CHARS):
        part = text[start : start + _EXPLAINED_CHARS]
        if label in model.classify([part]).all_labels[0]:
            return part
    return text


def pieces(text: str, spans: "list[Span]") -> list[tuple[str, float]]:
    """The text, cut so that each span and its repeats stand alone, with their strength from 0 to 1."""
    strengths = {span.text: span.weight / spans[0].weight for span in spans}
    if not strengths:
        return [(text, 0.0)]
    pattern = "|".join(map(_whole, sorted(strengths, key=len, reverse=True)))
    parts = re.split(f"({pattern})", text)
    return [(part, strengths[part] if place % 2 else 0.0) for place, part in enumerate(parts) if part]


def _whole(words: str) -> str:
    before = f"(?<!{_WORD})" if re.match(_WORD, words[0]) else ""
    after = f"(?!{_WORD})" if re.match(_WORD, words[-1]) else ""
    return before + re.escape(words) + after
