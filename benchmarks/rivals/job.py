"""The job that every rival does, apart from its Kafka I/O: parse, classify, top three scores, JSON result."""

import gc
import sys

import msgspec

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
    consumer: dict  # librdkafka tuning, the same as streamclf's
    producer: dict


class Document(msgspec.Struct, gc=False):
    id: str
    text: str
    meta: dict | None = None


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
