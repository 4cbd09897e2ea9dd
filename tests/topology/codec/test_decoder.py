import base64
import gc
import json
import sys

import numpy as np
import pytest
from confluent_kafka import Message
from hypothesis import example, given, settings
from hypothesis import strategies as st

from streamclf.errors import ExtractionError
from streamclf.text.code_points import CodePoints, heads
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
        ({"text": 5}, "invalid_message", "not a string"),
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


TEXT = st.text(st.characters(), max_size=6)
ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)
CLEAN = st.text(st.characters(codec="utf-8"), max_size=6)
DOCUMENT = st.fixed_dictionaries({"text": TEXT | ANY}, optional={"id": ANY, "meta": ANY, "filename": ANY})
VALUE = st.one_of(
    st.none(),
    st.builds(
        lambda fields, indent: json.dumps(fields, indent=indent).encode(),
        DOCUMENT,
        st.sampled_from([None, 1]),
    ),
    st.builds(lambda fields, end: json.dumps(fields).encode()[:end], DOCUMENT, st.integers(0, 30)),
    st.builds(
        lambda name, text: json.dumps({"id": name, "text": text}, ensure_ascii=False).encode(), CLEAN, CLEAN
    ),
    st.binary(max_size=8).map(b'{"text":"'.__add__),
    CLEAN.map(str.encode),
)


SPELLING = st.sampled_from(
    [
        *(
            b"a",
            b" ",
            "中".encode(),
            "é".encode(),
            "😀".encode(),
            b"\xe3\x80\x80",
            b"\\n",
            b"\\\\",
            b'\\"',
            b"\\/",
        )
    ]
    * 3
    + [
        *(
            b"\\u4E2d",
            b"\\u0000",
            b"\\ud83d\\ude00",
            b"\\ud83d",
            b"\\ude00",
            b"\\u12",
            b"\\x",
            b"\\",
            b"\n",
            b"\0",
            b'"',
        )
    ]
    + [
        *(
            b"\xe4\xb8",
            b"\xc0\x80",
            b"\xe0\x80\x80",
            b"\xed\xa0\x80",
            b"\xf4\x90\x80\x80",
            b"\xf0\x80\x80\x80",
            b"\x80",
        )
    ]
)
FRAME = st.sampled_from(
    [
        b'{"text":"%b"}',
        b' { "meta" : {"text": "no", "a": ["}"]} , "text" : "%b" , "id" : "text" } ',
        b'{"id":"\\"text\\":","text":"%b"}',
        b'{"text":"first","text":"%b"}',
        b'{"text":"%b","\\u0074ext":0}',
        b'{"text":"%b"e1}',
        b'{"text":"%b"}\0{"text":"x"}',
        b'{"meta":{"text":"%b"}}',
        b'[{"text":"%b"}]',
    ]
)
SPELLED = st.builds(lambda frame, parts: frame % b"".join(parts), FRAME, st.lists(SPELLING, max_size=4))
GOOD = b'{"text": "good"}'


@settings(max_examples=600)
@given(
    st.lists(st.tuples(VALUE | SPELLED, st.none() | st.binary(max_size=3)), min_size=1, max_size=2),
    st.sampled_from([0, 60]),
    st.sampled_from([0, 3]),
)
@example([(b'{"text": "a", "filename": 1}', None), (b'{"text": "a", "meta": null}', None)], 60, 0)
def test_the_fast_paths_agree_with_the_schema(pairs, before, after):
    pairs = [(GOOD, None)] * before + pairs + [(GOOD, None)] * after
    messages = [message(value, key, offset) for offset, (value, key) in enumerate(pairs)]
    expected = {}
    for row, one in enumerate(messages):
        try:
            if one.value() is not None:
                name, text, meta = DECODER.read(one)
                expected[row] = name, text, json.loads(meta)
        except ExtractionError as error:
            expected[row] = error.reason
    found = READER.read(messages)
    metas = [json.loads(bytes(meta)) for meta in found.metas]
    actual = dict(zip(found.rows, zip(found.ids, found.texts, metas, strict=True), strict=True))
    actual |= {one.offset(): error.reason for one, error in found.refused}
    for one in found.files:
        try:
            name, text, meta = DECODER.read(one)
            actual[one.offset()] = name, text, json.loads(meta)
        except ExtractionError as error:
            actual[one.offset()] = error.reason
    assert actual == expected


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
    assert heads(scanned, np.array([0, 7, 299]), 20) == [texts[row][:20] for row in (0, 7, 299)]
    ours, theirs = (news_model().classify(given) for given in (scanned, texts))
    assert ours.human[0] and all(
        np.array_equal(vars(ours)[x], vars(theirs)[x]) for x in ("top", "top_scores", "human")
    )
