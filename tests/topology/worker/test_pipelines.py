"""A topology inside a team's pipeline: a schema registry that goes away, enriched records, and rules."""

import json

import pytest

from streamclf import Rule
from streamclf.topology.topics import label_topic
from tests.support import samples
from tests.support.news import news
from tests.support.schema_registry import StandInRegistry
from tests.support.topology import Topology
from tests.support.training import taught

SPORT, LAWYER = "足球联赛冠军球队教练", "足球联赛收到律师函"
SETTINGS = {"id_field": "ticket.id", "text_fields": "ticket.body", "enrich": "subject", "label_topics": True}


def schema(name):
    fields = [{"name": "id", "type": "string"}, {"name": "body", "type": "string"}]
    ticket = {"type": "record", "name": "Ticket", "fields": fields}
    return {"type": "record", "name": name, "fields": [{"name": "ticket", "type": ticket}]}


def ticket(name, body):
    return {"ticket": {"id": name, "body": body}}


@pytest.fixture(scope="module")
def registry():
    with StandInRegistry(login="desk:hunter2") as running:
        yield running


@pytest.fixture(scope="module")
def desk(broker, tmp_path_factory, registry):
    url = registry.url.replace("//", "//desk:hunter2@")
    folder = tmp_path_factory.mktemp("desk")
    with Topology(
        broker, folder, schema_registry_url=url, sample_rate=1, pool_size=0, **SETTINGS
    ) as topology:
        topology.worker, topology.trainer = topology.start("worker"), topology.start("trainer")
        topology.client.teach(news(30))
        topology.client.rules.set([Rule("Legal", ("律师函",))])
        topology.serving()
        yield topology


def answers(desk, name, count):
    def found():
        results = [result for result in desk.client.results(last=1000, timeout=0) if result.id == name]
        return len(results) >= count and sorted(results, key=lambda result: result.revision)

    return desk.until(found, f"{count} results for {name}")


def test_records_come_out_whole_and_files_and_texts_as_ordinary_results(desk):
    record = '{"ticket": {"id": "j", "body": "%s"}, "price": 1.10}' % SPORT  # noqa: UP031
    desk.produce("documents", record.encode(), key=b"\xffkey", headers=[("tenant", b"a")])
    desk.produce("documents", SPORT.encode(), key="text", headers=[("tenant", b"a")])
    desk.produce("documents", samples.docx(SPORT), key="file")
    assert {answers(desk, name, 1)[0].label for name in ("j", "text", "file")} == {"体育"}
    desk.committed()
    for topic in (f"{desk.prefix}.results", label_topic(desk.prefix, "体育")):
        found = {message.key(): message for message in desk.topics.read(topic)}
        assert found[b"\xffkey"].value().startswith(record[:-1].encode() + b',"subject":{"id":"j",')
        assert found[b"\xffkey"].headers() == [("tenant", b"a")] and not found[b"text"].headers()
        assert [json.loads(found[key].value())["id"] for key in (b"text", b"file")] == ["text", "file"]
    reviews = {message.key(): json.loads(message.value()) for message in desk.read("review", 3)}
    assert reviews[b"j"]["excerpt"] == SPORT
    assert any(line.startswith(record[:-1]) for line in desk.run("tail", "--timeout", 0).stdout.splitlines())


def test_send_passes_on_records_that_the_topology_can_read(desk):
    lines = [json.dumps(ticket("sent", SPORT))[:-1] + ', "price": 2.50}', "", "broken"]
    (desk.folder / "tickets.jsonl").write_text("\n".join(lines))
    done = desk.run("send", "tickets.jsonl", check=False)
    assert "Sent 1 document" in done.stdout and "tickets.jsonl:3 was not sent" in done.stderr
    answers(desk, "sent", 1)
    [value] = [message.value() for message in desk.read("results") if message.key() == b"sent"]
    assert value.startswith(lines[0][:-1].encode())


def test_a_person_beats_a_rule_and_a_rule_beats_the_model(desk):
    desk.produce("documents", ticket("law", LAWYER), key="row-9", headers=[("tenant", b"b")])
    [ruled] = answers(desk, "law", 1)
    assert (ruled.label, ruled.by, ruled.rule.phrase, ruled.review) == ("Legal", "rule", "律师函", False)
    assert [message.key() for message in desk.read("label.Legal", 1)] == [b"row-9"]

    desk.client.feedback("财经", id="law")
    assert [(result.label, result.by) for result in answers(desk, "law", 2)][1:] == [("财经", "human")]
    assert taught(desk)[LAWYER] == "财经"
    assert desk.client.training_set.summary().live_accuracy is None

    desk.client.feedback(None, id="law")
    assert [result.by for result in answers(desk, "law", 3)] == ["rule", "human", "rule"]
    *_, last = [message for message in desk.read("results") if message.key() == b"row-9"]
    assert last.headers() == [("tenant", b"b"), ("streamclf.correction", b"true")]
    assert json.loads(last.value())["ticket"] == ticket("law", LAWYER)["ticket"]


def test_nothing_is_lost_while_the_registry_is_away(desk, registry):
    first, second = registry.avro(schema("First")), registry.avro(schema("Second"))
    values = first(ticket("a1", SPORT + "一")), second(ticket("a2", SPORT + "二"))
    desk.produce("documents", values[0], b"\0\0\0\1\0" + values[0][5:])
    answers(desk, "a1", 1)
    [unknown] = desk.dead_letters(1)
    assert "does not have schema 256" in unknown["streamclf.message"]
    # What is not committed when the registry fails would be repeated.
    desk.committed()

    # The worker lacks the second schema, and the trainer the first.
    registry.away = True
    desk.produce("documents", values[1])
    desk.client.feedback("科技", id="a1")
    desk.until(lambda: "; waiting" in desk.worker.said(), "the worker to wait")
    desk.until(lambda: "schema registry" in desk.trainer.said(), "the trainer to wait")
    assert desk.worker.metric("streamclf_ready") == 0

    registry.away = False
    assert answers(desk, "a2", 1)[0].label == "体育" and answers(desk, "a1", 2)[1].label == "科技"
    assert len(desk.dead_letters()) == 1 and "hunter2" not in desk.worker.said() + desk.trainer.said()
    assert taught(desk)[SPORT + "一"] == "科技"
    assert desk.client.training_set.summary().live_accuracy.samples == 1
    forgotten = desk.run("forget", "--id", "a1").stdout
    assert "Withdrew 1 example" in forgotten and "the whole record" in forgotten
    desk.until(lambda: desk.worker.metric("streamclf_ready"), "the worker to be ready")
