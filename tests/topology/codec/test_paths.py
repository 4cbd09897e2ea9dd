"""What nested messages mean: dotted paths, lists, numbers and Debezium's events."""

import json
import logging

import pytest
from confluent_kafka import Message

from streamclf.topology.codec.batch_decoder import BatchDecoder
from streamclf.topology.codec.decoder import Decoder
from streamclf.topology.settings import Settings
from streamclf.topology.worker.paths import PathCheck
from tests.support.needs import shared

TITLE, BODY = "订单还没有发货", "已经等了一个星期"
ROW = {"id": 17, "title": TITLE, "body": BODY}
BOTH = f"{TITLE}\n{BODY}"
SOURCE = {"connector": "mysql", "db": "desk", "table": "tickets"}
AFTER = {"id_field": "after.id", "text_fields": "after.title,after.body"}
PAYLOAD = {"id_field": "payload.after.id", "text_fields": "payload.after.title,payload.after.body"}


def event(op, before, after):
    return {"before": before, "after": after, "source": SOURCE, "op": op, "ts_ms": 1798864346000}


def with_schema(payload):
    return {"schema": {"type": "struct", "name": "desk.tickets.Envelope"}, "payload": payload}


def messages(value, count=1):
    data = value if isinstance(value, bytes) else json.dumps(value, ensure_ascii=False).encode()
    return [Message(topic="in", partition=0, offset=0, key=b"key", value=data)] * count


def read(value, **given):
    settings = Settings(**given)
    return BatchDecoder(settings, Decoder(settings)).read(messages(value))


@pytest.mark.parametrize(
    ("given", "value", "name", "text"),
    [
        (
            {"id_field": "ticket.id", "text_fields": "ticket.title,ticket.body"},
            {"ticket": ROW, "n": 2},
            "17",
            BOTH,
        ),
        (
            {"id_field": "id.$oid", "text_fields": "title,tags"},
            ROW | {"id": {"$oid": "65a1"}, "tags": ["甲", "乙"]},
            "65a1",
            f"{TITLE}\n甲\n乙",
        ),
        ({"text_fields": "doc.text"}, {"id": "d1", "doc.text": TITLE}, "d1", TITLE),
        ({"text_fields": "doc.text"}, {"doc": {"text": BODY}, "doc.text": TITLE}, "key", TITLE),
        ({"text_fields": "a.b.c"}, {"a": {"b.c": TITLE}}, "key", TITLE),
        ({"text_fields": "body,title"}, ROW, "17", f"{BODY}\n{TITLE}"),
        ({"text_fields": "code,price"}, b'{"code": 404, "price": [1.10, 1e3]}', "key", "404\n1.10\n1e3"),
        ({"text_fields": "notes.body"}, {"notes": [{"body": TITLE}, {}, ROW]}, "key", BOTH),
        ({"text_fields": "notes.1.body"}, {"notes": [{"body": TITLE}, ROW]}, "key", BODY),
        (PAYLOAD, with_schema(event("c", None, ROW)), "17", BOTH),
        (AFTER, event("c", None, ROW | {"id": 17.0}), "17", BOTH),
        ({}, None, "key", "null"),
        (AFTER, event("u", ROW | {"body": ""}, ROW), "17", BOTH),
        ({"text_fields": "before.title"}, event("d", ROW, None), "key", TITLE),
    ],
)
def test_what_a_nested_message_means(given, value, name, text):
    found = read(value, **given)
    assert (found.ids, list(found.texts)) == ([name], [text])
    assert Decoder(Settings(**given)).read(*messages(value))[:2] == (name, text)


@pytest.mark.parametrize(
    ("given", "value"),
    [
        (AFTER, event("d", ROW, None)),
        (AFTER, {"source": SOURCE, "op": "t"}),
        (PAYLOAD, with_schema(event("d", ROW, None))),
        (PAYLOAD, {"schema": None, "payload": None}),
        ({"text_fields": "title"}, {"id": 17, "title": None, "__deleted": "true"}),
        ({"text_fields": "payload.title"}, with_schema({"id": 17, "title": "", "__deleted": "true"})),
        (AFTER, None),
        ({"enrich": "topic"}, None),
    ],
)
def test_a_deleted_row_is_passed_over(given, value):
    found = read(value, **given)
    assert not (found.rows or found.refused or found.files)


@pytest.mark.parametrize(
    ("given", "value", "words"),
    [
        ({}, json.dumps({"id": "d2", "text": TITLE}), "encode the object only once"),
        (
            {"text_fields": "ticket.titel"},
            {"ticket": ROW},
            "its fields are ticket.title, ticket.id, ticket.body",
        ),
        ({"text_fields": "ticket"}, {"ticket": ROW}, "ticket.title"),
        (AFTER, with_schema(event("c", None, ROW)), "its fields are payload.after."),
        (AFTER, event("c", None, {"id": 17, "title": None}), 'has only null at "after.title";'),
        (AFTER, event("c", None, ROW | {"id": 17.5}), '"after.id" is not a string or a whole number'),
        (AFTER, event("c", None, ROW | {"id": {"value": "EQ=="}}), "its fields are after.id.value"),
        ({"text_fields": "title"}, {"title": None, "__deleted": "false"}, "only null"),
        (AFTER, {f"field_{number}": 1 for number in range(5000)}, "and more"),
    ],
)
def test_a_wrong_path_names_the_fields_that_the_message_has(given, value, words):
    [(_, error)] = read(value, **given).refused
    assert error.reason == "invalid_message" and words in str(error)
    assert len(str(error)) < 1000 and TITLE not in str(error)


def test_a_path_that_refuses_nothing_is_still_pointed_out_once(caplog):
    settings = Settings(id_field="ticket.id", text_fields="ticket.title,ticket.bdy")
    with caplog.at_level(logging.WARNING):
        PathCheck(settings, Decoder(settings)).look_at(messages(b"plain") + messages({"ticket": ROW}, 300))
    [warning] = caplog.messages
    assert '"ticket.bdy"' in warning and "its fields are ticket.body" in warning


@pytest.mark.parametrize(
    "own", ["Re: 退款", "", 0, False, [], {}, {"label": "a", "by": "me", "source": "web"}]
)
def test_enrich_refuses_a_record_whose_own_field_it_would_replace(own):
    given = Settings(enrich="subject")
    records = [*messages({"text": BODY, "subject": own}), *messages({"text": BODY, "subject": None})]
    found = BatchDecoder(given, Decoder(given)).read(records)
    [(message, error)] = found.refused
    assert message is records[0] and 'a field "subject" of its own' in str(error)
    assert list(map(json.loads, found.records)) == [{"text": BODY}]


@pytest.mark.parametrize("body", ["__debezium_unavailable_value", ["__debezium_unavailable_value"]])
def test_debeziums_placeholder_is_no_text(body):
    found = read({"after": {"title": TITLE, "body": body}}, text_fields="after.title,after.body")
    [(_, error)] = found.refused
    assert not found.ids and '"after.body"' in str(error) and "REPLICA IDENTITY FULL" in str(error)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_json_in_a_wide_encoding_is_read_as_json(encoding):
    found = read(json.dumps({"id": 7, "text": BODY}, ensure_ascii=False).encode(encoding))
    assert (found.ids, list(found.texts)) == (["7"], [BODY])


def test_the_shared_messages():
    cases = [json.loads(line) for line in shared("inputs/messages.jsonl").read_text().splitlines()]
    assert cases
    for case in cases:
        found = read(case["value"], **case["settings"])
        documents = list(zip(found.ids, found.texts, strict=True))
        assert documents == ([(case["id"], case["text"])] if "id" in case else []), case["name"]
        assert [error.reason for _, error in found.refused] == [case.get("refuse")] * ("refuse" in case)
        assert not found.files
