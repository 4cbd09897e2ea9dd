"""The table that describes labels."""

import os
import re

import msgspec

from streamclf.corpus.label_names import label_key
from streamclf.corpus.small_tables import read_small_table
from streamclf.errors import CorpusError

_SPELLINGS = {
    "description": "description descriptions definition 描述 说明 定义 說明 定義",
    "keywords": "keywords keyword 关键词 关键字 關鍵詞 關鍵字",
    "precision": "precision 精度 精确率 准确率 精確率 準確率",
}
_BETWEEN_KEYWORDS = re.compile(r"[|｜,，;；、\t\r\n]")


class LabelDescription(msgspec.Struct, frozen=True, omit_defaults=True):
    """With these, a label needs no example. `precision` is this label's own, in place of the model's."""

    label: str
    description: str = ""
    keywords: tuple[str, ...] = ()
    precision: float | None = None


def _precision(cell: str, where: str) -> float | None:
    if not cell:
        return None
    try:
        share = float(cell.rstrip("%％").replace(",", ".")) / (100 if cell[-1] in "%％" else 1)
    except ValueError:
        share = 0
    if not 0 < share <= 1:
        raise CorpusError(f"{where}: the precision {cell[:20]!r} is no share; write it as 0.95 or 95%")
    return share


def keywords_in(cell: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, _BETWEEN_KEYWORDS.split(cell)))))


def read_descriptions(path: str | os.PathLike[str]) -> list[LabelDescription]:
    """A table with the column `label`, and perhaps `description`, `keywords` and `precision`."""
    described: dict[str, LabelDescription] = {}
    for where, cells in read_small_table(path, "label", _SPELLINGS):
        precision = _precision(cells["precision"], where)
        each = LabelDescription(
            cells["label"], cells["description"], keywords_in(cells["keywords"]), precision
        )
        if described.setdefault(label_key(each.label), each) != each:
            raise CorpusError(f"{where} describes {each.label!r} a second time; give each label one row")
    return list(described.values())
