import base64
import gc
import json
import sys

import numpy as np
import pytest
from confluent_kafka import Message

from streamclf.errors import ExtractionError
from streamclf.text.code_points import CodePoints
from streamclf.topology.codec.batch_decoder import BatchDecoder
from streamclf.topology.codec.decoder import Decoder
from streamclf.topology.settings import Settings
from tests.support import samples
from tests.support.news import news, news_model

DECODER = Decoder(Settings())


def reader(**settings):
    return BatchDecoder(Settings(**settings), Decoder(Settings(**settings)))


READER = reader()


def message(value, key=None, offset=7):
    if isinstance(value, dict):
        value = json.dumps(value).encode()
    return Message(topic="in", partition=3, offset=offset, key=key, value=value)


def read(value, key=None, decoder=READER):
    [name], [text], [meta] = (found := decoder.read([message(value, key)])).ids, found.texts, found.metas
    return name, text, json.loads(bytes(meta))


def refusal(value, decoder=READER):
    found = decoder.read([message(value)])
    for file in found.files:
        with pytest.raises(ExtractionError) as refused:
            DECODER.read(file)
        found.refused.append((file, refused.value))
    [(_, error)] = found.refused
    return error.reason, str(error)


@pytest.mark.parametrize(
    ("value", "key", "expected"),
    [
        ({"id": "d1", "text": "你好", "meta": {"a": 1}}, b"k", ("d1", "你好", {"a": 1})),
        ({"id": 0, "text": "你好"}, b"k", ("0", "你好", {})),
        ({"id": "", "text": "你好", "other": 1}, b"k", ("k", "你好", {})),
        ({"text": "你好"}, None, ("in/3/7", "你好", {})),
        ({"text": "你好"}, b"\xff\x00", ("ff00", "你好", {})),
        ("你好".encode(), "键".encode(), ("键", "你好", {})),
        (json.dumps('你好\n"a" \ud83d').encode(), b"k", ("k", '你好\n"a" ?', {})),
        (b'"Quoted"', b"k", ("k", '"Quoted"', {})),
        (b'"C:\\new" is gone', b"k", ("k", '"C:\\new" is gone', {})),
        (b"{braces} are text", None, ("in/3/7", "{braces} are text", {})),
        ('\ufeff \r\n{\n "text": "你好"}'.encode(), None, ("in/3/7", "你好", {})),
        (b'{"text": "two\nlines", "meta": {"score": NaN}}', None, ("in/3/7", "two\nlines", {"score": None})),
        (b'{"text": "half \\ud83d"}', None, ("in/3/7", "half ?", {})),
    ],
)
def test_what_a_message_means(value, key, expected):
    assert read(value, key) == expected


def test_a_file_comes_as_bytes_or_as_base64():
    data = samples.docx("央行下调利率")
    wrapped = {"text": "", "content_base64": base64.encodebytes(data).decode(), "filename": "a.txt"}
    found = READER.read([message(data), message("你好".encode()), message(wrapped)])
    assert found.texts == ["你好"]
    assert [DECODER.read(file).text.strip() for file in found.files] == ["央行下调利率"] * 2


@pytest.mark.parametrize(
    ("value", "reason", "words"),
    [
        (b'{"text": "cut', "invalid_message", "cut off"),
        (b"{", "invalid_message", "cut off"),
        (b"{}", "invalid_message", "text_fields"),
        ({"body": "你好"}, "invalid_message", "text_fields"),
        ({"text": True}, "invalid_message", "not a string"),
        ({"text": ["a", {"b": 1}]}, "invalid_message", "holds an object"),
        (b"\0\0\0\0\7\2a", "unsupported", "schema_registry_url"),
        ({"text": "你好", "id": [1]}, "invalid_message", "id:"),
        ({"text": "你好", "id": "x" * 5000}, "invalid_message", "id:"),
        ({"content_base64": "#"}, "invalid_message", "base64"),
        ('{"text": "你好"}'.encode("gbk"), "invalid_message", "UTF-8"),
        (b'{"text": "ok", "meta": "\xff"}', "invalid_message", "UTF-8"),
        (b'{"text": "ok", "meta": ' + b"[" * 150 + b"]" * 150 + b"}", "invalid_message", "nested"),
        (b'{"text": "ok", "meta": ' + b"[" * 10**6, "invalid_message", "nested"),
        ({"text": " \n"}, "no_text", "empty"),
        (b"", "no_text", ""),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_message_is_refused_with_its_cause(value, reason, words):
    found, said = refusal(value)
    assert found == reason and words in said


def test_the_size_limit_counts_the_text_and_not_its_escapes():
    decoder = reader(max_document_mb=0.001)
    assert read({"text": "好" * 340}, decoder=decoder)[1] == "好" * 340
    assert refusal({"text": "好" * 360}, decoder)[0] == refusal(b"a" * 1100, decoder)[0] == "too_large"


def test_fields_can_be_renamed_and_joined():
    decoder = reader(id_field="pk", text_fields="title, body")
    assert read({"pk": 9, "id": [], "title": "题", "body": "文"}, decoder=decoder) == ("9", "题\n文", {})
    assert read({"pk": "a", "title": None, "body": "文", "text": 1}, decoder=decoder) == ("a", "文", {})


def test_bytes_of_another_encoding_matter_only_where_they_are_read_or_passed_on():
    value = b'{"text": "ok", "from": "Z\xfcrich"}'
    assert read(value)[1] == "ok"
    assert "UTF-8" in refusal(value, reader(enrich="topic"))[1]


GOOD = b'{"text": "good"}'


def test_a_refusal_leaves_no_cycle_that_would_keep_its_batch_alive():
    messages = [message(b'{"text": "cut'), message(b"\x1f\x8b\x08"), *map(message, [GOOD] * 100)]
    gc.collect()
    gc.disable()
    try:
        assert len(READER.read(messages).refused) == 2
        assert sys.getrefcount(messages) == 2
    finally:
        gc.enable()


@pytest.mark.parametrize("escaped", [True, False])
def test_scanned_texts_get_the_same_answers_as_strings(escaped):
    texts = [text * (number % 90 + 1) + "😀 é\n" * (number % 2) for number, (text, _) in enumerate(news(100))]
    scanned = READER.read(
        [message(json.dumps({"text": t}, ensure_ascii=escaped).encode()) for t in texts]
    ).texts
    assert isinstance(scanned, CodePoints) and list(scanned) == texts
    ours, theirs = (news_model().classify(given) for given in (scanned, texts))
    assert ours.human[0] and all(
        np.array_equal(vars(ours)[x], vars(theirs)[x]) for x in ("top", "top_scores", "human")
    )
