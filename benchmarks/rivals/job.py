"""The job that every rival does, apart from its Kafka I/O: parse, classify, top three scores, JSON result."""

import base64
import gc
import io
import json
import sys
from functools import cache, partial
from urllib.request import urlopen

import msgspec
from fastavro import parse_schema, schemaless_reader
from google.protobuf import descriptor_pool, message_factory

BATCH = 1000
COMMIT_SECONDS = 0.5
REVIEW_UNDER = 0.5


class Job(msgspec.Struct):
    """What benchmarks/contenders.py hands a rival, as JSON in its only argument."""

    brokers: str
    group: str
    documents: str
    results: str
    corpus: str
    model: str
    kind: str  # plain, nested, avro or protobuf
    registry: str | None
    consumer: dict  # librdkafka tuning, the same as streamclf's
    producer: dict


class Document(msgspec.Struct, gc=False):
    id: str
    text: str
    meta: dict | None = None


class Ticket(msgspec.Struct, gc=False):
    id: int
    title: str
    body: str


class Event(msgspec.Struct, gc=False):
    ticket: Ticket


class Result(msgspec.Struct, gc=False):
    id: str
    label: str
    confidence: float
    review: bool
    scores: dict
    by: str
    model: str
    source: str
    meta: dict | None


parse = msgspec.json.Decoder(Document).decode
parse_event = msgspec.json.Decoder(Event).decode
encode = msgspec.json.Encoder().encode


def given():
    # A batch's objects die young by their reference counts; collecting among them only costs time.
    gc.set_threshold(100_000)
    return msgspec.json.decode(sys.argv[1], type=Job)


def answers(top_three, values, sources):
    """A (key, value) for each message. `top_three` gives each text's best labels and their probabilities."""
    documents = [parse(value) for value in values]
    labels, probabilities = top_three([document.text for document in documents])
    return [
        (
            d.id.encode(),
            encode(Result(d.id, a, p, p < REVIEW_UNDER, {a: p, b: q, c: r}, "model", "1", source, d.meta)),
        )
        for d, (a, b, c), (p, q, r), source in zip(documents, labels, probabilities, sources, strict=True)
    ]


def enriched(top_three, values, sources):
    """Each record with its result spliced in, which is quicker than parsing all of it and writing it anew."""
    tickets = [parse_event(value).ticket for value in values]
    labels, probabilities = top_three([f"{ticket.title} {ticket.body}" for ticket in tickets])
    return [
        b'%b,"subject":%b}'
        % (
            value[:-1],
            encode(Result(str(t.id), a, p, p < REVIEW_UNDER, {a: p, b: q, c: r}, "model", "1", source, None)),
        )
        for value, t, (a, b, c), (p, q, r), source in zip(
            values, tickets, labels, probabilities, sources, strict=True
        )
    ]


def avro_answers(schema_of, top_three, values, sources):
    """With fastavro alone, which is what confluent-kafka's slower AvroDeserializer calls in the end."""
    tickets = [schemaless_reader(io.BytesIO(value[5:]), schema_of(value[:5]))["ticket"] for value in values]
    texts = [f"{ticket['title']} {ticket['body']}" for ticket in tickets]
    return _keyed(top_three, [str(ticket["id"]) for ticket in tickets], texts, sources)


def protobuf_answers(parser_of, top_three, values, sources):
    """With the message's class alone, as a program that was generated for this one schema would."""
    parse_message = parser_of(values[0][:5])
    tickets = [parse_message(value[6:]).ticket for value in values]
    texts = [f"{ticket.title} {ticket.body}" for ticket in tickets]
    return _keyed(top_three, [str(ticket.id) for ticket in tickets], texts, sources)


def _keyed(top_three, ids, texts, sources):
    labels, probabilities = top_three(texts)
    return [
        (
            name.encode(),
            encode(Result(name, a, p, p < REVIEW_UNDER, {a: p, b: q, c: r}, "model", "1", source, None)),
        )
        for name, (a, b, c), (p, q, r), source in zip(ids, labels, probabilities, sources, strict=True)
    ]


def answerer(job, top_three):
    """From values and sources to (key, value) pairs; for the nested job, to values that keep their keys."""

    def fetch(prefix):
        with urlopen(f"{job.registry}/schemas/ids/{int.from_bytes(prefix)}?format=serialized") as answer:
            return json.load(answer)["schema"]

    @cache
    def schema_of(prefix):
        return parse_schema(json.loads(fetch(prefix)))

    @cache
    def parser_of(prefix):
        file = descriptor_pool.Default().AddSerializedFile(base64.b64decode(fetch(prefix)))
        return message_factory.GetMessageClass(file.message_types_by_name["Event"]).FromString

    kinds = {"plain": answers, "nested": enriched, "avro": partial(avro_answers, schema_of)}
    kinds["protobuf"] = partial(protobuf_answers, parser_of)
    return partial(kinds[job.kind], top_three)
