"""OFD (GB/T 33190), the fixed-layout format of Chinese official documents and invoices."""

import re
from collections.abc import Iterator
from functools import partial

from streamclf.documents import ocr, pages
from streamclf.documents.limits import Limits
from streamclf.documents.markup import Element, local_name, parse_xml
from streamclf.documents.parsing import Parsing
from streamclf.documents.zip import Archive, located
from streamclf.errors import ExtractionError

Box = tuple[float, float, float, float]  # left, top, width and height, in millimetres

_A4 = "0 0 210 297"
_ESCAPE = re.compile(r"\\(00[0-9A-Fa-f]{2})")
_UNNAMED = "¤"  # stands for a glyph that is given by its number alone


def read_package(archive: Archive, parsing: Parsing) -> str:
    if "Encryptions.xml" in archive:
        raise ExtractionError("encrypted", "the OFD file needs a password; save a copy without one")
    found: list[pages.Page] = []
    for root in parse_xml(archive.read("OFD.xml")).iterfind("{*}DocBody/{*}DocRoot"):
        found += _Volume(archive, located(root.text or "", ""), parsing.limits).read()
    why = "the OFD file is a scan, or its fonts do not say which characters they draw"
    return pages.text_of(found, parsing, why)


class _Volume:
    """One of the documents in a package."""

    def __init__(self, archive: Archive, path: str, limits: Limits) -> None:
        self._archive, self._path, self._limits = archive, path, limits
        self._root = parse_xml(archive.read(path))
        self._pictures: dict[str, str] = {}
        # Templates and groups are drawn many times and read once, as a word processor's header is.
        self._groups: dict[str, Element] = {}
        self._templates = {
            entry.get("ID"): entry.get("BaseLoc", "")
            for entry in self._root.iterfind("{*}CommonData/{*}TemplatePage")
        }
        for entry in self._root.iterfind("{*}CommonData/*"):
            if local_name(entry) in ("PublicRes", "DocumentRes"):
                self._add_resources(entry.text or "", path)

    def read(self) -> Iterator[pages.Page]:
        usual_size = self._root.findtext("{*}CommonData/{*}PageArea/{*}PhysicalBox") or _A4
        for entry in self._root.iterfind("{*}Pages/{*}Page"):
            path = self._find(entry.get("BaseLoc", ""), self._path)
            page = parse_xml(self._archive.read(path))
            for resources in page.iterfind("{*}PageRes"):
                self._add_resources(resources.text or "", path)
            layers = [
                parse_xml(self._archive.read(self._find(template, self._path)))
                for use in page.iterfind("{*}Template")
                if (template := self._templates.pop(use.get("TemplateID"), None))
            ]
            for layer in (layers := [*layers, page]):
                for use in layer.iter("{*}CompositeObject"):
                    if (group := self._groups.pop(use.get("ResourceID"), None)) is not None:
                        layers.append(group)
            yield self._page(layers, _box(page.findtext("{*}Area/{*}PhysicalBox") or usual_size))

    def _page(self, layers: list[Element], size: Box) -> pages.Page:
        text = pages.legible("\n".join(filter(None, map(_text, layers)))) or ""
        pictures = [
            (path, _box(item.get("Boundary", "")))
            for layer in layers
            for item in layer.iter("{*}ImageObject")
            if (path := self._pictures.get(item.get("ResourceID")))
        ]
        if pictures and pages.is_slight(text):
            covered = sum(width * height for _, (_, _, width, height) in pictures)
            if not text.strip() or covered >= size[2] * size[3] * pages.PICTURE_SHARE:
                return pages.Page(text, partial(self._draw, pictures, size))
        return pages.Page(text)

    def _draw(self, pictures: list[tuple[str, Box]], size: Box) -> ocr.Picture:
        from PIL import Image, ImageChops

        opened = (
            ocr.flattened(ocr.open_picture(self._archive.read(path)), self._limits) for path, _ in pictures
        )
        if len(pictures) == 1:
            return next(opened)
        # Scanners store a page as strips, or as layers.
        scale = ocr.LONGEST_SIDE / max(*size[2:], 1)
        paper = Image.new("RGB", [max(1, round(side * scale)) for side in size[2:]], "white")
        for picture, (_, box) in zip(opened, pictures, strict=True):
            left, top, width, height = (min(round(length * scale), ocr.LONGEST_SIDE) for length in box)
            if width > 0 and height > 0:
                place = (left, top, left + width, top + height)
                paper.paste(ImageChops.darker(paper.crop(place), picture.resize((width, height))), place)
        return paper

    def _add_resources(self, name: str, named_in: str) -> None:
        if (path := self._find(name, named_in)) not in self._archive:
            return
        root = parse_xml(self._archive.read(path))
        inside = located(root.get("BaseLoc") or ".", path) + "/"
        for media in root.iter("{*}MultiMedia"):
            self._pictures[media.get("ID")] = self._find(media.findtext("{*}MediaFile") or "", inside, path)
        self._groups |= {group.get("ID"): group for group in root.iter("{*}CompositeGraphicUnit")}

    def _find(self, name: str, *named_in: str) -> str:
        """Writers often leave the first slash off a path from the package's top."""
        paths = [located(name, base) for base in (*named_in, "")]
        return next((path for path in paths if path in self._archive), paths[0])


def _text(layer: Element) -> str:
    """A line may be one piece, or a piece a character: the baseline tells where it ends."""
    pieces, last, last_baseline = [], "", 0.0
    for item in layer.iter("{*}TextObject"):
        top, leeway = _box(item.get("Boundary", ""))[1], _number(item.get("Size")) / 2
        # The matrix scales what is measured inside the boundary.
        _, _, _, scale, _, shift = [*map(_number, item.get("CTM", "1 0 0 1 0 0").split()), *[0.0] * 6][:6]
        y = 0.0
        for code in item.iterchildren("{*}TextCode"):
            y = _number(code.get("Y")) or y
            if not (piece := code.text):
                continue
            baseline = top + y * scale + shift
            if abs(baseline - last_baseline) > leeway * abs(scale):
                pieces.append("\n")
            elif len(last) > 1 and len(piece) > 1 and (last[-1] + piece[0]).encode().isalnum():
                pieces.append(" ")  # words that are placed one by one
            pieces.append(piece)
            last, last_baseline = piece, baseline
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), "".join(pieces))
    return text.replace(_UNNAMED, "\ufffd").strip()


def _box(numbers: str) -> Box:
    left, top, width, height = [*map(_number, numbers.split()), 0.0, 0.0, 0.0, 0.0][:4]
    return left, top, width, height


def _number(written: str | None) -> float:
    try:
        return float(written or 0)
    except ValueError:
        return 0.0
