"""Files through a real worker on Apache Kafka."""

import random
import signal

import psutil
import pytest

from tests.support import expected, samples
from tests.support.needs import shared
from tests.support.news import news_model
from tests.support.topology import Topology

SPORT = "球队赢得联赛冠军"


@pytest.fixture
def topology(apache_kafka, tmp_path):
    # One partition keeps the order, and lets a bad file share a batch with good ones.
    with Topology(apache_kafka, tmp_path, partitions=1) as running:
        running.client.models.publish(news_model())
        yield running


def between_good(topology, bad):
    topology.produce("documents", samples.docx(SPORT), bad, samples.pdf(SPORT))


def outcomes(topology, results, letters):
    """Labels and reasons, in the order of the documents. A repeat would show."""
    found = [(result["source"], result["label"]) for result in topology.results(results)]
    found += [(each["streamclf.source"], each["streamclf.reason"]) for each in topology.dead_letters(letters)]
    return [outcome for _, outcome in sorted(found, key=lambda pair: int(pair[0].rpartition("/")[2]))]


def members(topology):
    groups = topology.topics.admin.list_consumer_groups().result().valid
    ours = [group.group_id for group in groups if group.group_id.startswith(topology.prefix)]
    described = topology.topics.admin.describe_consumer_groups(ours).values()
    return {member.member_id for group in described for member in group.result().members}


def test_the_public_documents(topology):
    folder, cases = shared("documents"), expected.cases()
    topology.start("worker", include_text=True, extract_seconds=120)
    for case in cases:
        topology.produce("documents", (folder / case["file"]).read_bytes(), key=case["file"])
    refused = sum("refuse" in case for case in cases)
    topology.until(lambda: len(topology.results() + topology.dead_letters()) >= len(cases), "every file")
    found = {result["id"]: {"text": result["text"]} for result in topology.results(len(cases) - refused)}
    found |= {each["key"].decode(): {"reason": each["streamclf.reason"]} for each in topology.dead_letters()}
    faults = {case["file"]: expected.faults(case, **found[case["file"]]) for case in cases}
    assert {name: each for name, each in faults.items() if each} == {}


def test_cut_off_files_and_an_over_limit_archive(topology):
    whole = [build(f"{SPORT}\n" * 20) for build in samples.FORMATS.values()]
    cut = [data[: len(data) // 2] for data in whole] + [
        (SPORT * 5).encode(name)[:-1] for name in ("utf-8", "gbk")
    ]
    bad = [*cut, samples.bomb(257)]
    for data in bad:
        between_good(topology, data)
    topology.start("worker")
    wanted = ["体育", "corrupt", "体育"] * len(cut) + ["体育", "too_large", "体育"]
    assert outcomes(topology, 2 * len(bad), len(bad)) == wanted
    assert [letter["value"] for letter in topology.dead_letters()] == bad


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        (None, "timeout"),
        (signal.SIGSTOP, "timeout"),
        (signal.SIGSEGV, "corrupt"),
        (signal.SIGKILL, "corrupt"),
    ],
    ids=["slow", "frozen", "crashed", "killed"],
)
def test_a_parser_that_hangs_or_dies(topology, sent, reason):
    worker = topology.start("worker", extract_seconds=5 if reason == "timeout" else 100)
    topology.produce("documents", samples.docx(SPORT))
    topology.results(1)
    group = members(topology)
    (parser,) = psutil.Process(worker.popen.pid).children()
    at_rest = parser.cpu_times().user

    between_good(topology, samples.slow_pdf())
    if sent:
        topology.until(lambda: parser.cpu_times().user > at_rest + 0.5, "the parser to be at the slow file")
        parser.send_signal(sent)

    assert outcomes(topology, 3, 1) == ["体育", "体育", reason, "体育"]
    assert not parser.is_running()
    assert members(topology) == group != set()


def test_twenty_megabytes_pass_end_to_end(topology, tmp_path):
    whole = samples.pdf(SPORT, padding=random.Random(0).randbytes(20 * 2**20))
    cut = whole[:-500]
    (tmp_path / "whole.pdf").write_bytes(whole)
    (tmp_path / "cut.pdf").write_bytes(cut)
    topology.start("worker")
    topology.run("send", "cut.pdf", "whole.pdf")
    assert outcomes(topology, 1, 1) == ["corrupt", "体育"]
    topology.run("dead-letters", "replay")
    letters = topology.dead_letters(2)
    assert [(letter["key"], letter["value"] == cut) for letter in letters] == [(b"cut.pdf", True)] * 2
