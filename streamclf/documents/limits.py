"""How much one document may cost."""

from dataclasses import dataclass

from streamclf.errors import ExtractionError

MIB = 1 << 20


@dataclass(frozen=True)
class Limits:
    max_bytes: int = 32 * MIB
    seconds: float = 30  # counted afresh for each page that OCR reads
    memory_bytes: int = 2048 * MIB  # the parser's address space
    unpacked_bytes: int = 256 * MIB  # the parts of an archive that are read; pictures are not
    text_bytes: int = 64 * MIB  # the extracted text, as UTF-8
    depth: int = 10  # documents inside documents, such as a mail's attachments
    ocr: bool = True  # where the extra is installed
    ocr_pages: int = 50
    pixels: int = 120_000_000  # of one picture


def too_large(what: str, limit: int) -> ExtractionError:
    size = f"{limit // MIB} MiB" if limit % MIB == 0 else f"{limit:,} bytes"
    return ExtractionError("too_large", f"{what} is over the limit of {size}", code="over_limit", limit=limit)
