"""Parsing XML safely."""

from typing import Any

from lxml import etree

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
            raise ExtractionError(
                "too_large", f"the XML is over a limit: {error.msg[:200]}", code="too_deep"
            ) from None
        raise ExtractionError("corrupt", f"the XML is damaged or cut off: {error.msg[:200]}") from None


def local_name(element: Element) -> str:
    name: str = element.tag.rpartition("}")[2]
    return name
