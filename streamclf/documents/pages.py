"""Text that was set on pages, and pages that are pictures: what PDF, OFD and images share."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from streamclf.documents import ocr
from streamclf.documents.parsing import Parsing
from streamclf.errors import ExtractionError

# A page with little text is a scan when pictures cover this share of it.
PICTURE_SHARE = 1 / 3
# A stamp or a cover line has fewer bytes of letters: about 65 Chinese characters, or 40 English words.
_STAMP_BYTES = 200
_NOT_LETTERS = re.compile(r"[\W\d_]+")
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


class Page(NamedTuple):
    text: str
    # Set where the page's writing is in a picture, and `text` is at most a stamp.
    draw: Callable[[], ocr.Picture] | None = None


def is_slight(text: str) -> bool:
    """Whether this could be just stamps, which repeat from page to page but for their numbers."""
    seen, size = set(), 0
    for line in text.splitlines():
        if (letters := _NOT_LETTERS.sub("", line)) not in seen:
            seen.add(letters)
            if (size := size + len(letters.encode(errors="ignore"))) >= _STAMP_BYTES:
                return False
    return True


def legible(text: str) -> str | None:
    """Without the glyphs that their font does not name, or None where those are a large part."""
    text, unmapped = _UNMAPPED.subn("", text)
    return None if unmapped and unmapped * 2 > len("".join(text.split())) else text


def text_of(pages: list[Page], parsing: Parsing, why_scanned: str) -> str:
    """Where OCR cannot read the pictures, a document stands on its own text, if that is more than stamps."""
    scans = sum(page.draw is not None for page in pages)
    if scans and (refusal := _refusal(scans, parsing, why_scanned)):
        text = "\n".join(page.text for page in pages)
        if is_slight(text):
            raise refusal
        return _mended(text)
    return _mended("\n".join(_read(page, parsing) for page in pages))


def _refusal(scans: int, parsing: Parsing, why_scanned: str) -> ExtractionError | None:
    if obstacle := ocr.obstacle(parsing.limits):
        return ExtractionError("no_text", f"{why_scanned}, and {obstacle}", code="needs_ocr")
    if parsing.pages_scanned + scans > (limit := parsing.limits.ocr_pages):
        return ExtractionError(
            "too_large",
            f"the scan ({scans:,} pages) is over the limit of {limit} pages; send fewer",
            code="many_pages",
            pages=scans,
            limit=limit,
        )
    return None


def _read(page: Page, parsing: Parsing) -> str:
    if page.draw is None:
        return page.text
    parsing.announce_page()
    parsing.pages_scanned += 1
    known = "".join(page.text.split())
    seen = (line for line in ocr.lines_in(page.draw()) if "".join(line.split()) not in known)
    return "\n".join([page.text, *seen]).strip()


def _mended(text: str) -> str:
    """Undo what setting text on pages did to it."""
    text = _LOOK_ALIKE.sub(lambda c: _LOOK_ALIKES.get(c[0]) or unicodedata.normalize("NFKC", c[0]), text)
    return _BREAK_IN_SENTENCE.sub("", _SPREAD.sub(lambda run: run[0].replace(" ", ""), text.strip()))
