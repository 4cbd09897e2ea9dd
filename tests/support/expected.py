"""The public documents beside the checkout, and the judge of what was extracted from them."""

import json
import unicodedata

from streamclf.documents import ocr
from tests.support.needs import need
from tests.support.paths import SHARED

FOLDER = SHARED / "documents"
OFFICE_FOLDER = SHARED / "inputs" / "documents"
# The index of the public documents gives the result without OCR.
SCANS = {"testOCR.pdf": ["Happy New Year"]}


def need_ocr():
    need(ocr.is_installed(), "needs the extra ocr: make test EXTRAS=ocr")


def cases(folder=FOLDER, with_ocr=None):
    index = folder / "expected.jsonl"
    found = [json.loads(line) for line in index.read_text("utf-8").splitlines()] if index.exists() else []
    if ocr.is_installed() if with_ocr is None else with_ocr:
        return [{"file": c["file"], "contains": SCANS[c["file"]]} if c["file"] in SCANS else c for c in found]
    return [case | {"refuse": case["without_ocr"]} if "without_ocr" in case else case for case in found]


def squeezed(text):
    return "".join(unicodedata.normalize("NFKC", text).split())


def faults(case, text=None, reason=None):
    """How this outcome, a text or a refusal's reason, differs from the right one."""
    if reason or "refuse" in case:
        return [] if reason == case.get("refuse") else [f"{reason} in place of {case.get('refuse', 'text')}"]
    text = squeezed(text)
    missing = [f"lacks {phrase}" for phrase in case["contains"] if squeezed(phrase) not in text]
    return missing + [f"has {phrase}" for phrase in case.get("absent", ()) if squeezed(phrase) in text]
