import openpyxl
import pytest

from streamclf.corpus.descriptions import LabelDescription, read_descriptions
from streamclf.errors import CorpusError

EXPECTED = [
    LabelDescription("体育", "比赛和运动员的消息", ("足球", "world cup"), 0.99),
    LabelDescription("3"),
]
CSV = "label,description,keywords,precision\n体育,比赛和运动员的消息,足球|world cup,0.99\n3,,,\n"


@pytest.mark.parametrize(
    "data",
    [
        CSV.encode(),
        CSV.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        CSV.replace(",", "\t").encode("utf-16"),
        CSV.replace(",", ";").replace("0.99", "0,99").encode(),
        "标签\n\n精度,标签,备注,关键词,说明\n99%,体育,无,足球、world cup,比赛和运动员的消息\n,3".encode(
            "gbk"
        ),
        CSV.replace("label", "Label").replace("足球|world cup", '"足球, world cup"').encode(),
        '{"label": "体育", "description": "比赛和运动员的消息", "keywords": ["足球", "world cup"], '
        '"precision": 0.99}\n{"Label": 3}'.encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "labels.csv").write_bytes(data)
    assert read_descriptions(tmp_path / "labels.csv") == EXPECTED


def test_a_workbook_with_a_sheet_of_notes_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (
        ["Our labels"],
        CSV.split("\n")[0].split(","),
        [*CSV.split("\n")[1].split(",")[:3], 0.99],
        [3],
    ):
        sheet.append(row)
    book.save(tmp_path / "labels.xlsx")
    assert read_descriptions(tmp_path / "labels.xlsx") == EXPECTED


def test_names_alone_are_enough(tmp_path):
    (tmp_path / "labels.csv").write_text("label\ncard arrival\nname\n")
    assert [each.label for each in read_descriptions(tmp_path / "labels.csv")] == ["card arrival", "name"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a header"),
        ("sport,about games\nmoney,about banks", "needs a header with the column 'label', but it starts"),
        ("label,keywords\n", "no label"),
        ("label,keywords\na,x\n,y", "row 3 has no label"),
        ("label,keywords\nSport,x\nsport,y", "row 3 describes 'sport' a second time"),
        ("label,keywords\na,x\nb,y\nc,x,y", "row 4 has more cells"),
        ("label,precision\na,95", "row 2: the precision '95' is no share"),
        ("label,precision\na,nan", "is no share"),
        ("label,class\na,b", "mean the same"),
        ("label,keywrods\na,b", "the column 'keywrods' is none of"),
        ('{"label": "a"}\n{"label": ', "expected a JSON object"),
        pytest.param("label\n" + "a\n" * 10_001, "is it a corpus", id="long"),
    ],
)
def test_a_wrong_table_says_why(tmp_path, text, cause):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(CorpusError, match=cause):
        read_descriptions(tmp_path / "labels.csv")
