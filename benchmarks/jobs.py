"""The jobs of the stream benchmark: what is on the documents topic, and how a worker is set to read it."""

import io
import json
from typing import NamedTuple

import fastavro

from benchmarks import corpora
from tests.support.schema_registry import protobuf_class

PATHS = {"id_field": "ticket.id", "text_fields": "ticket.title,ticket.body"}
HEADERS = [("tenant", b"desk-1")]
TITLE_CHARS = 8


class Job(NamedTuple):
    title: str
    settings: dict
    share: float  # of the plain job's backlog
    headers: list | None = None


JOBS = {
    "plain": Job("flat JSON", {}, 1),
    "nested": Job("nested JSON, enriched", PATHS | {"enrich": "subject"}, 0.6),
    "headers": Job("nested JSON with a header, enriched", PATHS | {"enrich": "subject"}, 0.6, HEADERS),
    "avro": Job("Avro", PATHS, 0.6),
    "protobuf": Job("Protobuf", PATHS, 0.6),
}
REGISTERED = ("avro", "protobuf")


def documents(corpus):
    """A function from a number to a message, going round the test set; the id is the number."""
    tails = [
        f'", "text": {json.dumps(text, ensure_ascii=False)}}}'.encode()
        for text in corpora.load(corpus, "test")[0]
    ]
    return lambda number: b'{"id": "%d%b' % (number, tails[number % len(tails)])


def _record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


SCHEMA = _record(
    "Event",
    ticket=_record("Ticket", id="long", title="string", body=["null", "string"]),
    customer=_record("Customer", id="long", tier="string"),
    tags={"type": "array", "items": "string"},
    amount="double",
    created_at={"type": "long", "logicalType": "timestamp-millis"},
)
PROTO = """
name: "event.proto" syntax: "proto3"
message_type { name: "Event"
  field { name: "ticket" number: 1 type: TYPE_MESSAGE type_name: "Ticket" }
  field { name: "customer" number: 2 type: TYPE_MESSAGE type_name: "Customer" }
  field { name: "tags" number: 3 type: TYPE_STRING label: LABEL_REPEATED }
  field { name: "amount" number: 4 type: TYPE_DOUBLE }
  field { name: "created_at" number: 5 type: TYPE_INT64 } }
message_type { name: "Ticket"
  field { name: "id" number: 1 type: TYPE_INT64 }
  field { name: "title" number: 2 type: TYPE_STRING }
  field { name: "body" number: 3 type: TYPE_STRING } }
message_type { name: "Customer"
  field { name: "id" number: 1 type: TYPE_INT64 }
  field { name: "tier" number: 2 type: TYPE_STRING } }
"""


def values(job, corpus, registry):
    """A function from a number to a message, going round the test set; the id is the number."""
    if job == "plain":
        return documents(corpus)
    texts = corpora.load(corpus, "test")[0]

    def event(number):
        text = texts[number % len(texts)]
        return {
            "ticket": {"id": number, "title": text[:TITLE_CHARS], "body": text[TITLE_CHARS:]},
            "customer": {"id": number % 9973, "tier": "gold"},
            "tags": ["web", "zh"],
            "amount": number % 100_000 / 100,
            "created_at": 1798864346000 + number,
        }

    if job == "protobuf":
        kind = protobuf_class("Event", PROTO)
        start = registry.protobuf(kind)(event(0))[:6]
        return lambda number: start + kind(**event(number)).SerializeToString()
    if job != "avro":
        return lambda number: json.dumps(event(number), ensure_ascii=False).encode()
    # The serializer registers the schema and gives the prefix. Its writer alone fills the topic sooner.
    prefix, parsed = registry.avro(SCHEMA)(event(0))[:5], fastavro.parse_schema(SCHEMA)

    def framed(number):
        fastavro.schemaless_writer(out := io.BytesIO(), parsed, event(number))
        return prefix + out.getvalue()

    return framed
