"""RTF, with its headers, footnotes and text boxes, in the code page that each font names."""

import codecs
import re
from dataclasses import dataclass

from streamclf.documents.parsing import Parsing
from streamclf.errors import ExtractionError

_NEXT_BRACE = re.compile(rb"(?:[^\\{}]++|\\(?!bin\d).)*+(?:([{}])|\\bin(\d+) ?)", re.DOTALL)
_UNICODE = re.compile(rb"\\u(-?\d{1,10})")
_UNICODE_RUN = re.compile(rb"(?:(?:\?|\\'\w\w)%b ?)++" % _UNICODE.pattern)
_FONT = re.compile(rb"\\f(\d+)[^;]{0,200}?\\fcharset(\d+)")

# Groups that hold no running text. So does any that starts with \*, bar those in _OPTIONAL_TEXT.
_SKIPPED = set(
    b"""colortbl stylesheet info pict objdata listtable listoverridetable revtbl filetbl nonshppict
    shprslt sp xe tc txe annotation pn private""".split()
)
_OPTIONAL_TEXT = {b"shpinst", b"footnote", b"do", b"ud", b"fldinst"}
_APART = set(
    b"footnote shptxt dptxbxtext header headerl headerr headerf footer footerl footerr footerf".split()
)
_CHARACTERS = {
    **dict.fromkeys([b"par", b"line", b"row", b"nestrow", b"sect", b"page", b"\\\n", b"\\\r"], "\n"),
    **dict.fromkeys([b"tab", b"cell", b"nestcell"], "\t"),
    **dict.fromkeys([b"emspace", b"enspace", b"qmspace", b"\\~"], " "),
    **dict(
        zip(b"emdash endash bullet \\_ lquote rquote ldblquote rdblquote".split(), "—–•-‘’“”", strict=True)
    ),
}
_DOUBLE_BYTE = re.compile(rb"[\x80-\xff]{2}")
_CHARSET_PAGES = {0: 1252, 128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258}
_CHARSET_PAGES |= {177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250}
_ACTED_ON = {*b"u f plain uc deleted mvf fldinst bin ansicpg deff fonttbl upr".split(), *_SKIPPED, *_APART}
_WORDS = b"|".join(sorted(word for word in _ACTED_ON | set(_CHARACTERS) if word.isalpha()))
# Most of a file is formatting, which the first line passes over without a step in Python.
_TOKEN = re.compile(
    rb"""(?:\\(?!(?:%b)(?![a-zA-Z]))[a-zA-Z]++(?:-?\d++)?\ ?|[\r\n]++)*+
    (?: (?P<word>\\(?P<name>[a-zA-Z]+)(?P<number>-?\d{1,10})?\ ?) | (?P<text>[^\\{}\r\n]+)
      | (?P<open>\{(?:\s*\\\*\s*\\(?P<optional>[a-zA-Z]+)\ ?)?) | (?P<close>\})
      | (?P<hex>(?:\\'[0-9a-fA-F]{2})+) | (?P<symbol>\\.) )"""
    % _WORDS,
    re.VERBOSE | re.DOTALL,
)
# Word writes ruby as a field with no result: EQ ... \o\ad(\s\up 9(pronunciation),base).
_RUBY = re.compile(r"EQ .*\\s\\up ?\d+\(.*\)[,;](.*)\)\s*", re.DOTALL)


@dataclass(slots=True)
class _Group:
    codec: str
    fallback_length: int = 1  # how many characters follow \u for readers without Unicode
    deleted: bool = False
    apart: bool = False
    field_start: int | None = None


class _RtfReader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = data.index(b"{")
        self.document_codec = "cp1252"
        self.font_codecs: dict[int, str] = {}
        self.default_font = 0
        self.groups = [_Group("")]
        self.pieces: list[str] = []
        self.pending = bytearray()  # a double-byte character may be split between tokens
        self.to_skip = 0

    def read(self) -> str:
        while token := _TOKEN.match(self.data, self.at):
            self.at = token.end()
            kind = token.lastgroup or ""
            if kind == "word":
                self.word(token["name"], int(token["number"]) if token["number"] else None)
            elif kind == "text":
                self.add_bytes(token[kind])
            elif kind == "hex":
                self.add_bytes(bytes.fromhex(token[kind].replace(b"\\'", b"").decode()))
            elif kind == "open":
                self.open(token["optional"])
            elif kind == "close":
                self.close()
            elif token[kind][1] in b"\\{}":
                self.add_bytes(token[kind][1:])
            elif token[kind] in _CHARACTERS:
                self.add(_CHARACTERS[token[kind]])
            if len(self.groups) == 1 and not self.data[self.at : self.at + 64].lstrip().startswith(
                (b"{", b"\\")
            ):
                # \u gives a character beyond the BMP as two surrogates.
                units = "".join(self.pieces).encode("utf-16-le", "surrogatepass")
                return units.decode("utf-16-le", "ignore").replace("\0", "").strip()
        raise ExtractionError("corrupt", "the RTF is cut off: its braces do not close")

    def word(self, name: bytes, number: int | None) -> None:
        group = self.groups[-1]
        if name == b"u" and number is not None:
            self.add(chr(number & 0xFFFF))
            if group.fallback_length == 1 and (run := _UNICODE_RUN.match(self.data, self.at)):
                self.add("".join([chr(int(unit) & 0xFFFF) for unit in _UNICODE.findall(run[0])]))
                self.at = run.end()
            self.to_skip = group.fallback_length
        elif name in _CHARACTERS:
            self.add(_CHARACTERS[name])
        elif name in (b"f", b"plain"):
            self.flush()
            group.codec = self.font_codecs.get(self.default_font if number is None else number, "")
            group.deleted &= name == b"f"
        elif name == b"uc":
            group.fallback_length = max(number or 0, 0)
        elif name in (b"deleted", b"mvf"):
            group.deleted = number != 0
        elif name == b"fldinst":
            self.flush()
            group.field_start = len(self.pieces)
        elif name in _SKIPPED:
            self.skip_group()
        elif name in _APART:
            self.add("\n")
            group.apart = True
        elif name == b"bin":
            self.at += max(number or 0, 0)
        elif name == b"ansicpg":
            self.document_codec = _codec(number or 1252)
        elif name == b"deff":
            self.default_font = number or 0
        elif name == b"fonttbl":
            self.font_table()
        elif name == b"upr":  # the same text twice: first without Unicode, then in \ud
            self.at = self.data.index(b"{", self.at) + 1
            self.open(b"without Unicode")

    def font_table(self) -> None:
        start = self.at
        self.skip_group()
        for font, charset in _FONT.findall(self.data, start, self.at):
            if int(charset) in _CHARSET_PAGES:
                self.font_codecs[int(font)] = _codec(_CHARSET_PAGES[int(charset)])
        self.groups[-1].codec = self.font_codecs.get(self.default_font, "")

    def open(self, optional: bytes | None) -> None:
        self.flush()
        outer = self.groups[-1]
        self.groups.append(_Group(outer.codec, outer.fallback_length, outer.deleted))
        self.to_skip = 0
        if optional in _OPTIONAL_TEXT:
            self.word(optional, None)
        elif optional:
            self.skip_group()

    def close(self) -> None:
        self.flush()
        self.to_skip = 0
        group = self.groups.pop() if len(self.groups) > 1 else self.groups[0]
        if group.apart:
            self.add("\n")
        if group.field_start is not None:
            ruby = _RUBY.fullmatch("".join(self.pieces[group.field_start :]).lstrip()[:1000])
            self.pieces[group.field_start :] = [ruby[1]] if ruby else []

    def skip_group(self) -> None:
        depth = 1
        while depth:
            if not (found := _NEXT_BRACE.match(self.data, self.at)):
                self.at = len(self.data)
                return
            self.at = found.end() + int(found[2] or 0)
            depth += {b"{": 1, b"}": -1}.get(found[1], 0)
        self.close()

    def add_bytes(self, data: bytes) -> None:
        if not self.groups[-1].deleted:
            self.pending += data[self.to_skip :]
        self.to_skip = max(0, self.to_skip - len(data))

    def add(self, text: str) -> None:
        self.flush()
        self.to_skip = 0
        if not self.groups[-1].deleted:
            self.pieces.append(text)

    def flush(self) -> None:
        if self.pending:
            codec = self.groups[-1].codec
            # Generators leave Chinese in a Western font, and rely on the document's code page.
            if not codec or (codec == "cp1252" and _DOUBLE_BYTE.search(self.pending)):
                codec = self.document_codec
            self.pieces.append(self.pending.decode(codec, "ignore"))
            self.pending.clear()


def _codec(page: int) -> str:
    try:
        return codecs.lookup(
            {936: "gb18030", 54936: "gb18030", 10000: "mac-roman"}.get(page, f"cp{page}")
        ).name
    except LookupError:
        return "cp1252"


def read(data: bytes, parsing: Parsing) -> str:
    return _RtfReader(data).read()
