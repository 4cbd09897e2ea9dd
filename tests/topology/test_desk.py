"""A support desk's pipeline from end to end, on model-written tickets and with nothing but streamclf."""

import json
import random
import threading
from contextlib import contextmanager
from itertools import count, pairwise

import streamclf
from tests.support.schema_registry import StandInRegistry, protobuf_class
from tests.support.topology import Topology

SUBJECTS = {
    "billing": "invoice refund charged payment card receipt",
    "delivery": "parcel courier tracking shipped arrived address",
    "account": "password login username locked profile reset",
}
MOODS = {"angry": "furious awful disgrace useless", "calm": "thanks kindly please grateful"}
LAWYER = "my lawyer has the invoice and the receipt for that payment"

ROW = [
    {"name": "id", "type": "long"},
    {"name": "title", "type": "string"},
    {"name": "body", "type": "string"},
]
AVRO = {
    "type": "record",
    "name": "Envelope",
    "fields": [
        {"name": "before", "type": ["null", {"type": "record", "name": "Ticket", "fields": ROW}]},
        {"name": "after", "type": ["null", "Ticket"]},
        {"name": "source", "type": {"type": "map", "values": "string"}},
        {"name": "op", "type": "string"},
        {"name": "ts_ms", "type": "long"},
    ],
}
PROTOBUF = """name: "desk.proto" package: "desk" syntax: "proto3"
message_type { name: "Envelope"
  field { name: "before" number: 1 type: TYPE_MESSAGE type_name: ".desk.Ticket" label: LABEL_OPTIONAL }
  field { name: "after" number: 2 type: TYPE_MESSAGE type_name: ".desk.Ticket" label: LABEL_OPTIONAL }
  field { name: "op" number: 3 type: TYPE_STRING label: LABEL_OPTIONAL }
  field { name: "ts_ms" number: 4 type: TYPE_INT64 label: LABEL_OPTIONAL }
  field { name: "source" number: 5 type: TYPE_MESSAGE type_name: ".desk.Source" label: LABEL_OPTIONAL } }
message_type { name: "Source" field { name: "table" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL } }
message_type { name: "Ticket"
  field { name: "id" number: 1 type: TYPE_INT64 label: LABEL_OPTIONAL }
  field { name: "title" number: 2 type: TYPE_STRING label: LABEL_OPTIONAL }
  field { name: "body" number: 3 type: TYPE_STRING label: LABEL_OPTIONAL } }"""


def tickets(seed):
    """(body, subject, mood), without end."""
    chance = random.Random(seed)
    while True:
        subject, mood = chance.choice(list(SUBJECTS)), chance.choice(list(MOODS))
        words = chance.sample(SUBJECTS[subject].split(), 4) + chance.sample(MOODS[mood].split(), 2)
        yield " ".join(chance.sample(words, len(words))), subject, mood


def examples(column):
    return [(f"help\n{row[0]}", row[column]) for _, row in zip(range(150), tickets(0), strict=False)]


class Desk:
    """Writes change events to its own topic, as Debezium would. `writers` take turns."""

    def __init__(self, topology, *writers):
        self.topology, self.topic = topology, topology.client.settings.documents_topic
        self.events, self.subjects = {}, {}
        self._writers, self._numbers, self._tickets = writers, count(1), tickets(1)
        topology.topics.create(self.topic, 2)
        self._producer = topology.topics.producer()

    def open(self, body=None, subject=None):
        number = next(self._numbers)
        body, subject = (body, subject) if body else next(self._tickets)[:2]
        row = {"id": number, "title": "help", "body": body}
        self.subjects[number] = subject
        self.events[number] = self._write(number, before=None, after=row, op="c")
        return number

    def delete(self, number):
        self._write(number, before=self.events[number]["after"], after=None, op="d")
        self._producer.produce(self.topic, None, key(number))

    def flush(self):
        assert self._producer.flush(30) == 0

    @contextmanager
    def busy(self):
        """A few hundred tickets a second come in meanwhile, and every third is a lawyer's."""
        stop = threading.Event()

        def traffic():
            while not stop.wait(0.01):
                self.open(), self.open(), self.open(LAWYER, "billing")

        (thread := threading.Thread(target=traffic)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            self.flush()

    def answers(self, topic="results", at_least=0):
        """Each ticket's results, in order. Each must be its event, whole, with its key and headers."""
        found = {}
        for message in self.topology.read(topic, at_least):
            record = json.loads(message.value())
            result = record.pop("triage")
            number = int(result["id"])
            assert {"before": None} | record == self.events[number]
            assert message.key() == key(number) and ("tenant", b"north") in message.headers()
            found.setdefault(number, []).append(result)
        return found

    def _write(self, number, **event):
        event |= {"source": {"table": "tickets"}, "ts_ms": 1798864346000 + number}
        value = self._writers[number % len(self._writers)](event)
        self._producer.produce(self.topic, value, key(number), headers={"tenant": "north"})
        return event


def key(number):
    return b'{"id":%d}' % number


def fields(name):
    paths = {"id_field": "after.id", "text_fields": "after.title,after.body"}
    return paths | {"documents_topic": f"{name}.public.tickets"}


def run_a_desk(desk):
    topology, client = desk.topology, desk.topology.client
    topology.start("trainer"), topology.start("worker")
    client.teach(examples(1))
    topology.serving()
    early, misfiled = desk.open(LAWYER, "billing"), [desk.open(), desk.open()]
    desk.delete(desk.open()), desk.delete(desk.open())
    desk.flush()
    topology.read("results", 5)

    (topology.folder / "rules.csv").write_text("label,contains\nlegal,lawyer|solicitor\n")
    with desk.busy():
        topology.read("results", 50)
        topology.run("rules", "set", "rules.csv")
        topology.until(lambda: topology.topics.count(f"{topology.prefix}.label.legal") >= 20, "the rule")
    first = desk.answers(at_least=len(desk.events))
    assert first.keys() == desk.events.keys() and {len(results) for results in first.values()} == {1}
    lawyers = {number for number, event in desk.events.items() if event["after"]["body"] == LAWYER}
    ruled = {number for number in first if first[number][0]["by"] == "rule"}
    assert early in lawyers - ruled and ruled <= lawyers
    assert all(first[n][0]["label"] == ("legal" if n in ruled else desk.subjects[n]) for n in first)
    for partition in "01":
        # Once the rule has taken one of a partition's tickets, it takes every later one.
        taken = [n in ruled for n in sorted(lawyers) if first[n][0]["source"].split("/")[1] == partition]
        assert taken == sorted(taken)
    sure = {n for n, [result] in first.items() if result["label"] == "delivery" and not result["review"]}
    assert sure and desk.answers("label.delivery", len(sure)).keys() == sure

    for number in misfiled:
        topology.run("feedback", "send", "fraud", "--id", number)
    results = desk.answers(at_least=len(first) + 2)
    corrected = {number: results[number][1:] for number in misfiled}
    assert [(result["label"], result["by"]) for [result] in corrected.values()] == [("fraud", "human")] * 2
    assert desk.answers("label.fraud", 2) == corrected

    done = json.loads(topology.run("reclassify", "--since", "1h", "--changed-only", "--json").stdout)
    assert (done["documents"], done["unreadable"]) == (len(first), 0)
    results = desk.answers(at_least=len(first) + 2 + done["sent"])
    latest = {number: each[-1] for number, each in results.items()}
    assert all(a["revision"] < b["revision"] for each in results.values() for a, b in pairwise(each))
    assert {number: results[number][1:] for number in misfiled} == corrected
    assert all(len(results[number]) == 1 for number in ruled)
    assert (
        {n for n in latest if latest[n]["label"] == "legal"} == lawyers == desk.answers("label.legal").keys()
    )
    assert topology.dead_letters() == []


def test_a_desk_on_change_events_in_json(apache_kafka, tmp_path):
    settings = fields("json") | {"enrich": "triage", "label_topics": True}
    with Topology(apache_kafka, tmp_path, **settings) as topology:
        run_a_desk(Desk(topology, json.dumps))


def test_a_desk_on_change_events_in_avro_and_protobuf(apache_kafka, tmp_path):
    settings = fields("registry") | {"enrich": "triage", "label_topics": True}
    with (
        StandInRegistry() as registry,
        Topology(apache_kafka, tmp_path, **settings, schema_registry_url=registry.url) as topology,
    ):
        avro, protobuf = registry.avro(AVRO), registry.protobuf(protobuf_class("desk.Envelope", PROTOBUF))
        run_a_desk(Desk(topology, avro, protobuf))


def test_two_classifications_end_up_in_one_record(apache_kafka, tmp_path):
    (tmp_path / "second").mkdir()
    with Topology(apache_kafka, tmp_path, **fields("both"), enrich="subject") as first:
        chained = fields("both") | {"documents_topic": f"{first.prefix}.results", "enrich": "sentiment"}
        with Topology(apache_kafka, tmp_path / "second", **chained) as second:
            desk = Desk(first, json.dumps)
            first.client.topology.connect()
            for column, topology in enumerate([first, second], 1):
                topology.client.models.publish(streamclf.train(*zip(*examples(column), strict=True)))
                topology.start("worker"), topology.start("trainer", pool_size=0)
            rows = {desk.open(row[0], row[1]): row for _, row in zip(range(30), tickets(2), strict=False)}
            desk.flush()

            def labels(record):
                return record["subject"]["label"], record["sentiment"]["label"]

            assert {r["after"]["id"]: labels(r) for r in second.results(30)} == {
                number: row[1:] for number, row in rows.items()
            }
            # Each takes its own corrections, and a corrected subject passes through the second.
            second.client.feedback("amused", id="1")
            second.results(31)
            first.client.feedback("fraud", id="2")
            latest = {record["after"]["id"]: labels(record) for record in second.results(32)}
            assert (latest[1], latest[2]) == ((rows[1][1], "amused"), ("fraud", rows[2][2]))
            assert len(first.results()) == 31
