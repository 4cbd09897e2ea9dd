"""Avro, Protobuf and JSON Schema, as confluent-kafka's serializers write them against a stand-in registry."""

import base64
import io
import json
import struct
import sys
from decimal import Decimal

import fastavro
import pytest
from confluent_kafka import Message
from confluent_kafka.schema_registry import Schema, SchemaReference, header_schema_id_serializer
from hypothesis import given, settings
from hypothesis import strategies as st

from streamclf.errors import ExtractionError, SchemaRegistryUnavailable, SettingsError
from streamclf.topology.codec.batch_decoder import BatchDecoder
from streamclf.topology.codec.decoder import Decoder
from streamclf.topology.codec.records.avro import AvroReader
from streamclf.topology.settings import Settings
from tests.support.schema_registry import StandInRegistry, protobuf_class


def record(name, **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": key, "type": kind} for key, kind in fields.items()],
    }


TICKET = record("desk.Ticket", id="long", text=["null", "string"])
USER = """
name: "user.proto" package: "desk" syntax: "proto3"
message_type { name: "User" field { name: "full_name" number: 1 type: TYPE_STRING } }
"""
PROTO = """
name: "ticket.proto" package: "desk" syntax: "proto3"
dependency: ["user.proto", "google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto"]
enum_type { name: "State" value { name: "OPEN" number: 0 } value { name: "SHUT" number: 1 } }
message_type { name: "Other" }
message_type { name: "Outer" nested_type {
  name: "Ticket"
  field { name: "id" number: 1 type: TYPE_INT64 }
  field { name: "text" number: 2 type: TYPE_STRING }
  field { name: "user" number: 3 type: TYPE_MESSAGE type_name: ".desk.User" }
  field { name: "state" number: 4 type: TYPE_ENUM type_name: ".desk.State" }
  field { name: "scores" number: 5 type: TYPE_FLOAT label: LABEL_REPEATED }
  field { name: "at" number: 6 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }
  field { name: "count" number: 7 type: TYPE_MESSAGE type_name: ".google.protobuf.Int64Value" }
  field { name: "raw" number: 8 type: TYPE_BYTES }
  field { name: "by" number: 9 type: TYPE_MESSAGE label: LABEL_REPEATED type_name: "ByEntry" }
  field { name: "wrapped" number: 10 type: TYPE_MESSAGE type_name: ".google.protobuf.BytesValue" }
  field { name: "real" number: 11 type: TYPE_DOUBLE oneof_index: 0 } oneof_decl { name: "either" }
  field { name: "meta" number: 12 type: TYPE_MESSAGE type_name: "Ticket" }
  nested_type { name: "ByEntry" options { map_entry: true }
    field { name: "key" number: 1 type: TYPE_BOOL } field { name: "value" number: 2 type: TYPE_DOUBLE } }
} }
"""
REFUND = '退款 "a"\n'.encode()
BINARY = record("Binary")
BINARY["fields"] = [
    {"name": name, "type": ["null", kind], "default": None}
    for name, kind in {
        "body": "bytes",
        "fixed": {"type": "fixed", "name": "Fixed", "size": len(REFUND)},
        "lines": {"type": "array", "items": "bytes"},
        "named": {"type": "map", "values": "bytes"},
        "next": "Binary",
    }.items()
]
PROTO_TICKET = protobuf_class("desk.Outer.Ticket", USER, PROTO)


@pytest.fixture(scope="module")
def running():
    with StandInRegistry(login="desk:p@ss") as registry:
        yield registry


@pytest.fixture
def registry(running):
    running.away = False
    return running


def settings_for(registry, **changes):
    url = registry.url.replace("//", "//desk:p%40ss@")
    return Settings(**{"schema_registry_url": url, "enrich": "topic"} | changes)


def read(registry, *values, headers=None):
    """Each value's record or refusal. A batch and one message at a time must give the same."""
    given = settings_for(registry)
    messages = [
        Message(topic="in", partition=0, offset=n, value=v, headers=headers) for n, v in enumerate(values)
    ]
    found = BatchDecoder(given, decoder := Decoder(given)).read(messages)
    assert [decoder.read(messages[row]).record for row in found.rows] == found.records
    for message, error in found.refused:
        with pytest.raises(ExtractionError) as alone:
            decoder.read(message)
        assert str(alone.value) == str(error)
    outcomes = dict(zip(found.rows, found.records, strict=True))
    outcomes |= {message.offset(): error for message, error in found.refused}
    return [outcomes.get(row) for row in range(len(values))]


def test_one_batch_may_hold_every_kind_of_message(registry):
    ticket = {"id": 2**62 + 1, "text": '退款 "a"\n'}
    writers = registry.avro(TICKET), registry.json_schema({"title": "T"}), registry.protobuf(PROTO_TICKET)
    *records, tombstone, text = read(
        registry, *(write(ticket) for write in writers), json.dumps(ticket).encode(), None, b"plain"
    )
    assert all(json.loads(each).items() >= ticket.items() for each in records) and len(records) == 4
    assert (tombstone, text) == (None, b"")


def test_avro_numbers_are_written_as_they_were_stored(registry):
    money = {"type": "bytes", "logicalType": "decimal", "precision": 40, "scale": 2}
    time = {"type": "long", "logicalType": "timestamp-millis"}
    schema = record("Numbers", text="string", a="float", b="double", c=money, d=time, e="double", f="bytes")
    amount = Decimal("-123456789012345678901234567890.10")
    value = {"text": "x", "a": 0.1, "b": 0.1, "c": amount, "d": 2**60, "e": float("-inf"), "f": b"\xff"}
    assert read(registry, registry.avro(schema)(value)) == [
        b'{"text":"x","a":0.1,"b":0.1,"c":%b,"d":%d,"e":"-Infinity","f":"/w=="}'
        % (str(amount).encode(), 2**60)
    ]


def test_protobuf_keeps_its_names_its_defaults_and_its_numbers(registry):
    ticket = {"id": 2**62 + 1, "text": "x", "user": {"full_name": "李"}, "scores": [0.1, "NaN"]}
    ticket |= {"at": "2026-01-02T03:04:05Z", "count": 0, "raw": "/w==", "by": {"true": 0.1}}
    write = registry.protobuf(PROTO_TICKET)
    full, bare = map(json.loads, read(registry, write(ticket), write({"text": "x"})))
    assert full == ticket | {"state": "OPEN"}
    assert bare == {"id": 0, "text": "x", "state": "OPEN", "scores": [], "raw": "", "by": {}}


@pytest.mark.parametrize("enrich", [None, "topic"])
@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("body", {"body": REFUND}),
        ("fixed", {"fixed": REFUND}),
        ("lines", {"lines": [REFUND]}),
        ("lines.0", {"lines": [REFUND]}),
        ("named.a.b", {"named": {"a.b": REFUND}}),
        ("next.body", {"body": b"\xff", "next": {"body": REFUND}}),
        ("raw", {"raw": base64.b64encode(REFUND).decode()}),
        ("wrapped", {"wrapped": base64.b64encode(REFUND).decode()}),
    ],
)
def test_bytes_in_a_text_field_are_read_as_utf8(registry, enrich, path, value):
    write = registry.protobuf(PROTO_TICKET) if path in ("raw", "wrapped") else registry.avro(BINARY)
    given = settings_for(registry, text_fields=path, enrich=enrich)
    good = write(value)
    messages = [
        Message(topic="in", partition=0, offset=0, value=v) for v in (good, good.replace(b"\xe9", b"\xff"))
    ]
    found = BatchDecoder(given, decoder := Decoder(given)).read(messages)
    assert list(found.texts) == [decoder.read(messages[0]).text] == [REFUND.decode()]
    assert ["not UTF-8" in str(error) for _, error in found.refused] == [True]


@pytest.mark.parametrize("kind", ["avro", "protobuf"])
def test_without_enrich_all_that_is_read_is_still_spelled(registry, kind):
    meta = record("Meta", scores={"type": "array", "items": "float"})
    write = registry.avro(record("Scored", real="double", raw="bytes", meta=meta, other="float"))
    value = {"real": 17.0, "raw": b"x", "meta": {"scores": [0.1, 2]}, "other": 1}
    if kind == "protobuf":
        write, value = registry.protobuf(PROTO_TICKET), value | {"raw": "eA==", "by": {"true": 1}}
        del value["other"]
    found = Decoder(settings_for(registry, enrich=None, id_field="real", text_fields="raw")).read(
        Message(value=write(value))
    )
    assert (found.id, found.text, json.loads(found.meta)["scores"]) == ("17", "x", [0.1, 2])


def test_an_avro_schema_may_refer_to_others(registry):
    def register(subject, schema, *names):
        references = [SchemaReference(name, name, 1) for name in names]
        registry.client.register_schema(subject, made := Schema(json.dumps(schema), "AVRO", references))
        return made

    register("geo.Kind", {"type": "enum", "name": "Kind", "namespace": "geo", "symbols": ["HOME", "WORK"]})
    register("geo.Place", record("geo.Place", kind="Kind"), "geo.Kind")
    write = registry.avro(register("visit", record("desk.Visit", text="string", at="geo.Place"), "geo.Place"))
    assert read(registry, write({"text": "x", "at": {"kind": "WORK"}})) == [
        b'{"text":"x","at":{"kind":"WORK"}}'
    ]


@pytest.mark.parametrize("kind", ["avro", "protobuf", "json_schema"])
def test_a_header_may_name_the_schema(registry, kind):
    schema = {"avro": TICKET, "protobuf": PROTO_TICKET, "json_schema": {"title": "T"}}[kind]
    write = getattr(registry, kind)(schema, **{"schema.id.serializer": header_schema_id_serializer})
    value = write({"id": 0, "text": "x"}, headers := [])
    assert json.loads(*read(registry, value, headers=headers))["text"] == "x"


def test_a_null_in_place_of_a_record_is_passed_over(registry):
    ticket = registry.avro(["null", TICKET])({"id": 1, "text": "退款"})
    null, record = read(registry, ticket[:5] + b"\0", ticket)
    assert null is None and json.loads(record)["id"] == 1


def test_an_unknown_schema_or_a_damaged_payload_is_refused_alone(registry):
    ticket = {"id": 1, "text": "退款"}
    avro, proto = registry.avro(TICKET)(ticket), registry.protobuf(PROTO_TICKET)(ticket)
    cases = {
        b"\0\0\0\1\0" + avro[5:]: ("invalid_message", "does not have schema 256"),
        avro[:-1]: ("corrupt", "Avro"),
        avro + b"\0": ("corrupt", "Avro"),
        avro[:5]: ("corrupt", "Avro"),
        avro[:-1] + b"\xff": ("invalid_message", "UTF-8"),
        proto[:-1]: ("corrupt", "Protobuf"),
        proto[:5] + b"\2\x7e": ("corrupt", "Protobuf"),
        proto[:5]: ("corrupt", "Protobuf"),
        registry.json_schema({"title": "T"})(ticket)[:-1]: ("invalid_message", "cut off"),
        registry.avro(TICKET)({"id": 1, "text": None}): ("invalid_message", "its fields are"),
    }
    *errors, good = read(registry, *cases, avro)
    for error, (reason, words) in zip(errors, cases.values(), strict=True):
        assert error.reason == reason and words in str(error)
    assert json.loads(good) == ticket


def test_a_registry_that_cannot_answer_refuses_no_message(registry):
    message = Message(value=registry.avro(TICKET)({"id": 1, "text": "x"}))
    wrong = {
        "refuses the login": registry.url.replace("//", "//desk:hunter2@"),
        "HTTP 404": registry.url.replace("//", "//desk:p%40ss@") + "/wrong",
    }
    for words, url in wrong.items():
        with pytest.raises(SchemaRegistryUnavailable, match=words) as raised:
            Decoder(Settings(schema_registry_url=url)).read(message)
        assert registry.url in str(raised.value)

    decoder, registry.away = Decoder(settings_for(registry)), True
    with pytest.raises(SchemaRegistryUnavailable, match="cannot be reached"):
        decoder.read(message)
    decoder.schemas.retry()
    assert "cannot be reached" in decoder.schemas.problem
    registry.away = False
    decoder.schemas.retry()
    registry.away = True
    assert decoder.schemas.problem is None and decoder.read(message).text == "x"


def test_a_missing_extra_or_a_wrong_property_is_named(registry, monkeypatch):
    with pytest.raises(SettingsError, match=r"schema_registry is wrong.*usr"):
        assert Decoder(settings_for(registry, schema_registry={"usr": "a"})).schemas
    monkeypatch.delitem(sys.modules, "streamclf.topology.codec.schemas")
    monkeypatch.setitem(sys.modules, "confluent_kafka.schema_registry", None)
    with pytest.raises(SettingsError, match=r"pip install 'streamclf\[registry\]'"):
        assert Decoder(settings_for(registry)).schemas


EVERYTHING = record(
    "a.Node",
    text=["null", "string"],
    flag="boolean",
    small="int",
    large={"type": "long"},
    real="double",
    data="bytes",
    pair={"type": "fixed", "name": "Pair", "namespace": "b", "size": 2},
    state={"type": "enum", "name": "State", "symbols": ["OPEN", "SHUT"]},
    empty=record("Empty"),
    named={"type": "map", "values": {"type": "array", "items": ["null", "b.Pair", "long"]}},
    children={"type": "array", "items": "Node"},
)
PARSED = fastavro.parse_schema(EVERYTHING)
SHORT = st.text(st.characters(codec="utf-8") | st.sampled_from('"\\\0\1\n[{'), max_size=5)
TEXT = SHORT | st.builds(lambda size, text: "a" * size + text + "中" * size, st.integers(0, 70), SHORT)
LONG, PAIR = st.integers(-(2**63), 2**63 - 1), st.binary(min_size=2, max_size=2)
LEAF = st.fixed_dictionaries(
    {
        "text": st.none() | TEXT,
        "flag": st.booleans(),
        "small": st.integers(-(2**31), 2**31 - 1),
        "large": LONG,
        "real": st.floats(),
        "data": st.binary(max_size=4),
        "pair": PAIR,
        "state": st.sampled_from(["OPEN", "SHUT"]),
        "empty": st.just({}),
        "named": st.dictionaries(TEXT, st.lists(st.none() | PAIR | LONG, max_size=2), max_size=2),
        "children": st.just([]),
    }
)
NODE = st.builds(lambda node, children: node | {"children": children}, LEAF, st.lists(LEAF, max_size=2))


def plainly(value):
    """What fastavro read, as the JSON must have it."""
    if isinstance(value, dict):
        return {name: plainly(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(plainly, value))
    if isinstance(value, float):
        return value if json.dumps(value)[-1].isdigit() else json.dumps(value)
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


@given(st.lists(NODE, min_size=1, max_size=3), st.randoms(use_true_random=True))
@settings(max_examples=60)
def test_the_compiled_avro_reader_agrees_with_fastavro(nodes, random):
    whole = []
    for node in nodes:
        fastavro.schemaless_writer(out := io.BytesIO(), PARSED, node)
        whole.append(out.getvalue())
    cuts = [(data, random.randrange(len(data))) for data in whole * 30]
    damaged = [data[:at] + random.randbytes(random.randrange(3)) + data[at + 1 :] for data, at in cuts]
    records = AvroReader(json.dumps(EVERYTHING), (), 2**20).as_json(damaged + whole)
    assert [json.loads(each) for each in records[len(damaged) :]] == list(map(plainly, nodes))
    for data, found in zip(damaged, records, strict=False):
        if isinstance(found, bytes):
            expected = fastavro.schemaless_reader(io.BytesIO(data), PARSED, handle_unicode_errors="replace")
            assert json.loads(found.decode(errors="replace")) == plainly(expected)


def test_avro_blocks_may_state_their_size_and_cannot_grow_without_bound():
    numbers = AvroReader(json.dumps({"type": "array", "items": "float"}), (), 2**20)
    assert list(numbers.as_json([b"\3\x10" + struct.pack("<3f", 1, 2, 3)[:8] + b"\2\0\0\0\0\0"])) == [
        b"[1.0,2.0,0.0]"
    ]
    nulls = AvroReader(json.dumps({"type": "array", "items": "null"}), (), 2**20)
    endless, many = nulls.as_json([b"\xfe" + b"\xff" * 7 + b"\1\0", b"\xd0\x0f\0"])
    assert endless.reason == "too_large" and json.loads(many) == [None] * 1000
    [deep] = AvroReader(json.dumps(record("Loop", again="Loop")), (), 2**20).as_json([b""])
    assert deep.reason == "too_large"
