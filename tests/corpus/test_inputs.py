import base64
import gzip
import json
import os

import pytest

from streamclf.corpus import read_inputs
from streamclf.errors import CorpusError


def outcomes(*paths, **options):
    return [
        (item.id.rpartition("/")[2], item.error.reason if item.error else item.text or item.data, item.meta)
        for item in read_inputs(paths, **options)
    ]


def test_a_folder_gives_its_files_and_its_tables_rows(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "a.txt").write_text("one\ntwo")
    (tmp_path / "b" / "big.pdf").write_bytes(bytes(101))
    (tmp_path / "b" / "c.csv").write_text('ID,Text,meta\n7,row,"{""k"": 1}"\n,,x\n')
    (tmp_path / "b" / "d.json").write_text('{"name": "a settings file"}')
    (tmp_path / "e.txt.gz").write_bytes(gzip.compress(b"zipped"))
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    os.mkfifo(tmp_path / "pipe")
    assert outcomes(tmp_path, max_bytes=100) == [
        ("a.txt", b"one\ntwo", None),
        ("big.pdf", "too_large", None),
        ("7", "row", {"k": 1}),
        ("c.csv:3", "no_text", {"meta": "x"}),
        ("d.json", "unsupported", None),
        ("e.txt.gz", b"zipped", None),
        ("pipe", "unsupported", None),
    ]


def test_rows_may_be_messages(tmp_path):
    rows = [
        {"id": 0, "text": "a", "meta": {"k": [1]}},
        {"id": "f", "content_base64": base64.b64encode(b"file").decode()},
        {"id": "g", "content_base64": "*"},
        {"id": "h"},
        {"text": "长" * 40},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)) + '\n{"text": "cut')
    assert outcomes(tmp_path / "a.jsonl", max_bytes=100) == [
        ("0", "a", {"k": [1]}),
        ("f", b"file", None),
        ("g", "invalid_message", None),
        ("h", "invalid_message", None),
        ("a.jsonl:5", "too_large", None),
        ("a.jsonl:6", "invalid_message", None),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text\none, two\n"three, four"\n'),
        ("a.csv", '"one, two"\n"three, four"\n'),
        ("a.json", '["one, two", "three, four"]'),
        ("a.tsv", "1\tone, two\n2\tthree, four\n"),
    ],
)
def test_tables_of_texts_alone(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert [text for _, text, _ in outcomes(tmp_path / name)] == ["one, two", "three, four"]


def test_named_columns(tmp_path):
    (tmp_path / "a.csv").write_text("sku,name,note\ns1,soap,new\n")
    with pytest.raises(CorpusError, match="--text-column"):
        outcomes(tmp_path / "a.csv")
    assert outcomes(tmp_path / "a.csv", text_column="name", id_column="sku") == [("s1", "soap", None)]


def test_labels_are_not_taken_for_the_text(tmp_path):
    (tmp_path / "a.csv").write_text("id,label\n1,sport\n")
    with pytest.raises(CorpusError, match="--text-column"):
        outcomes(tmp_path / "a.csv")


def test_a_missing_path_is_found_before_anything_is_read(tmp_path):
    with pytest.raises(CorpusError, match="gone: no such file"):
        read_inputs([tmp_path, tmp_path / "gone"])


def test_columns_of_json_may_be_dotted_paths(tmp_path):
    row = {"id": 7, "title": "题", "tags": ["甲", 2], "note": None}
    events = [
        {"before": row, "after": None, "source": {}, "op": "d"},
        {"before": None, "after": row, "source": {}, "op": "c"},
        {"after": {"id": 8}},
    ]
    (path := tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
    columns = ["after.title", "after.tags", "after.note"]
    assert outcomes(path, text_column=columns, id_column="after.id") == [
        ("7", "题\n甲\n2", None),
        ("8", "invalid_message", None),
    ]
    [whole, _] = read_inputs([path], text_column="after.title", keep_columns=True)
    assert whole.meta.columns == events[1]
    with pytest.raises(CorpusError, match=r"'after\.titel' is in none .* its fields are after\.title,"):
        outcomes(path, text_column="after.titel")
    with pytest.raises(CorpusError, match=r"'before\.title'.* choose with --text-column"):
        outcomes(path)
