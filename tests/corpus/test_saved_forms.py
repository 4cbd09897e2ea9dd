"""However a corpus was saved, it gives the clean file's examples."""

import csv
import gzip
import io
import json

import openpyxl
import pytest

from streamclf import read_corpus
from streamclf.corpus import open_corpus
from tests.support import samples

pytestmark = pytest.mark.filterwarnings("error::streamclf.corpus.CorpusWarning")

ROWS = [
    ("国足今晚迎战日本队，球迷期待胜利", "体育"),
    ("The match ended, at last; two to one", "体育"),
    ('新片"长城"票房破十亿元', "娱乐"),
    ("歌手发布全新专辑并开启巡演", "娱乐"),
    ("央行宣布降息, 股市应声上涨", "财经"),
    ("银行理财产品收益持续走低", "财经"),
]
SWAPPED = [row[::-1] for row in ROWS]
HEADER = ("text", "label")
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
UNTIDY = [("语料清单",), (), ("序号", " 文本 ", "类别", "备注"), (), ("", "", "", "")]
UNTIDY += [(number, text, f"\u3000{label} ") for number, (text, label) in enumerate(ROWS)] + [()]


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def lines(template, rows=ROWS):
    return "".join(template.format(*row) + "\n" for row in rows)


def json_lines(objects=OBJECTS, **options):
    return "".join(json.dumps(each, **options) + "\n" for each in objects)


def workbook(*sheets, merge=()):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        for cells in merge:
            sheet.merge_cells(cells)
    book.save(out)
    return out.getvalue()


def open_document(rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
    sheet = f'<table:table table:name="a">{body}</table:table>'
    return samples.odt_of(sheet, "spreadsheet", **{"META-INF/manifest.xml": "<manifest/>"})


CSV = table([HEADER, *ROWS])
FORMS = {
    "clean.jsonl": json_lines(ensure_ascii=False),
    "escaped.jsonl": json_lines(),
    "windows.jsonl": "\ufeff" + json_lines().replace("\n", "\r\n\r\n"),
    "gbk.jsonl": json_lines(ensure_ascii=False).encode("gbk"),
    "powershell.jsonl": json_lines(ensure_ascii=False).encode("utf-16"),
    "keys.jsonl": json_lines([{"id": 1, "Content": text, "类别": [label]} for text, label in ROWS]),
    "nan.jsonl": json_lines([each | {"score": float("nan"), "category": "x"} for each in OBJECTS]),
    "list-first.jsonl": json_lines([{"data": [{"a": 1}]} | each for each in OBJECTS]),
    "jq.json": json_lines(indent=2),
    "array.json": json.dumps(OBJECTS),
    "indented.json": json.dumps(OBJECTS, indent=2, ensure_ascii=False),
    "wrapped.json": json.dumps({"data": OBJECTS}, indent=1),
    "columns.json": json.dumps(
        {name: dict(enumerate(row[n] for row in ROWS)) for n, name in enumerate(HEADER)}
    ),
    "index.json": json.dumps(dict(enumerate(OBJECTS)), indent=1),
    "split.json": json.dumps({"columns": HEADER, "index": list(range(6)), "data": ROWS}),
    "table.json": json.dumps({"schema": {}, "data": OBJECTS}),
    "lists.json": json.dumps(dict(zip(HEADER, zip(*ROWS, strict=True), strict=True))),
    "printed.csv": table([HEADER, *((text, [label]) for text, label in ROWS)]),
    "unnamed.csv": table([("", 0, 1), *((number, *row) for number, row in enumerate(ROWS))]),
    "clean.csv": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "gbk.csv": table([("文本", "类别"), *ROWS]).encode("gbk"),
    "unicode.txt": table([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "semicolons.csv": table([("Text", "Label"), *ROWS], delimiter=";"),
    "hint.csv": "sep=|\n" + table([HEADER, *ROWS], delimiter="|"),
    "mac.csv": table([HEADER, *ROWS], lineterminator="\r"),
    "quoted.csv": table([("category", "content"), *SWAPPED], quoting=csv.QUOTE_ALL),
    "padded.csv": "label, text\n" + lines('{1}, "{0}"', [(t.replace('"', '""'), label) for t, label in ROWS]),
    "untidy.csv": table(UNTIDY).encode("gbk"),
    "title.csv": table([("文本", "", ""), ("标签", "内容", ""), *((*row, "") for row in SWAPPED)]),
    "pandas.csv": table([("", *HEADER), *((number, *row) for number, row in enumerate(ROWS))]),
    "joined.csv": table([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "headerless.csv": table(ROWS),
    "header.tsv": lines("{}\t{}", [HEADER, *ROWS]),
    "text-first.txt": lines("{0}\t{1}"),
    "label-first.txt": lines("{1}\t{0}").encode("gbk"),
    "fasttext.txt": lines("__label__{1} {0}"),
    "fasttext-last.train": lines("{0}\t__label__{1}"),
    "clean.xlsx": workbook([HEADER, *ROWS]),
    "untidy.xlsx": workbook(UNTIDY),
    "margin.xlsx": workbook([(), *((None, *row) for row in SWAPPED)]),
    "sheets.xlsx": workbook([HEADER, *ROWS[:2]], [("标签", "内容"), *SWAPPED[2:]]),
    "calc.ods": open_document([HEADER, *ROWS]),
    "merged.xlsx": workbook([HEADER, *ROWS], merge=["B2:B3", "B4:B5"]),
}


def saved(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def rows_of(path, **columns):
    return list(zip(*read_corpus(path, **columns), strict=True))


@pytest.mark.parametrize("name", FORMS)
def test_form(tmp_path, name):
    path = saved(tmp_path, name, FORMS[name])
    assert rows_of(path) == ROWS
    assert rows_of(saved(tmp_path, "no-suffix", gzip.compress(path.read_bytes()))) == ROWS


def test_a_folder_for_each_label(tmp_path):
    builds = [
        str.encode,
        samples.docx,
        samples.pdf,
        samples.doc,
        samples.rtf,
        lambda text: text.encode("gbk"),
    ]
    for number, ((text, label), build) in enumerate(zip(ROWS, builds, strict=True)):
        saved(tmp_path, f"{label}/{'deeper/' * (number % 2)}{number}.doc", build(text + "\n"))
    for litter in (".DS_Store", "体育/.DS_Store", "体育/~$0.doc", "财经/Thumbs.db", "__MACOSX/体育/x"):
        saved(tmp_path, litter, b"\0\1")
    (tmp_path / "体育" / "loop").symlink_to(tmp_path)
    assert rows_of(tmp_path) == ROWS


def test_folder_names_from_a_chinese_windows_archive(tmp_path):
    saved(tmp_path, "体育".encode("gbk").decode(errors="surrogateescape") + "/1.txt", "国足")
    assert rows_of(tmp_path) == [("国足", "体育")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", json_lines([{"text": "a", "label": 0}, {"text": "b", "label": 12.0}])),
        ("a.csv", "text,label\na,0.0\nb,１２\n"),
        ("a.xlsx", workbook([HEADER, ("a", 0), ("b", 12)])),
    ],
    ids=["jsonl", "csv", "xlsx"],
)
def test_numeric_labels(tmp_path, name, content):
    assert rows_of(saved(tmp_path, name, content)) == [("a", "0"), ("b", "12")]


def test_a_formulas_error_is_no_label(tmp_path):
    corpus = open_corpus(saved(tmp_path, "a.xlsx", workbook([HEADER, *ROWS, ("查无此类", "#N/A")])))
    assert list(corpus) == ROWS
    assert [why for _, why in corpus.report.unreadable] == ["has no label"]


def test_quotation_marks_in_unquoted_tsv_join_no_rows(tmp_path):
    rows = [('"An opening quotation', "a"), ("a plain sentence", "b"), ('a closing one"', "a")]
    rows += [('"Quoted" at the start', "b"), ('"never closed at all', "a"), ("the last sentence", "b")]
    assert rows_of(saved(tmp_path, "a.tsv", lines("{}\t{}", rows))) == rows


def test_a_label_that_is_also_a_column_name_is_no_header(tmp_path):
    rows = [
        ("what a fine film this was", "review"),
        ("is it on tonight", "question"),
        ("dull stuff", "review"),
    ]
    assert rows_of(saved(tmp_path, "a.tsv", lines("{}\t{}", rows))) == rows


def test_gbk_that_starts_after_a_megabyte_of_ascii(tmp_path):
    rows = [(f"text number {number}", "a") for number in range(60_000)] + ROWS
    assert rows_of(saved(tmp_path, "a.csv", table([HEADER, *rows]).encode("gbk"))) == rows


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (table([("原文", "所属"), *ROWS]), "took row 1 for a header"),
        (table([("text", "所属"), *ROWS]), "'所属' for the label"),
        (table([("summary", "content", "label"), *(("t", *row) for row in ROWS)]), "--text-column"),
        (workbook([("说明", "本表由编辑部整理")], [HEADER, *ROWS]), "left out the sheet"),
    ],
    ids=["header", "label", "text", "sheet"],
)
def test_a_guess_is_told(tmp_path, content, note):
    corpus = open_corpus(saved(tmp_path, "corpus", content))
    assert list(corpus) == ROWS
    assert note in corpus.report.notes[0]


@pytest.mark.parametrize("columns", [("B", "c"), ("2", "3")])
def test_columns_by_name_or_number(tmp_path, columns):
    path = saved(tmp_path, "a.csv", table([("a", "b", "c"), *(("x", *row) for row in ROWS)]))
    assert list(open_corpus(path, text_column=columns[0], label_column=columns[1])) == ROWS
