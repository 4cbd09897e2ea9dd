"""WordprocessingML: DOCX (transitional and strict), Word 2003 XML and Flat OPC."""

import posixpath
from collections.abc import Iterator
from urllib.parse import unquote

from lxml import etree

from streamclf.documents.child import parse
from streamclf.documents.kinds import recognise, unsupported
from streamclf.documents.limits import Limits
from streamclf.documents.markup import Element, local_name, parse_xml
from streamclf.documents.zip import Archive
from streamclf.errors import ExtractionError

_PARTS = ("header", "footer", "footnotes", "endnotes", "diagramData")
# Deleted and moved-away text, ruby's pronunciation, a text box's second copy, tab stops, comments.
_LEFT_OUT = [
    f"{{*}}{name}" for name in ("del", "moveFrom", "rt", "Fallback", "tabs", "comments", "glossaryDocument")
]
_MARKS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
_READ = [f"{{*}}{name}" for name in ("t", "fldChar", *_MARKS)]


def read_package(archive: Archive, limits: Limits) -> str:
    main = dict(_related(archive, "")).get("officeDocument", "word/document.xml")
    if main not in archive and not archive.holds("word/"):
        raise unsupported("an Office file that is not a Word document")
    texts = [text_of(parse_xml(archive.read(main)))]
    for role, part in _related(archive, main):
        if role in _PARTS and part in archive:
            texts.append(text_of(parse_xml(archive.read(part))))
        elif role == "aFChunk":
            texts.append(_embedded(archive.read(part), limits))
    # First, odd and even pages often have the same header.
    return "\n".join(dict.fromkeys(filter(None, texts)))


def text_of(root: Element) -> str:
    for note in root.findall(".//{*}annotation"):  # Word 2003's wrapper for revisions and comments
        if {"Word.Deletion", "Word.Comment"} & set(note.attrib.values()):
            note.clear()
    etree.strip_elements(root, *_LEFT_OUT)
    pieces = []
    in_code: list[bool] = []  # for each open field, whether its code is still running
    for element in root.iter(*_READ):
        name = local_name(element)
        if name == "t":
            # A field nested in another's code keeps its result as ordinary text.
            if True not in in_code:
                pieces.append(element.text or "")
        elif name != "fldChar":
            pieces.append(_MARKS[name])
            if name == "p" and True in in_code:
                in_code.clear()  # an unclosed field must not hide the rest of the document
        elif "begin" in (values := element.attrib.values()):
            in_code.append(True)
        elif in_code:
            in_code[-1:] = [False] if "separate" in values else []
    return "".join(pieces).strip()


def _related(archive: Archive, part: str) -> Iterator[tuple[str, str]]:
    folder, name = posixpath.split(part)
    index = posixpath.join(folder, "_rels", f"{name}.rels")
    if index in archive:
        for link in parse_xml(archive.read(index)):
            if link.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
                yield (
                    link.get("Type", "").rpartition("/")[2],
                    target if target in archive else unquote(target),
                )


def _embedded(data: bytes, limits: Limits) -> str:
    """Report generators paste whole HTML, RTF or DOCX files into a document."""
    kind = recognise(data)
    try:
        return data.decode("utf-8-sig") if kind == "utf8" else parse(kind, data, limits)
    except ExtractionError as error:
        if error.reason != "no_text":
            raise
        return ""
