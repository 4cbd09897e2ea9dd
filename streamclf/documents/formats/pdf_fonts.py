"""A stand-in for the CJK fonts that a PDF names and does not embed.

PDFium drops a run of text whose glyphs have no width. On a server without CJK fonts, that is every
character that a PDF places singly. With a font whose one glyph is a full square, no text is lost, the
result is the same on every machine, and no 20 MB font is loaded.
"""

import ctypes
import struct
from typing import Any

import pypdfium2.raw as pdfium

_CJK_CHARSETS = (128, 129, 134, 136)
_EM, _BOTTOM, _TOP = 1000, -120, 880


def _square_font() -> bytes:
    box = struct.pack(">4h", 0, _BOTTOM, _EM, _TOP)
    # One contour of four points on the curve, each given as a step from the last.
    glyph = (
        b"\0\1"
        + box
        + struct.pack(">2H4B8h", 3, 0, 1, 1, 1, 1, 0, 0, _EM, 0, _BOTTOM, _EM, 0, -_EM)
        + b"\0\0"
    )
    tables = {
        # Format 13 sends all of Unicode to glyph 1.
        b"cmap": struct.pack(">4HI2H6I", 0, 1, 3, 10, 12, 13, 0, 28, 0, 1, 0, 0x10FFFF, 1),
        b"glyf": glyph,
        b"head": struct.pack(">4I2H16x8s5h", 1 << 16, 0, 0, 0x5F0F3CF5, 0, _EM, box, 0, 8, 2, 0, 0),
        b"hhea": struct.pack(">I4h22xH", 1 << 16, _TOP, _BOTTOM, 0, _EM, 1),
        b"hmtx": struct.pack(">3H", _EM, 0, 0),
        b"loca": struct.pack(">3H", 0, 0, len(glyph) // 2),
        b"maxp": struct.pack(">I3H22x", 1 << 16, 2, 4, 1),
    }
    directory, body = struct.pack(">IH6x", 1 << 16, len(tables)), b""
    for tag, table in tables.items():
        directory += struct.pack(">4s4x2I", tag, 12 + 16 * len(tables) + len(body), len(table))
        body += table
    return directory + body


_FONT = _square_font()


def _map_font(_: Any, weight: int, italic: int, charset: int, *rest: Any) -> int | None:
    return 1 if charset in _CJK_CHARSETS else None  # PDFium has Latin fonts of its own


def _font_data(_: Any, font: Any, table: int, buffer: Any, size: int) -> int:
    if table:
        return 0
    if size >= len(_FONT):
        ctypes.memmove(buffer, _FONT, len(_FONT))
    return len(_FONT)


_CALLBACKS = dict(pdfium.FPDF_SYSFONTINFO._fields_)
_SYSTEM_FONTS = pdfium.FPDF_SYSFONTINFO(
    version=1, MapFont=_CALLBACKS["MapFont"](_map_font), GetFontData=_CALLBACKS["GetFontData"](_font_data)
)


def install() -> None:
    pdfium.FPDF_SetSystemFontInfo(_SYSTEM_FONTS)
