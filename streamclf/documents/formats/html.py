"""HTML, which is also what many systems export under the name .doc."""

import re

from lxml import etree

from streamclf.documents.formats import txt
from streamclf.documents.kinds import is_utf8
from streamclf.documents.parsing import Parsing
from streamclf.errors import ExtractionError

_PARSER = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
_LEFT_OUT = ("script", "style", "template", "noscript", "xml", "del", "rt", "rp", "iframe")
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "br", "button", "caption", "center", "dd", "div", "dt"),
    *(
        "figcaption",
        "footer",
        "form",
        "h1",
        "h2",
        "h3",
        "h4",
        "h5",
        "h6",
        "header",
        "hr",
        "li",
        "main",
        "nav",
    ),
    *("ol", "option", "p", "pre", "section", "summary", "table", "td", "th", "title", "tr", "ul"),
}
_BREAK = "\u2029"
_SOURCE_BREAK = re.compile(
    r"\n(?<=[\u0f0b\u3000-\u9fff\uff00-\uffef]\n)(?=[\u0f00-\u0fff\u3000-\u9fff\uff00-\uffef])"
)


def read(data: bytes, parsing: Parsing) -> str:
    if _is_cut_off(data.lower()):
        raise ExtractionError("corrupt", "the HTML is cut off: it stops before </html>")
    return text_of(data)


def text_of(data: bytes) -> str:
    if not is_utf8(data):
        data = txt.decode(data, self_declared=b"charset=" in data[:4096].lower()).encode()
    root = etree.fromstring(data, _PARSER)
    if any(error.type == etree.ErrorTypes.ERR_RESOURCE_LIMIT for error in _PARSER.error_log):
        raise ExtractionError(
            "too_large", "the HTML is nested more than 2,048 elements deep", code="too_deep"
        )
    if root is None:
        return ""
    # What follows </html> is shown by browsers, and parsed into further roots.
    return "\n".join(filter(None, map(_shown, (root, *root.itersiblings()))))


def _shown(root: etree._Element) -> str:
    etree.strip_elements(root, *_LEFT_OUT, with_tail=False)
    pieces = []
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if element.tag in _BLOCKS:
            pieces.append(_BREAK)
        pieces.append((element.text if event == "start" else element.tail) or "")
    text = _SOURCE_BREAK.sub("", "".join(pieces))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split(_BREAK))))


def _is_cut_off(page: bytes) -> bool:
    """A page may omit </html>. Then it omits </head> too, ends on a tag, and closes what must be closed."""
    if b"<html" not in page[:4096] or b"</html" in page or b"</body" in page:
        return False
    return (
        not page.rstrip().endswith(b">")
        or b"</head" in page
        or any(
            page.count(b"<" + tag) > page.count(b"</" + tag) for tag in (b"div", b"table", b"span", b"style")
        )
    )
