"""Which column holds the text, the label and the id."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from streamclf.errors import CorpusError

# For each role, the usual names, then those that count only when no usual one is there.
_NAMES = {
    "text": (
        "text texts content contents body sentence document 文本 内容 正文 句子 文本内容 內容 文本內容",
        """review comment message description abstract summary question query utterance tweet article title
        headline subject doc txt input 评论 評論 评论内容 描述 摘要 问题 問題 标题 標題 文章 新闻 新聞
        commenttext reviewtext 新闻内容 新闻标题 文档 文字 商品名称 商品标题 名称""",
    ),
    "label": (
        "label labels category class 标签 类别 分类 標籤 標簽 類別 分類",
        """categories tag tags topic intent target type sentiment cat y labeltext labelname classname
        categoryname 类型 類型 类目 類目 主题 主題 意图 情感 标注 種類 种类 类别名称 分类名称 类别标签
        分类标签 所属类别 栏目""",
    ),
    "id": ("id", "docid documentid uuid 编号 編號 序号 序號"),
    "meta": ("meta", ""),
}
_TIERS = {role: [set(names.split()) for names in tiers] for role, tiers in _NAMES.items()}
_whole_number = re.compile(r"(-?\d+)\.0+").fullmatch

# Place in the file, text, label or id, meta. A row that cannot be read has a Flaw for its text.
Row = tuple[int | str, Any, Any, Any]
# A column's name or its number from 1, or several.
Columns = str | int | Sequence[str | int] | None


class Flaw(NamedTuple):
    why: str


class Verbatim(NamedTuple):
    """In place of a text: a line that is a message for the documents topic as it stands."""

    record: bytes


class WholeRow(NamedTuple):
    """A row's meta, and its columns but those that a result has anyway."""

    meta: Any
    columns: dict[str, Any]


@dataclass(frozen=True)
class Wanted:
    """A text and a second column, which is the label of an example or the id of a document."""

    second_role: str
    text: tuple[str, ...] = ()
    second: tuple[str, ...] = ()
    as_written: bool = False
    """Whether every cell is wanted as it stands: 3.0 is not read as 3, and a row's meta is a WholeRow."""
    message_paths: tuple[str, ...] = ()
    """Of a message's id and texts. JSON Lines with such a text are Verbatim, unless columns are given."""

    @property
    def labelled(self) -> bool:
        return self.second_role == "label"

    @property
    def flags(self) -> str:
        return "--text-column and --label-column" if self.labelled else "--text-column"


def as_given(columns: Columns) -> tuple[str, ...]:
    if columns is None:
        return ()
    return (str(columns),) if isinstance(columns, str | int) else tuple(map(str, columns))


def plain(name: str) -> str:
    return re.sub(r"[\s_\-*:\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name[:200])).casefold()


def matches(names: Sequence[str], role: str, given: str | None) -> list[int]:
    """The columns with the best claim to a role. A given name rules out every other."""
    if given is not None and given in names:
        return [index for index, name in enumerate(names) if name == given]
    folded = [plain(name) for name in names]
    for tier in _TIERS[role] if given is None else [{plain(given)}]:
        if found := [index for index, name in enumerate(folded) if name in tier]:
            return found
    return []


def choose(names: Sequence[str], role: str, given: str | None, wanted: Wanted, file: str) -> int | None:
    found = matches(names, role, given)
    if len(found) > 1 and role in ("text", "label"):
        raise CorpusError(
            f"{file}: the columns are ambiguous: {listed([names[index] for index in found])} could each be "
            f"the {role}; choose with {wanted.flags}"
        )
    if given is not None and not found:
        raise absent(given, role, names, file)
    return found[0] if found else None


def absent(given: str, role: str, names: Sequence[str], file: str) -> CorpusError:
    return CorpusError(f"{file}: --{role}-column {given!r} is not among the columns {listed(names)}")


def undecided(names: Sequence[str], wanted: Wanted, file: str) -> CorpusError:
    return CorpusError(
        f"{file}: the columns are ambiguous: cannot tell which of {listed(names)} holds the "
        f"{'text and which the label' if wanted.labelled else 'text'}; choose with {wanted.flags}"
    )


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:30]) for name in names[:20]) + (", ..." if len(names) > 20 else "")


def as_text(value: object) -> str | None:
    """A cell as a person sees it: a spreadsheet stores the label 3 as 3.0."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return None if value != value else str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, msgspec.Raw):  # a JSON fraction, as it was written
        return whole_number(bytes(value).decode())
    return None if value is None or isinstance(value, list | tuple | dict) else str(value)


def whole_number(cell: str) -> str:
    """pandas writes the label 3 as 3.0 when its column has a gap."""
    return number[1] if (number := _whole_number(cell)) else cell


def never_repeats(cells: list[Any]) -> bool:
    return len(cells) >= 5 and len(set(map(str, cells))) > 0.9 * len(cells)


def is_garbled(text: str) -> bool:
    try:
        text.encode("utf-16-le")  # several times faster than UTF-8 on Chinese
    except UnicodeEncodeError:
        return True
    return False


GARBLED = "has bytes that are not in the file's encoding"
