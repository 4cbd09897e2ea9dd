"""The public documents beside the checkout, and the judge of what was extracted from them."""

import json
import unicodedata

from tests.support.needs import SHARED

FOLDER = SHARED / "documents"


def cases():
    index = FOLDER / "expected.jsonl"
    return [json.loads(line) for line in index.read_text("utf-8").splitlines()] if index.exists() else []


def squeezed(text):
    return "".join(unicodedata.normalize("NFKC", text).split())


def faults(case, text=None, reason=None):
    """How this outcome, a text or a refusal's reason, differs from the right one."""
    if reason or "refuse" in case:
        return [] if reason == case.get("refuse") else [f"{reason} in place of {case.get('refuse', 'text')}"]
    text = squeezed(text)
    missing = [f"lacks {phrase}" for phrase in case["contains"] if squeezed(phrase) not in text]
    return missing + [f"has {phrase}" for phrase in case.get("absent", ()) if squeezed(phrase) in text]
