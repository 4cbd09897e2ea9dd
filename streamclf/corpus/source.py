"""A file or a pipe, gzipped or not, whose start can be looked at before it is read."""

import codecs
import gzip
import io
import os
import select
import stat
import zlib
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, AnyStr

from streamclf.documents import extract
from streamclf.documents.formats.txt import UNDECODED, encoding_of
from streamclf.documents.kinds import is_jis, is_utf8, signature
from streamclf.documents.limits import too_large
from streamclf.errors import CorpusError, ExtractionError

STDIN = "-"
MAX_ROW = 64 << 20
_BLOCK = 1 << 18


class _Replay(io.RawIOBase):
    """Bytes that were already taken from a stream, then the rest of it."""

    def __init__(self, taken: bytes, read: Callable[[int], bytes]) -> None:
        self._taken, self._read = io.BytesIO(taken), read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._taken.read(len(buffer)) or self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class InputFile:
    """With `idle`, a pipe is read as it arrives, and `idle` is called before each wait for more."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        idle: Callable[[], object] | None = None,
        encoding: str | None = None,
    ) -> None:
        if encoding:
            self.encoding = codec_name(encoding)
        self.name = "stdin" if path == STDIN else display_name(path)
        try:
            self._file = io.FileIO(0, closefd=False) if path == STDIN else io.FileIO(path)
        except OSError as error:
            raise CorpusError(f"{self.name}: {error.strerror}") from None
        status = os.fstat(self._file.fileno())
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None
        self.position = 0
        self._idle = idle if self.size is None else None
        self._read: Callable[[int], bytes] = self._read_file
        self.head = b""
        self._fill_head()
        if self.head.startswith(b"\x1f\x8b"):
            self._unzipped = gzip.GzipFile(fileobj=self.stream())
            self._read, self.head = self._read_unzipped, b""
            self._fill_head()

    @property
    def live(self) -> bool:
        return self._idle is not None

    def _read_file(self, size: int) -> bytes:
        if self._idle and not self._ready():
            self._idle()
        data = self._file.read(size)
        self.position += len(data)
        return data

    def _ready(self, seconds: float = 0.005) -> bool:
        return bool(select.select([self._file], [], [], seconds)[0])

    def _read_unzipped(self, size: int) -> bytes:
        try:
            return self._unzipped.read1(size)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise CorpusError(f"{self.name}: the gzip file is cut off or damaged") from None

    def _fill_head(self) -> None:
        while len(self.head) < _BLOCK and (data := self._read(_BLOCK)):
            self.head += data
            if self.live and data.endswith(b"\n") and not self._ready(0.1):
                break

    def stream(self) -> "io.BufferedReader[Any]":
        return io.BufferedReader(_Replay(self.head, self._read), _BLOCK)

    def opening(self) -> str:
        return self.head[: 1 << 16].decode(self.encoding, "ignore").removeprefix("\ufeff")

    def pieces(self, size: int) -> Iterator[str]:
        """Lines with their ends, cut at `size`. Bad bytes become lone surrogates, to spoil one row only."""
        errors = "surrogatepass" if self.encoding.startswith("utf-16") else "surrogateescape"
        stream = io.TextIOWrapper(self.stream(), self.encoding, errors, newline="")
        try:
            yield stream.readline(size).removeprefix("\ufeff")
            yield from iter(partial(stream.readline, size), "")
        except UnicodeError:
            raise CorpusError(f"{self.name}: the {self.encoding} text is cut off or damaged") from None

    def lines(self) -> Iterator[str]:
        return self._whole(self.pieces(MAX_ROW))

    def json_lines(self) -> Iterator[str] | Iterator[bytes]:
        """Left as bytes where a JSON parser can take them, which saves decoding each text twice."""
        if not self.encoding.startswith("utf-8") or b"\n" not in self.head:
            return self.lines()
        return self._whole(iter(partial(self.stream().readline, MAX_ROW), b""))

    def _whole(self, lines: Iterator[AnyStr]) -> Iterator[AnyStr]:
        for line in lines:
            if len(line) >= MAX_ROW:
                raise CorpusError(f"{self.name}: a line is over the limit of {MAX_ROW >> 20} MiB")
            yield line

    @cached_property
    def encoding(self) -> str:
        # ASCII says nothing about the encoding, so the sample is the first block that has more.
        ahead = [self.head]
        while ahead[-1].isascii() and not self.live and len(ahead) < 64 and (data := self._read(_BLOCK)):
            ahead.append(data)
        self.head = b"".join(ahead)
        sample = ahead[-1] if len(ahead) == 1 else b"".join(ahead[-2:])[-_BLOCK:].partition(b"\n")[2]
        # A few damaged lines of UTF-8 are reported one by one, and must not change how the rest is read.
        sound = [is_utf8(line) for line in sample.splitlines() if not line.isascii()]
        if sum(sound) * 2 >= len(sound) and sample.count(0) <= sample.count(b"\n") / 2 and not is_jis(sample):
            return "utf-8"
        return encoding_of(sample)

    def kind(self) -> str | None:
        """What `signature` makes of the start, or "foreign"."""
        try:
            return signature(self.head)
        except ExtractionError:
            return "foreign"

    def is_one_document(self) -> bool:
        """Whether a pipe carries a file, as against lines of text or a workbook."""
        kind = self.kind()
        if kind is None:
            lines = self.head.split(b"\n")
            binary = 0 in lines[0] or (0 in self.head and not all(map(is_utf8, lines[:-1])))
            return binary and not self.encoding.startswith("utf-16")
        if kind == "html":  # lines of scraped text may start with a tag too
            return b"<html" in self.head.lower()
        return kind != "json" and not (kind == "archive" and b"xl/workbook" in self.head)

    def __enter__(self) -> "InputFile":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise CorpusError(f"--encoding {encoding!r} is unknown; examples are gbk, big5 and cp1250") from None
    return codecs.lookup(encoding).name


def recoded(data: bytes, encoding: str | None) -> bytes:
    """Text or HTML in this encoding, as UTF-8. Other formats say their encoding themselves."""
    if not encoding or signature(data) not in (None, "html"):
        return data
    try:
        return data.decode(codec_name(encoding)).encode()
    except UnicodeError:
        raise ExtractionError("corrupt", f"the file is not {encoding} text") from None


def text_of(data: bytes) -> str:
    """As `extract`, for the commands that have --encoding."""
    try:
        return extract(data)
    except ExtractionError as error:
        if UNDECODED not in str(error):
            raise
        advice = f"this seems to be {UNDECODED}; if it is text, name its encoding with --encoding"
        raise ExtractionError(error.reason, advice) from None


def display_name(path: str | os.PathLike[str]) -> str:
    """A name that can be printed. Archives from Chinese Windows unpack to names in GBK."""
    name = os.fsencode(path)
    parts = (
        part.decode() if is_utf8(part) else part.decode("gb18030", "replace") for part in name.split(b"/")
    )
    return "/".join(parts)


def is_litter(name: str) -> bool:
    """What operating systems and office programs leave in folders."""
    return name.startswith((".", "~$")) or name.lower() in ("thumbs.db", "desktop.ini", "__macosx", "icon\r")


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file under a folder, in order. A folder that cannot be listed is yielded, and fails as a file."""
    if (real := folder.resolve()) in above:  # a link back up
        return
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208 (a Path for each of a million names is too much)
    except OSError:
        yield folder
        return
    for name in names:
        if not is_litter(name):
            path = folder / name
            if path.is_dir():
                yield from walk(path, (*above, real))
            else:
                yield path


def read_document(path: Path, limit: int) -> bytes:
    try:
        status = path.stat()
        if status.st_size > limit:
            raise too_large(f"the file ({status.st_size:,} bytes)", limit)
        if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
            raise ExtractionError("unsupported", "this is a pipe or a device, not a file")
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with InputFile(path) as source:
            return read_whole(source, limit)
    except OSError as error:
        raise ExtractionError("corrupt", f"the file cannot be read: {error.strerror}") from None
    except CorpusError as error:
        raise ExtractionError("corrupt", str(error)) from None


def read_whole(source: InputFile, limit: int) -> bytes:
    data = source.stream().read(limit + 1)
    if len(data) > limit:
        raise too_large("the file", limit)
    return data
