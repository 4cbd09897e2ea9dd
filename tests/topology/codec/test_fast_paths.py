"""The compiled scanner against `Decoder`, which reads one message at a time with a JSON library."""

import json
from functools import cache

from confluent_kafka import Message
from hypothesis import example, given, settings
from hypothesis import strategies as st

from streamclf.errors import ExtractionError
from streamclf.text.code_points import CodePoints
from streamclf.topology.codec.batch_decoder import BatchDecoder
from streamclf.topology.codec.decoder import Decoder, PassedOver
from streamclf.topology.settings import Settings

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


def exactly(data):
    """Every number with the digits that it has."""
    return json.loads(data, parse_float=lambda text: ("fraction", text))


@cache
def decoders(id_field="id", text_fields="text", enrich=None):
    given = Settings(id_field=id_field, text_fields=text_fields, enrich=enrich)
    return Decoder(given), BatchDecoder(given, Decoder(given))


def assert_agreement(pairs, *fields):
    plain, fast = decoders(*fields)
    messages = [
        Message(topic="in", partition=3, offset=offset, key=key, value=value)
        for offset, (value, key) in enumerate(pairs)
    ]

    def outcome(name, text, meta, record):
        return name, text, exactly(meta), record and (exactly(record), record[-1:])

    def one_by_one(some):
        outcomes = {}
        for one in some:
            try:
                outcomes[one.offset()] = outcome(*plain.read(one))
            except PassedOver:
                pass
            except ExtractionError as error:
                outcomes[one.offset()] = error.reason
        return outcomes

    found = fast.read(messages)
    columns = found.ids, found.texts, found.metas, found.records or [b""] * len(found.ids)
    actual = dict(zip(found.rows, map(outcome, *columns), strict=True))
    assert list(actual) == sorted(actual)
    actual |= {one.offset(): error.reason for one, error in found.refused} | one_by_one(found.files)
    assert actual == one_by_one(one for one in messages if one.value() is not None)
    return found


@settings(max_examples=600)
@given(
    st.lists(st.tuples(VALUE | SPELLED, st.none() | st.binary(max_size=3)), min_size=1, max_size=2),
    st.sampled_from([0, 60]),
    st.sampled_from([0, 3]),
    st.sampled_from([None, "topic"]),
)
@example([(b'{"text": "a", "filename": 1}', None), (b'{"text": "a", "meta": null}', None)], 60, 0, None)
def test_the_fast_path_agrees_on_flat_json(pairs, before, after, enrich):
    assert_agreement([(GOOD, None)] * before + pairs + [(GOOD, None)] * after, "id", "text", enrich)


PATHS = [
    ("a.id", "a.b", None),
    ("a.id", "a.b,a.c,题", "out"),
    ("a.b.id", "题,a.c,a.b.c", "out"),
    ("meta.id", "meta.b,b", None),
    ("id", "a.0,a.b", "out"),
]
KEYS = [*(b"a", b"b", b"c", b"id") * 4, b"a.b", b"b.c", b"meta", b"out", b"0", b"", b"content_base64"]
KEYS += ["题".encode(), b"\\u9898", b"\\u0061"]
STRINGS = [b'"x"', b'"y z"', '"中😀"'.encode(), b'"\\u4e2d\\n\\"}"', b'""', b'" "', b'"\\u0000"']
SCALARS = [*STRINGS * 3, b"null", b"null", b"true", b"false", b"0", b"-0", b"17", b"-3", b"1.10", b"1E+999"]
SCALARS += [b"-0.0e-0", b"123456789012345678901234567890"]
FAULTS = [
    b"",
    b",",
    b":",
    b"{",
    b"}",
    b"[",
    b"]",
    b'"',
    b"\\",
    b"\0",
    b"\xff",
    b"0",
    b"-",
    b".",
    b"e",
    b"nul",
]
FAULTS += [b"NaN", b"\n", b"\x0c", b"\\ud83d"]


def written(random, depth, kind):
    """Random JSON, as bytes, so that keys can repeat and numbers have any spelling."""

    def spaced(token):
        return token if random.random() < 0.8 else random.choice([b" %b", b"%b\n", b"\t%b\r"]) % token

    def inner():
        return written(random, depth + 1, random.choice("{{[..." if depth < 3 else "."))

    if kind == "{":
        keys = random.choices(KEYS, k=random.randrange(5))
        keys = keys if random.random() < 0.2 else dict.fromkeys(keys)
        return spaced(
            b"{%b}" % (b",".join(spaced(b'"%b"' % key) + b":" + inner() for key in keys) or spaced(b""))
        )
    if kind == "[":
        return spaced(b"[%b]" % b",".join(inner() for _ in range(random.randrange(3))))
    return spaced(random.choice(SCALARS))


def damaged(random, value):
    at = random.randrange(len(value) + 1)
    return value[:at] + random.choice(FAULTS) + value[at + random.randrange(2) :]


@settings(max_examples=30)
@given(st.randoms(use_true_random=True), st.sampled_from(PATHS))
def test_the_fast_path_agrees_on_nested_escaped_and_malformed_json(random, fields):
    values = [written(random, 0, "{") for _ in range(600)]
    readable = [values[row] for row in assert_agreement([(value, b"k") for value in values], *fields).rows]
    assert readable
    assert_agreement([(damaged(random, value), None) for value in random.choices(readable, k=400)], *fields)


def test_the_fast_path_agrees_wherever_a_run_of_characters_ends():
    ends = [b"", b"\\n", b"\x7f", b"\x1f", b"\xe0\x9f\xbf", b"\xe4\xb8", b"\xed\xa0\x80", b"\xed\xbf\xbf"]
    ends += [character.encode() for character in "é😀\u0800\ud7ff\ue000\uffff"]
    runs = [(character * size).encode() for character in "a中" for size in range(1, 35)]
    found = assert_agreement([(b'{"text":"%b"}' % (run + end + run), None) for run in runs for end in ends])
    assert len(found.refused) == 4 * len(runs)


def test_usual_nested_records_take_the_fast_path():
    values = [
        b'{"a": {"id": 17, "b": "x", "c": ["y", 1.10, null]}, "other": [{"b": true}], "\\u9898": "z"}',
        '{"题": "z", "out": null, "a": {"c": "y", "id": "k", "b": null}, "meta": {"n": [1]}}\n'.encode(),
        b'{"a.b": "x"}',
        b'{"before": {"b": "x"}, "after": null, "source": {}, "op": "d"}',
        None,
        b'{"a": ' + b"[" * 70 + b"]" * 70 + b"}",
    ]
    found = assert_agreement([(value, b"key") for value in values], *PATHS[1])
    assert isinstance(found.texts, CodePoints) and list(found.texts) == ["x\ny\n1.10\nz", "y\nz", "x"]
    assert found.ids == ["17", "k", "key"] and found.records[0] is values[0]
