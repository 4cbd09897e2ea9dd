"""PDF, through PDFium."""

from contextlib import closing
from functools import partial

import pypdfium2
import pypdfium2.raw as pdfium

from streamclf.documents import ocr, pages
from streamclf.documents.formats import pdf_fonts
from streamclf.documents.parsing import Parsing
from streamclf.errors import ExtractionError

pdf_fonts.install()

# Text that was turned into outlines is a path a character.
_MANY_PATHS = 20


def read(data: bytes, parsing: Parsing) -> str:
    # PDFium rebuilds what it can of a cut-off file, and the missing pages come back blank.
    end = max(data.rfind(b"%%EOF"), data.rfind(b"startxref"))
    if end < 0 or b" obj" in data[end:]:
        raise ExtractionError("corrupt", "the PDF is cut off: it has no end marker")
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise ExtractionError("encrypted", "the PDF needs a password; save a copy without one") from None
        raise ExtractionError("corrupt", "the PDF is damaged") from None
    with document:
        found = [_page(document, number) for number in range(len(document))]
        why = "the PDF is a scan, or its fonts do not say which characters they draw"
        return pages.text_of(found, parsing, why)


def _page(document: pypdfium2.PdfDocument, number: int) -> pages.Page:
    with closing(document[number]) as page:
        text = page.get_textpage().get_text_range()
        # PDFium marks a hyphen that ended a line with U+FFFE.
        text = pages.legible(text.replace("\r\n", "\n").replace(" \n", "\n").replace("\ufffe", ""))
        scanned = text is None or (pages.is_slight(text) and _is_picture(page, blank=not text.strip()))
    return pages.Page(text or "", partial(_draw, document, number) if scanned else None)


def _is_picture(page: pypdfium2.PdfPage, blank: bool) -> bool:
    covered, paths = 0.0, 0
    for item in page.get_objects(filter=[pdfium.FPDF_PAGEOBJ_IMAGE, pdfium.FPDF_PAGEOBJ_PATH]):
        if item.type == pdfium.FPDF_PAGEOBJ_PATH:
            paths += 1
            continue
        left, bottom, right, top = item.get_bounds()
        area = (right - left) * (top - bottom)
        while item := item.container:  # bounds are in the space of the form that holds the picture
            a, b, c, d, _, _ = item.get_matrix().get()
            area *= abs(a * d - b * c)
        covered += area
    width, height = page.get_size()
    if blank:
        return covered > 0 or paths >= _MANY_PATHS
    return bool(covered >= width * height * pages.PICTURE_SHARE)


def _draw(document: pypdfium2.PdfDocument, number: int) -> ocr.Picture:
    with closing(document[number]) as page:
        return page.render(scale=ocr.LONGEST_SIDE / max(page.get_size())).to_pil().convert("RGB")
