"""PDF, through PDFium."""

import re
import unicodedata

import pypdfium2
import pypdfium2.raw as pdfium

from streamclf.documents.formats import pdf_fonts
from streamclf.documents.limits import Limits
from streamclf.errors import ExtractionError

pdf_fonts.install()

# A font draws a character and the radical of the same shape with one glyph, and PDF writers often name the
# radical. NFKC knows the Kangxi radicals; these pairs are from the supplement, which it leaves alone.
_SUPPLEMENT = (
    "⺁厂⺃乚⺄乙⺅亻⺆冂⺇几⺈刀⺉刂⺊卜⺋㔾⺌小⺍小⺎兀⺏尣⺐尢⺒巳⺓幺⺔彑⺕彐⺖忄⺗心⺘扌⺙攵⺛旡⺜日⺝月⺞歺⺟母⺠民"
    "⺡氵⺢氺⺣灬⺤爫⺥爫⺦丬⺧牛⺨犭⺩王⺪疋⺫罒⺬示⺭礻⺮竹⺯糹⺰纟⺱罓⺲罒⺶羊⺷羊⺹耂⺺肀⺻聿⺼肉⺽臼⺾艹⺿艹⻀艹⻁虎"
    "⻂衤⻃覀⻄西⻅见⻆角⻇角⻈讠⻉贝⻊足⻋车⻌辶⻍辶⻎辶⻏阝⻐钅⻑長⻒镸⻓长⻔门⻖阝⻗雨⻘青⻙韦⻚页⻛风⻜飞⻝食⻞飠⻟飠"
    "⻠饣⻡首⻢马⻣骨⻤鬼⻥鱼⻦鸟⻧卤⻨麦⻩黄⻪黾⻫斉⻬齐⻭歯⻮齿⻯竜⻰龙⻱龜⻲亀⻳龟"
)
_LOOK_ALIKES = dict(zip(_SUPPLEMENT[::2], _SUPPLEMENT[1::2], strict=True))
_LOOK_ALIKE = re.compile("[\u2e80-\u2fd5\uf900-\ufb06]")  # with compatibility ideographs and ligatures
_UNSPACED = "[\u0f00-\u0fff\u2014\u2018-\u201d\u2026\u3001-\u9fff\uff00-\uffef\U00020000-\U0003ffff]"
_EITHER_SIDE = r"[\d,;:()]"
_BREAK_IN_SENTENCE = re.compile(
    rf"\n(?<![。！？།༎]\n)(?:(?<={_UNSPACED}\n)(?={_UNSPACED}|{_EITHER_SIDE})|(?<={_EITHER_SIDE}\n)(?={_UNSPACED}))"
)
# PDFium takes wide letter-spacing for spaces: 关 于 防 汛.
_SPREAD = re.compile(
    " (?<=[\u3001-\u9fff\uff00-\uffef] )(?:[\u3001-\u9fff\uff00-\uffef] )+(?=[\u3001-\u9fff\uff00-\uffef])"
)
_UNMAPPED = re.compile("[\0-\x08\x0e-\x1f\x80-\x9f\ue000-\uf8ff\ufffd]")


def read(data: bytes, limits: Limits) -> str:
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
        return _mend("\n".join(_page_text(document, number) for number in range(len(document))))


def _page_text(document: pypdfium2.PdfDocument, number: int) -> str:
    page = document[number]
    try:
        text: str = page.get_textpage().get_text_range()
    finally:
        page.close()
    return text


def _mend(text: str) -> str:
    """Undo what setting text on pages did to it."""
    # PDFium marks a hyphen that ended a line with U+FFFE.
    text = text.replace("\r\n", "\n").replace(" \n", "\n").replace("\ufffe", "")
    text, unmapped = _UNMAPPED.subn("", text)
    text = text.strip()
    if unmapped and unmapped * 2 > len("".join(text.split())):
        raise ExtractionError(
            "no_text", "the PDF's fonts do not say which characters they draw; run OCR on it"
        )
    if not text:
        raise ExtractionError("no_text", "the PDF holds no text, so it may be a scan; run OCR on it")
    text = _LOOK_ALIKE.sub(lambda c: _LOOK_ALIKES.get(c[0]) or unicodedata.normalize("NFKC", c[0]), text)
    return _BREAK_IN_SENTENCE.sub("", _SPREAD.sub(lambda run: run[0].replace(" ", ""), text))
