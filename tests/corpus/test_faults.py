"""What cannot be read is counted and named, and what is ambiguous is asked."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamclf import read_corpus
from streamclf.corpus import CorpusWarning, open_corpus, read_inputs, write_corpus
from streamclf.corpus.label_names import label_key
from streamclf.errors import CorpusError
from tests.support import samples

GOOD = b'{"text": "good", "label": "a"}\n'


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")

    def save(name, content):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    return save


@pytest.mark.parametrize(
    ("line", "why"),
    [
        (b'{"text": "cut', "not valid JSON"),
        (b'{"text": "x"}', "no label"),
        (b'{"text": " ", "label": "a"}', "no text"),
        (b'{"text": ["x"], "label": "a"}', "not a string"),
        (b'{"text": "x", "label": %a}' % list(range(51)), "51 labels"),
        (b'{"text": "x", "label": {"a": 1}}', "no label"),
        (b'{"text": "\\ud83d", "label": "a"}', "surrogate"),
        (b'{"text": "\xff", "label": "a"}', "encoding"),
        (b'{"text": ' + b"[" * 100_000, "nested too deeply"),
        (b"7", "not a JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named(save, line, why):
    path = save("a.jsonl", GOOD + line + '\n{"text": "好", "label": "b"}'.encode())
    with pytest.warns(CorpusWarning, match=rf"(?s)1 unreadable.*a\.jsonl:2: .*{why}"):
        assert read_corpus(path) == (["good", "好"], ["a", "b"])


def test_a_bad_csv_row_spoils_no_other(save):
    rows = ["text,label", '"两\n行",a', "one, two,b", '"unclosed,a', "\udcff坏,a", ",a", "末行,b"]
    corpus = open_corpus(save("a.csv", "\n".join(rows).encode(errors="surrogateescape")))
    assert list(corpus) == [("两\n行", "a"), ('"unclosed', "a"), ("末行", "b")]
    assert [problem.where[-2:] for problem in corpus.report.unreadable] == [":4", ":6", ":7"]


def test_bad_files_in_a_folder_are_named(tmp_path):
    (tmp_path / "a").mkdir()
    files = {"a/1.txt": b"text", "a/2.docx": samples.docx("x")[:99], "a/3.txt": b"", "README": b"about"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "a" / "4.txt").symlink_to("gone")
    corpus = open_corpus(tmp_path)
    assert list(corpus) == [("text", "a")]
    found = [(where.rpartition("/")[2], why[:7]) for where, why in corpus.report.unreadable]
    assert found == [("README", "is not "), ("2.docx", "corrupt"), ("3.txt", "no_text"), ("4.txt", "corrupt")]


def test_repeats_are_reported_and_kept(save):
    seen = []
    path = save("a.csv", "text,label\nx,a\nx,a\ny,a\nx,b\n")
    corpus = open_corpus(path, progress=lambda *step: seen.append(step))
    assert len(list(corpus)) == 4
    report = corpus.report
    assert (report.examples, report.duplicates, report.conflicts) == (4, 1, 1)
    assert report.conflicting == [(f"{path}:5", "x", "a", "b")]
    assert seen[-1] == (27, 27)


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.csv", "a,b,c\n1,2,3\n", "--text-column and --label-column"),
        ("a.csv", "text,content,label\n1,2,3\n", "'text', 'content' could each be the text"),
        ("a.csv", "text,label,category\n1,2,3\n", "could each be the label"),
        ("a.tsv", "the first question\tthe first answer\nanother question\tanother answer\n", "ambiguous"),
        ("a.jsonl", '{"q": "x", "a": "y"}', "--text-column and --label-column"),
        ("a.txt", "only texts\nhere\n", "one column"),
        ("a.csv", "", "no examples"),
        ("a.json", '[{"text": "x", "label": "a"},', "after item 1: it is cut off"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.gz", gzip.compress(GOOD * 100)[:-12], "cut off"),
        ("a.pdf", samples.pdf("x"), "not a table"),
        ("a.xlsx", samples.docx("x"), "not a workbook"),
        ("a.xlsx", samples.compound({"EncryptedPackage": b""}), "password"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_an_unusable_file_says_why(save, name, content, says):
    with pytest.raises(CorpusError, match=says):
        read_corpus(save(name, content))


def test_a_wrong_column_name_lists_the_columns(save):
    with pytest.raises(CorpusError, match="--label-column 'kind' is not among the columns 'text', 'label'"):
        read_corpus(save("a.csv", "text,label\nx,a\n"), label_column="kind")


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.json"])
def test_a_ten_megabyte_field(save, name):
    text = '长"\n' * 2_000_000
    path = save(name, json.dumps([{"text": text, "label": "a"}]))
    if name != "a.json":
        write_corpus([(text, "a")], path)
    assert read_corpus(path) == ([text], ["a"])


AWKWARD = st.sampled_from([*"\"',;\t\r\n=+-@ \0\x1a\ufeff\u2028中", "1.0", "__label__", "text", "{"])
CELLS = st.lists(AWKWARD | st.text(max_size=3), min_size=1, max_size=6).map("".join).filter(str.strip)
LABELS = CELLS.map(lambda cell: f"{cell}x".strip().lstrip("\u200b\ufeff").strip()) | st.sampled_from(
    ["1.0", "-1"]
)


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.csv", "a.csv.gz"])
@given(st.lists(st.tuples(CELLS, LABELS), min_size=1))
def test_what_is_written_reads_back(save, name, examples):
    path = save(name, "")
    assert write_corpus(examples, path) == len(examples)
    first = {}
    merged = [(text, first.setdefault(label_key(label), label)) for text, label in examples]
    assert list(open_corpus(path, label_separator="")) == merged


def test_a_failed_write_keeps_the_old_file(tmp_path):
    def examples():
        yield from [("x", "a")] * 1000
        raise KeyboardInterrupt

    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_corpus(examples(), tmp_path / "a.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


STARTS = [
    b"",
    GOOD,
    b"[" + GOOD + b",",
    b"text,label\n",
    b"id,text,meta\n",
    b"a long text\tb\n",
    b"__label__a ",
]
PIECES = st.sampled_from(
    [
        *(bytes([byte]) for byte in b'{}[]:,;"\t\r\n\0 1a\xff'),
        *(
            b'"text":',
            b'"label":',
            b'"id":',
            b'"meta":',
            b'"content_base64":',
            b'"\\ud800"',
            b"NaN",
            b"1e999",
        ),
        *(b"9" * 5000, b"[" * 2000, GOOD, "中文".encode("gbk"), "中文".encode(), b"\xff\xfe", b"__label__"),
    ]
)


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
@pytest.mark.parametrize("start", STARTS, ids=range(len(STARTS)))
@given(st.lists(PIECES | st.binary(max_size=4), max_size=30))
def test_any_bytes_give_clean_rows_or_an_error(save, name, start, pieces):
    path = save(name, start + b"".join(pieces))
    try:
        assert all(text.strip().encode() and label.encode() for text, label in open_corpus(path))
    except CorpusError as error:
        assert name in str(error)
    try:
        for item in read_inputs([path], note=str):
            assert [item.text, item.data, item.error].count(None) == 2
            assert json.dumps([item.id, item.text, item.meta], ensure_ascii=False).encode()
    except CorpusError as error:
        assert name in str(error)
