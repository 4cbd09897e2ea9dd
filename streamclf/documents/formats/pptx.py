"""PresentationML: the slides in the order shown, each with its diagrams, charts and notes."""

from lxml import etree

from streamclf.documents.formats import docx
from streamclf.documents.markup import parse_xml
from streamclf.documents.zip import Archive


def read_package(archive: Archive) -> str:
    main = archive.main_part("ppt/presentation.xml")
    links = archive.links(main)
    texts = []
    for entry in parse_xml(archive.read(main)).iterfind("{*}sldIdLst/{*}sldId"):
        # It has two ids: a number, and in a namespace the link's.
        _, slide = links[next(value for name, value in entry.items() if name.endswith("}id"))]
        texts.append(_text(archive, slide))
        for role, part in archive.links(slide).values():
            if role in ("diagramData", "chart", "notesSlide") and part in archive:
                texts.append(_text(archive, part))
    return "\n".join(filter(None, texts))


def _text(archive: Archive, part: str) -> str:
    root = parse_xml(archive.read(part))
    etree.strip_elements(root, "{*}fld", "{*}tabLst")  # fields are slide numbers and dates
    # A chart's series and categories are named in its copy of the cells.
    names = dict.fromkeys(value.text or "" for value in root.iterfind(".//{*}strCache//{*}v"))
    return "\n".join(filter(None, [*docx.text_of(root).split("\n"), *names]))
