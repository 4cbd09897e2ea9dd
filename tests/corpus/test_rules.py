import openpyxl
import pytest

from streamclf import Rule, StreamclfError, read_rules
from streamclf.corpus.rules import phrases_cell

EXPECTED = [Rule("法务", ["律师函", "class action"], ["演习"]), Rule("3", ["2.0"])]
CSV = "label,contains,unless\n法务,律师函|class action,演习\n3,2.0,\n"


@pytest.mark.parametrize(
    "data",
    [
        CSV.encode(),
        CSV.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        CSV.replace(",", "\t").encode("utf-16"),
        CSV.replace(",", ";").replace("|", " | ").replace("3;", "3.0;").encode(),
        CSV.replace("律师函|class action", '"律师函\nclass action|"')
        .replace("contains", "Contains ")
        .encode(),
        "规则\n序号,排除,类别,备注,关键词,\n1,演习,法务,请转交,律师函｜class action,\n3,,3,,2.0".encode(
            "gbk"
        ),
        '[{"label": "法务", "contains": ["律师函", "class action"], "unless": "演习"},'
        '{"label": 3, "contains": "2.0"}]'.encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "rules.csv").write_bytes(data)
    assert read_rules(tmp_path / "rules.csv") == EXPECTED


def test_a_workbook_must_have_one_sheet_of_rules(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["label", "text"])
    sheet = book.create_sheet("Rules")
    for line in CSV.splitlines():
        sheet.append(line.split(","))
    book.save(tmp_path / "rules.xlsx")
    assert read_rules(tmp_path / "rules.xlsx") == EXPECTED
    book.copy_worksheet(sheet)
    book.save(tmp_path / "rules.xlsx")
    with pytest.raises(StreamclfError, match="the sheets 'Rules', 'Rules Copy'"):
        read_rules(tmp_path / "rules.xlsx")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("label,text\na,b", "needs a header with the columns 'label', 'contains'"),
        ("label,contains\n", "no rule"),
        ("label,contains,unles\na,b,c", "the column 'unles' is none of"),
        ("label,contains,unles\na,b,110\nc,d,120", "the column 'unles' is none of"),
        ("label,contains,\na,b,c", "column 3 has no name"),
        ("label,contains\na,b\n\n,c", "row 4 has no label"),
        ("label,contains\na,b\nc,", "row 3: the rule for 'c' has no phrase"),
        ("label,contains\na,b\nc,d\ne,f,g", "row 4 has more cells"),
        ("label,contains,unless\na,b,-", "row 2: '-' under `unless` would be looked for"),
        ("label,contains,unless\na,b,N/A", "leave the cell empty"),
        ("标签,包含\na,b\nc,无", "row 3: '无' under `contains`"),
        ('[{"label": ["a", "b"], "contains": "c"}]', "row 1 has several labels"),
        ("label,contains\na,*b*", r"row 2: the phrase '\*b\*'"),
    ],
)
def test_a_wrong_table_says_why(tmp_path, text, cause):
    (tmp_path / "rules.csv").write_text(text)
    with pytest.raises(StreamclfError, match=cause):
        read_rules(tmp_path / "rules.csv")


def test_a_word_for_nothing_can_still_be_a_phrase(tmp_path):
    (tmp_path / "rules.csv").write_text(f"label,contains,unless\na,null|,{phrases_cell(['-'])}")
    assert read_rules(tmp_path / "rules.csv") == [Rule("a", ["null"], ["-"])]
