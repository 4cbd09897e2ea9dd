"""The word processors' single-file XML forms."""

from streamclf.documents.formats import docx, odt
from streamclf.documents.kinds import unsupported
from streamclf.documents.markup import local_name, parse_xml
from streamclf.documents.parsing import Parsing


def read(data: bytes, parsing: Parsing) -> str:
    root = parse_xml(data)
    name = local_name(root)
    if name == "wordDocument" or (name == "package" and root.find(".//{*}body") is not None):
        return docx.text_of(root)
    if name == "document" and root.find("{*}body/{*}text") is not None:
        return odt.text_of(root)
    known = {"svg": "an SVG image", "Workbook": "an Excel 2003 XML spreadsheet, which can be saved as XLSX"}
    raise unsupported(known.get(name, f"XML data (<{name[:40]}>)"))
