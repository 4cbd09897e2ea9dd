"""OpenDocument text, zipped or flat."""

import re

from lxml import etree

from streamclf.documents.kinds import unsupported
from streamclf.documents.markup import Element, local_name, parse_xml
from streamclf.documents.zip import Archive
from streamclf.errors import ExtractionError

_LEFT_OUT = [
    f"{{*}}{name}"
    for name in (
        "tracked-changes",
        "annotation",
        "ruby-text",
        "note-citation",
        "binary-data",
        "script",
        "desc",
    )
]
_MARKS = {"s": " ", "tab": "\t", "line-break": "\n", "p": "\n", "h": "\n"}


def is_spreadsheet(archive: Archive) -> bool:
    return "mimetype" in archive and b".spreadsheet" in archive.read("mimetype") and not _is_locked(archive)


def _is_locked(archive: Archive) -> bool:
    return "META-INF/manifest.xml" in archive and b"encryption-data" in archive.read("META-INF/manifest.xml")


def read_package(archive: Archive) -> str:
    if _is_locked(archive):
        raise ExtractionError("encrypted", "the OpenDocument file needs a password; save a copy without one")
    content = parse_xml(archive.read("content.xml"))
    for body in content.iterfind("{*}body/*"):
        if local_name(body) in ("spreadsheet", "presentation", "drawing"):
            raise unsupported(f"an OpenDocument {local_name(body)}")
    headers = text_of(parse_xml(archive.read("styles.xml"))) if "styles.xml" in archive else ""
    return f"{text_of(content)}\n{headers}".strip()


def text_of(root: Element) -> str:
    etree.strip_elements(root, *_LEFT_OUT, with_tail=False)
    texts = []
    for part in (*root.iterfind("{*}body"), *root.iterfind("{*}master-styles")):
        for element in part.iter(*(f"{{*}}{name}" for name in _MARKS)):
            element.text = _MARKS[local_name(element)] + (element.text or "")
            if local_name(element) in ("p", "h"):
                element.tail = "\n"
        texts.append(etree.tostring(part, method="text", encoding="unicode"))
    return re.sub(r"\n\s+", "\n", "\n".join(texts)).strip()
