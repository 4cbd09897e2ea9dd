"""The project's Markdown, and the code in it."""

import re

from tests.support.paths import ROOT

PAGES = sorted(
    [*ROOT.glob("*.md"), *(page for top in ("docs", "examples") for page in (ROOT / top).rglob("*.md"))]
)
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    """(language, code) of each fenced block in one of these languages, in order."""
    return [block for block in _BLOCK.findall(page.read_text("utf-8")) if block[0] in languages]


def prose(page):
    return _BLOCK.sub("", page.read_text("utf-8"))
