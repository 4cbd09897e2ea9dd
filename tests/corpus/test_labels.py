"""Labels and columns as tools export them."""

import json
import subprocess
import sys

import pytest

from streamclf import read_corpus
from streamclf.corpus import CorpusWarning, open_corpus, read_inputs, write_corpus
from streamclf.corpus.label_sets import count_labels, joined
from streamclf.errors import CorpusError
from streamclf.topology.labels import LabelNames
from tests.support import expected, samples
from tests.support.needs import shared
from tests.support.paths import SHARED


@pytest.fixture
def save(tmp_path):
    def save(content, name="a.csv", encoding="utf-8"):
        (tmp_path / name).write_text(content, encoding)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "case", expected.cases(SHARED / "inputs" / "corpora") or [None], ids=lambda case: case and case["file"]
)
def test_shared_corpus(case):
    path = shared("inputs/corpora") / case["file"]
    if "names" in case:
        with pytest.raises(CorpusError, match=case["names"]):
            read_corpus(path)
    corpus = open_corpus(path, **case.get("given", {}))
    examples = list(corpus)
    found = {
        "examples": len(examples),
        "labels": sorted(count_labels(joined(label) for _, label in examples)),
        "several": corpus.report.several,
        "left_out": len(corpus.report.unreadable),
        "first_text": examples[0][0],
    }
    wanted = {"several": 0, "left_out": 0, "first_text": examples[0][0]} | case
    assert found == {name: wanted[name] for name in found}


@pytest.mark.parametrize("mark", "#,;|、")
def test_a_joined_label_is_never_handed_on(save, mark):
    path = save(f"text\tlabel\nboth\t甲{mark}乙\none\t甲\ntwo\t乙\n")
    with pytest.raises(CorpusError, match="--label-separator"):
        next(iter(open_corpus(path)))
    assert read_corpus(path, label_separator=mark)[1] == [["甲", "乙"], ["甲"], ["乙"]]
    assert read_corpus(path, label_separator="")[1][0] == f"甲{mark}乙"


@pytest.mark.parametrize(("last", "said"), [("C#", "['辞#离职', '辞', 'C#']"), ("离职", "--label-separator")])
def test_a_pipes_labels_are_judged_too(last, said):
    program = "import streamclf; print(streamclf.read_corpus('-')[1])"
    piped = f"text,label\nx,辞#离职\ny,辞\nz,{last}\n"
    done = subprocess.run([sys.executable, "-c", program], input=piped, capture_output=True, text=True)
    assert said in done.stdout + done.stderr


def test_spellings_are_merged_and_gaps_left_out(save):
    cells = ["Sport", "ｓｐｏｒｔ", "Sp\u200bort", "None", "nan", "#REF!", "NULL"]
    corpus = open_corpus(save("text,label\n" + "".join(f"t{n},{cell}\n" for n, cell in enumerate(cells))))
    assert [label for _, label in corpus] == ["Sport"] * 3 + ["None"]
    assert (len(corpus.report.merged), len(corpus.report.unreadable)) == (2, 3)


@pytest.mark.filterwarnings("ignore::streamclf.corpus.CorpusWarning")
@pytest.mark.parametrize(
    ("name", "content", "labels"),
    [
        ("a.csv", "id,comment_text,a,b\n1,T,1,1\n2,U,0,0\n", [["a", "b"], []]),
        ("a.csv", "text,a,b,remarks\nT,1,0,new\nU,0,1,\n", ["a", "b"]),
        ("a.jsonl", '{"text":"T","a":true,"b":false}\n{"text":"U","a":false,"b":true}', ["a", "b"]),
        ("a.csv", "text,label\nT,['a' 'b']\nU,[]\n", [["a", "b"], []]),
        (
            "a.csv",
            'annotator,id,mood,text\n1,1,"{""choices"": [""a"", ""b""]}",T\n1,2,a,U',
            [["a", "b"], ["a"]],
        ),
    ],
)
def test_several_labels(save, name, content, labels):
    assert read_corpus(save(content, name)) == (["T", "U"], labels)


@pytest.mark.filterwarnings("ignore::streamclf.corpus.CorpusWarning")
def test_several_labels_in_two_columns_keep_their_parents(save):
    path = save(
        "text,大类,小类\nT,食品,乳品；零食\nU,食品;IT,乳品;手机\nV,it,零食\nW,a;b,c;d;e\nX,食品,乳品\n"
    )
    labels = read_corpus(path, label_column=["大类", "小类"], label_separator=";")[1]
    assert labels == [
        ["食品 > 乳品", "食品 > 零食"],
        ["食品 > 乳品", "IT > 手机"],
        ["IT > 零食"],
        ["食品 > 乳品"],
    ]
    with pytest.raises(CorpusError, match="--label-separator"):
        read_corpus(path, label_column=["大类", "小类"])


def test_a_line_break_as_separator_can_be_typed(save):
    assert read_corpus(save('text,label\nT,"a\nb"\n'), label_separator=r"\n")[1] == [["a", "b"]]


def test_no_labels_is_an_answer_only_beside_a_text_with_several(save):
    rows = [{"text": "T", "labels": []}, {"text": "U", "labels": ["a"]}]
    with pytest.warns(CorpusWarning, match="has no label"):
        assert read_corpus(save(json.dumps(rows), "a.json")) == (["U"], ["a"])
    rows.append({"text": "V", "labels": ["a", "b"]})
    assert read_corpus(save(json.dumps(rows), "a.json")) == ([*"TUV"], [[], ["a"], ["a", "b"]])
    program = "import streamclf; print(streamclf.read_corpus('-')[1])"
    piped = "\n".join(map(json.dumps, rows))
    done = subprocess.run([sys.executable, "-c", program], input=piped, capture_output=True, text=True)
    assert done.stdout == "[[], ['a'], ['a', 'b']]\n"


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_sets_are_read_as_they_were_written(tmp_path, name):
    labels = [["3"], [], ["=a, b", "it's"], ['"c"#d']]
    write_corpus(zip("TUVW", labels, strict=True), tmp_path / name)
    assert read_corpus(tmp_path / name) == ([*"TUVW"], labels)


def test_a_task_that_nobody_did_is_not_a_text_with_no_labels(save):
    answer = {"result": [{"from_name": "q", "value": {"choices": ["a", "b"]}}]}
    tasks = [{"id": 1, "data": {"text": "T"}, "annotations": given} for given in ([], [answer])]
    assert list(open_corpus(save(json.dumps(tasks), "a.json"))) == [("T", ["a", "b"])]


def test_label_studios_skipped_and_disputed_tasks(save):
    def task(*labels, **more):
        answers = [{"result": [{"from_name": "q", "value": {"choices": [label]}}]} | more for label in labels]
        return {"id": 1, "data": {"text": "T"}, "annotations": answers}

    tasks = [task(), task("a", "a"), task("a", "b"), task("b", was_cancelled=True)]
    corpus = open_corpus(save(json.dumps(tasks), "a.json"))
    assert list(corpus) == [("T", "a")]
    assert [why[-8:] for _, why in corpus.report.unreadable] == ["no label", "disagree", "no label"]


def test_title_and_body(save):
    path = save("body,title,label\nB,T,a\n,U,b\n")
    assert [text for text, _ in open_corpus(path)] == ["T\nB", "U"]
    assert [item.text for item in read_inputs([path], note=str)] == ["T\nB", "U"]
    assert read_corpus(path, text_column=["body", 2])[0] == ["B\nT", "U"]


@pytest.mark.parametrize(
    "content", ["id,text\n1,x\n", "标题,内容\n甲,乙\n", "text,url\n" + "".join(f"x,u{n}\n" for n in range(9))]
)
def test_no_label_column(save, content):
    with pytest.raises(CorpusError, match="has no label column"):
        read_corpus(save(content))


def test_two_tables_share_no_id(save):
    first, second = save("id,text\n1,x\n2,y\n"), save("id,text\n2,z\n3,w\n", "b.csv")
    assert [item.id for item in read_inputs([first, second], note=str)] == ["1", "2", f"{second}#2", "3"]


def test_a_given_encoding(save):
    path = save("text,label\nżółć,łąka\n", encoding="cp1250")
    assert read_corpus(path, encoding="cp1250") == (["żółć"], ["łąka"])
    assert next(read_inputs([save("żółć", "a.txt", "cp1250")], encoding="cp1250")).data == "żółć".encode()
    with pytest.raises(CorpusError, match="--encoding 'klingon'"):
        read_corpus(path, encoding="klingon")


def test_a_workbook_as_one_document(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(data := samples.xlsx("text\none\ntwo"))
    assert [item.text for item in read_inputs([tmp_path])] == ["one", "two"]
    assert [item.data for item in read_inputs([tmp_path], whole_files=True)] == [data]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.jsonl.gz"])
def test_no_examples_replace_no_file(save, name):
    path = save("mine", name)
    with pytest.raises(CorpusError, match="nothing to write"):
        write_corpus([], path)
    assert path.read_text() == "mine"


def table_of(labels):
    return "text\tlabel\n" + "".join(f"t{n}\t{label}\n" for n, label in enumerate(labels))


@pytest.mark.parametrize(
    "labels",
    [
        ["card", "payment", "card payment"],
        ["arts", "culture", "arts & culture"],
        ["A", "B", "A/B"],
        ["财经|股票", "财经", "体育|足球"],
        ["科学、教育", "教育"],
        ["R&D, Sales", "Sales"],
        ["[1] 投诉", "[3]", "3"],
        ["1 1", "11"],
    ],
)
def test_ordinary_names_are_read_as_written(save, labels):
    assert read_corpus(save(table_of(labels)))[1] == labels


@pytest.mark.parametrize("mark", "/+& ")
def test_several_combinations_are_joined_labels_whatever_the_mark(save, mark):
    with pytest.raises(CorpusError, match="--label-separator"):
        read_corpus(save(table_of([*"abc", *map(mark.join, ["ab", "ac", "bc"])])))


def test_printed_lists_of_numbers(save):
    assert read_corpus(save(table_of(["[3]", "[1, 3]"])))[1] == [["3"], ["1", "3"]]
    assert read_corpus(save('{"text": {"0": "T"}, "label": {"0": [3]}}', "a.json"))[1] == ["3"]


def json_min(data, answers):
    return json.dumps([data | {"id": 1} | answers | {"annotator": 1, "annotation_id": 1, "lead_time": 2.5}])


@pytest.mark.parametrize(
    ("name", "content", "answer"),
    [
        ("a.json", json_min({"text": "T", "label": "old"}, {"mood": "new"}), "mood"),
        ("a.json", json_min({"id": 0, "text": "T", "label": "old"}, {"category": "new"}), "category"),
        ("a.csv", "annotation_id,annotator,choice,id,label,text\n1,1,new,1,old,T\n", "choice"),
    ],
)
def test_a_label_that_may_have_been_imported_is_not_trusted(save, name, content, answer):
    with pytest.raises(CorpusError, match=f"'label', '{answer}'.*--label-column"):
        read_corpus(save(content, name))
    assert read_corpus(save(content, name), label_column=answer) == (["T"], ["new"])


@pytest.mark.parametrize(
    ("data", "answers", "label"),
    [
        ({"text": "T", "label": "a", "source": "web"}, {}, "a"),
        ({"text": "T", "source": "web"}, {"label": "a", "remark": "hard"}, "a"),
        ({"text": "T"}, {"label": [{"taxonomy": [["x", "a"]]}]}, "x > a"),
    ],
)
def test_json_min(save, data, answers, label):
    assert read_corpus(save(json_min(data, answers), "a.json")) == (["T"], [label])


@pytest.mark.parametrize(
    "frame",
    [
        {"d1": {"text": "T", "label": "a"}, "d2": {"text": "U", "label": "b"}},
        {"text": {"d1": "T", "d2": "U"}, "label": {"d1": "a", "d2": "b"}},
    ],
)
def test_a_frame_whose_index_is_names(save, frame):
    assert read_corpus(save(json.dumps(frame), "a.json")) == (["T", "U"], ["a", "b"])


@pytest.mark.parametrize("encoding", ["euc_jp", "iso2022_jp"])
def test_japanese_tables(save, encoding):
    path = save("text,label\n株価が上がり、為替は円高に進んだ,経済\n", encoding=encoding)
    assert read_corpus(path) == (["株価が上がり、為替は円高に進んだ"], ["経済"])


@pytest.mark.filterwarnings("ignore::streamclf.corpus.CorpusWarning")
def test_a_child_of_a_known_parent_needs_no_spaces_and_other_marks_stay(save):
    kept = [">50K", "x->y", "age>50", "x>=y", "<x>y"]
    typed = ["x > a", "x>b", "X＞c", "x ＞ d", "x> e", *kept]
    meant = [*(f"x > {child}" for child in "abcde"), *kept]
    assert read_corpus(save("text,label\n" + "".join(f"T{n},{x}\n" for n, x in enumerate(typed))))[1] == meant
    assert list(map(LabelNames(["x > a"], {}).meant, typed)) == meant


def test_siblings_without_spaces_keep_their_names_and_get_a_note(save):
    corpus = open_corpus(save("text,label\nT,食品>乳品\nU,食品>零食\nV,age>50\n"))
    assert [label for _, label in corpus] == ["食品>乳品", "食品>零食", "age>50"]
    [note] = corpus.report.notes
    assert "write '食品 > 乳品'" in note
