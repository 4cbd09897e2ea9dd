"""Text from pictures, through RapidOCR, which is the extra `ocr`."""

import os
from functools import cache
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Any

from streamclf.documents.limits import Limits
from streamclf.errors import ExtractionError

Picture = Any  # a Pillow image

# A4 at 137 dpi. At 2,000 a page takes twice as long.
LONGEST_SIDE = 1600
_MODELS = {
    "Det": "PP-OCRv6_det_small.onnx",
    "Cls": "ch_ppocr_mobile_v2.0_cls_mobile.onnx",
    "Rec": "PP-OCRv6_rec_small.onnx",
}
# Pillow hands some other formats to outside programs.
_PICTURE_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "JPEG2000")
_NICENESS = 5


@cache
def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime", "PIL")))


def obstacle(limits: Limits) -> str | None:
    """What keeps OCR from running, and the way past it."""
    if not limits.ocr:
        return "OCR is turned off; turn the setting ocr on"
    return None if is_installed() else "OCR is not installed; run: pip install 'streamclf[ocr]'"


def open_picture(data: bytes) -> Picture:
    """Only the header is read."""
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = None  # `flattened` holds each frame to our own limit
    try:
        return Image.open(BytesIO(data), formats=_PICTURE_FORMATS)
    except OSError:
        raise ExtractionError("corrupt", "the picture is damaged, cut off or in an unknown format") from None


def flattened(picture: Picture, limits: Limits) -> Picture:
    """Upright, in 8 bits, and on white paper."""
    from PIL import Image, ImageOps

    if picture.width * picture.height > limits.pixels:
        size = f"{picture.width:,} by {picture.height:,}"
        raise ExtractionError(
            "too_large",
            f"the picture ({size}) is over the limit of {limits.pixels:,} pixels",
            code="many_pixels",
            limit=limits.pixels,
        )
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I;16"):
        picture = picture.convert("I").point(lambda value: value / 256)
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert("RGB")


def lines_in(picture: Picture) -> list[str]:
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    # The detector enlarges a picture until its shorter side fits, which for a thin strip is without bound.
    if min(picture.size) * 2 < max(picture.size):
        from PIL import Image

        paper = Image.new("RGB", [max(side, max(picture.size) // 2) for side in picture.size], "white")
        paper.paste(picture)
        picture = paper
    return list(_engine()(picture).txts or ())


@cache
def _engine() -> Any:
    import cv2
    import onnxruntime
    import rapidocr

    # One thread at a low priority leaves the machine to documents that are quick.
    os.nice(_NICENESS)
    cv2.setNumThreads(1)
    onnxruntime.disable_telemetry_events()
    options: dict[str, object] = {
        "Global.log_level": "critical",
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        "EngineConfig.onnxruntime.inter_op_num_threads": 1,
    }
    # RapidOCR downloads any model whose path it is not given.
    for step, name in _MODELS.items():
        path = Path(rapidocr.__file__).with_name("models") / name
        if not path.is_file():
            raise ImportError(f"OCR lacks its model {path}; reinstall rapidocr")
        options[f"{step}.model_path"] = str(path)
    return rapidocr.RapidOCR(params=options)
