"""Pictures: a scan, a photograph or a screenshot, and the pages of a TIFF."""

from functools import partial

from streamclf.documents import ocr, pages
from streamclf.documents.kinds import IMAGE
from streamclf.documents.limits import Limits
from streamclf.documents.parsing import Parsing
from streamclf.errors import ExtractionError

# The slices of a long screenshot overlap by more than a line, so that each line is whole in one.
_OVERLAP = 60


def read(data: bytes, parsing: Parsing) -> str:
    if obstacle := ocr.obstacle(parsing.limits):
        name = found.lastgroup if (found := IMAGE.match(data)) else ""
        raise ExtractionError("unsupported", f"this is a {name} image, and {obstacle}", code="needs_ocr")
    picture = ocr.open_picture(data)
    # Other formats' frames are an animation, or a camera's previews.
    frames = picture.n_frames if picture.format == "TIFF" else 1
    draws = [partial(_frame, picture, number, parsing.limits) for number in range(frames)]
    if frames == 1 and picture.height > max(ocr.LONGEST_SIDE, 2.5 * picture.width):
        whole, height = draws[0](), max(ocr.LONGEST_SIDE, 2 * picture.width)
        tops = range(0, whole.height, height - _OVERLAP)
        draws = [partial(whole.crop, (0, top, whole.width, min(top + height, whole.height))) for top in tops]
    return pages.text_of([pages.Page("", draw) for draw in draws], parsing, "this is a picture")


def _frame(picture: ocr.Picture, number: int, limits: Limits) -> ocr.Picture:
    picture.seek(number)
    return ocr.flattened(picture, limits)
