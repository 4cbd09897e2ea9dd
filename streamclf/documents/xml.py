"""XML: parse it safely, and read the word processors' single-file forms."""

from typing import Any

from lxml import etree

from streamclf.documents.kinds import unsupported
from streamclf.documents.limits import Limits
from streamclf.errors import ExtractionError

Element = Any

# No entity is expanded and nothing is fetched. The process's memory limit stands in for libxml2's own.
_OPTIONS = {"resolve_entities": False, "huge_tree": True, "remove_comments": True, "remove_pis": True}
_PARSER = etree.XMLParser(**_OPTIONS)
_UTF8_PARSER = etree.XMLParser(encoding="utf-8", **_OPTIONS)


def parse_xml(data: bytes) -> Element:
    try:
        # The mark outranks the declaration, which is stale once a file has been converted.
        return etree.fromstring(data.lstrip(), _UTF8_PARSER if data[:3] == b"\xef\xbb\xbf" else _PARSER)
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from None
        if error.code == etree.ErrorTypes.ERR_RESOURCE_LIMIT:
            raise ExtractionError("too_large", f"the XML is over a limit: {error.msg[:200]}") from None
        raise ExtractionError("corrupt", f"the XML is damaged or cut off: {error.msg[:200]}") from None


def local_name(element: Element) -> str:
    name: str = element.tag.rpartition("}")[2]
    return name


def read(data: bytes, limits: Limits) -> str:
    from streamclf.documents import docx, odt

    root = parse_xml(data)
    name = local_name(root)
    if name == "wordDocument" or (name == "package" and root.find(".//{*}body") is not None):
        return docx.text_of(root)
    if name == "document" and root.find("{*}body/{*}text") is not None:
        return odt.text_of(root)
    known = {"svg": "an SVG image", "Workbook": "an Excel spreadsheet"}
    raise unsupported(known.get(name, f"XML data (<{name[:40]}>)"))
