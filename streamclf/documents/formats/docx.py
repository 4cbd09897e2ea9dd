"""WordprocessingML: DOCX (transitional and strict), Word 2003 XML and Flat OPC."""

from lxml import etree

from streamclf.documents.kinds import unsupported
from streamclf.documents.markup import Element, local_name, parse_xml
from streamclf.documents.parsing import Parsing
from streamclf.documents.zip import Archive
from streamclf.errors import ExtractionError

_PARTS = ("header", "footer", "footnotes", "endnotes", "diagramData")
# Deleted and moved-away text, ruby's pronunciation, a text box's second copy, tab stops, comments.
_LEFT_OUT = [
    f"{{*}}{name}" for name in ("del", "moveFrom", "rt", "Fallback", "tabs", "comments", "glossaryDocument")
]
_MARKS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
_READ = [f"{{*}}{name}" for name in ("t", "fldChar", *_MARKS)]


def read_package(archive: Archive, parsing: Parsing) -> str:
    main = archive.main_part("word/document.xml")
    if main not in archive and not archive.holds("word/"):
        raise unsupported("an Office file that is not a Word document")
    texts = [text_of(parse_xml(archive.read(main)))]
    for role, part in archive.links(main).values():
        if role in _PARTS and part in archive:
            texts.append(text_of(parse_xml(archive.read(part))))
        elif role == "aFChunk":
            texts.append(_embedded(archive.read(part), parsing))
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


def _embedded(data: bytes, parsing: Parsing) -> str:
    """Report generators paste whole HTML, RTF or DOCX files into a document."""
    try:
        return parsing.embedded(data)
    except ExtractionError as error:
        if error.reason != "no_text":
            raise
        return ""
