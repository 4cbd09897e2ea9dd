"""Zip archives: tell DOCX and ODT from the rest."""

from streamclf.documents.formats import docx, odt
from streamclf.documents.kinds import unsupported
from streamclf.documents.limits import Limits
from streamclf.documents.zip import Archive

_OTHER_MEMBERS = {
    "xl/": "an Excel spreadsheet",
    "ppt/": "a PowerPoint presentation",
    "visio/": "a Visio drawing",
    "OFD.xml": "an OFD document",
    "META-INF/container.xml": "an EPUB book",
    "Index/Document.iwa": "an Apple iWork file",
}


def read(data: bytes, limits: Limits) -> str:
    archive = Archive(data, limits)
    for prefix, what in _OTHER_MEMBERS.items():
        if archive.holds(prefix):
            raise unsupported(what)
    if "content.xml" in archive or "encrypted-package" in archive:
        return odt.read_package(archive)
    if "_rels/.rels" in archive or "word/document.xml" in archive:
        return docx.read_package(archive, limits)
    raise unsupported("a zip archive of files")
