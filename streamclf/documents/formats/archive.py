"""Zip archives: tell which kind of document one is."""

from streamclf.documents.formats import docx, odt, ofd, pptx, workbook
from streamclf.documents.kinds import unsupported
from streamclf.documents.parsing import Parsing
from streamclf.documents.zip import Archive

_OTHER_MEMBERS = {
    "visio/": "a Visio drawing",
    "META-INF/container.xml": "an EPUB book",
    "Index/Document.iwa": "an Apple iWork file",
}


def read(data: bytes, parsing: Parsing) -> str:
    archive = Archive(data, parsing.limits)
    for prefix, what in _OTHER_MEMBERS.items():
        if archive.holds(prefix):
            raise unsupported(what)
    if "OFD.xml" in archive or "Encryptions.xml" in archive:
        return ofd.read_package(archive, parsing)
    if archive.holds("ppt/"):
        return pptx.read_package(archive)
    if archive.holds("xl/") or odt.is_spreadsheet(archive):
        archive.admit_all((".xml", ".bin"))
        return workbook.text_of(data)
    if "content.xml" in archive or "encrypted-package" in archive:
        return odt.read_package(archive)
    if "_rels/.rels" in archive or "word/document.xml" in archive:
        return docx.read_package(archive, parsing)
    raise unsupported("a zip archive of files")
