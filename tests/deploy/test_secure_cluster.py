"""The topology on Apache Kafka with SASL/SCRAM over TLS: settings, logs, refusals, and an outage."""

import json
import os
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.deploy.files import get
from tests.deploy.image import run
from tests.support import kafka, samples
from tests.support.needs import need, program
from tests.support.news import news
from tests.support.ports import free_ports
from tests.support.process import Service
from tests.support.topics import until

pytestmark = pytest.mark.slow

PASSWORD, WRONG_PASSWORD, TOKEN = "right-horse-battery", "wrong-horse-battery", "console-staple"
TEXT = "足球联赛决赛进球 confidential-marker"
ROLES = ("trainer", "worker", "console")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    need(not kafka.missing(), f"needs Apache Kafka: {kafka.missing()}")
    folder = tmp_path_factory.mktemp("secure")
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=kafka -addext subjectAltName=IP:127.0.0.1"
    run([program("openssl"), *request.split(), "-keyout", "key.pem", "-out", "ca.pem"], cwd=folder)
    (folder / "store.pem").write_text((folder / "key.pem").read_text() + (folder / "ca.pem").read_text())
    module = "org.apache.kafka.common.security.scram.ScramLoginModule"
    login = f'{module} required username="app" password="{PASSWORD}";'
    properties = {
        "listeners": "SASL_SSL://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}",
        "listener.security.protocol.map": "SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
        "inter.broker.listener.name": "SASL_SSL",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "sasl.mechanism.inter.broker.protocol": "SCRAM-SHA-512",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": login,
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "store.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
    }
    with kafka.Kafka(folder, properties=properties, users={"app": PASSWORD}) as running:
        yield running


class Operator(ExitStack):
    """With a settings file, and the secrets in variables."""

    def __init__(self, cluster, folder):
        super().__init__()
        self.folder = folder
        (folder / "streamclf.toml").write_text(
            f'brokers = "{cluster.address}"\nprefix = "secure-{uuid.uuid4().hex[:8]}"\n'
            'log_format = "json"\nretrain_interval = 0.5\npartitions = 2\nlabel_topics = true\n'
            '[kafka]\nsecurity.protocol = "SASL_SSL"\nsasl.mechanism = "SCRAM-SHA-512"\n'
            f'"sasl.username" = "app"\nssl.ca.location = "{cluster.folder / "ca.pem"}"\n'
        )
        self.variables = {"STREAMCLF_KAFKA_SASL_PASSWORD": PASSWORD, "STREAMCLF_CONSOLE_TOKEN": TOKEN}

    def run(self, *arguments, stdin=None, code=0):
        done = subprocess.run(
            [sys.executable, "-m", "streamclf", *arguments],
            env=os.environ | self.variables,
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            text=True,
        )
        said = done.stdout + done.stderr
        assert done.returncode == code and "Traceback" not in said, said
        assert_no_secret(said)
        return done

    def refusals(self, *commands):
        """Their errors. They run together, since each spends seconds waiting for the broker."""
        with ThreadPoolExecutor(len(commands)) as pool:
            return list(pool.map(lambda command: self.run(*command, code=1).stderr, commands))

    def start(self, role):
        [port] = free_ports(1)
        service = Service(role, self.folder / f"{role}.log", self.variables, console_port=port)
        service.port = port if role == "console" else service.port
        self.callback(lambda: print(service.said()[-3000:]))
        return self.enter_context(service)


@pytest.fixture
def operator(cluster, tmp_path):
    with Operator(cluster, tmp_path) as it:
        yield it


def assert_no_secret(said):
    assert [secret for secret in (PASSWORD, WRONG_PASSWORD, TOKEN) if secret in said] == []


def probes(service):
    service.check_alive()
    return get(service.port, "/livez")[0], get(service.port, "/readyz")[0]


def test_the_topology_learns_and_rides_out_an_outage(cluster, operator):
    services = _, worker, _ = [operator.start(role) for role in ROLES]
    until(lambda: "waiting for a model" in get(worker.port, "/readyz")[1], "the worker to ask for a model")
    assert probes(worker) == (200, 503)

    corpus = "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in news(20))
    operator.run("teach", "-", stdin=corpus + json.dumps({"text": f"{TEXT} taught", "label": "体育"}))
    (operator.folder / "a.docx").write_bytes(samples.docx(TEXT))
    (operator.folder / "b.pdf").write_bytes(b"%PDF-1.4\n" + TEXT.encode())
    operator.run("send", "a.docx", "b.pdf", "--text", TEXT)
    results = operator.run("tail", "--from-start", "--count", "2").stdout.splitlines()
    assert [json.loads(line)["label"] for line in results] == ["体育", "体育"]
    until(lambda: worker.metric("streamclf_dead_letters_total") == 1, "the dead letter")
    until(lambda: all(probes(it) == (200, 200) for it in services), "readiness")
    assert "corrupt" in operator.run("dead-letters", "list").stdout

    cluster.kill()
    try:
        until(
            lambda: all("Kafka" in get(it.port, "/readyz")[1] for it in services), "them to miss the broker"
        )
        assert [probes(it) for it in services] == [(200, 503)] * 3
        assert [it.metric("streamclf_ready") for it in services] == [0, 0, 0]
    finally:
        cluster.start()
    until(lambda: all(probes(it) == (200, 200) for it in services), "the services to find the broker again")
    operator.run("send", "--text", "央行利率股市上涨")
    until(lambda: worker.metric("streamclf_results_total") >= 3, "a result after the outage")

    for role, service in zip(ROLES, services, strict=True):
        assert service.terminate() == 0
        entries = [json.loads(line) for line in service.said().splitlines()]
        assert entries and all(it["service"] == role and it["time"] and it["level"] for it in entries)
        assert_no_secret(service.said())
        assert "confidential-marker" not in service.said() and "足球" not in service.said()


def test_a_wrong_password_says_so(operator):
    operator.variables["STREAMCLF_KAFKA_SASL_PASSWORD"] = WRONG_PASSWORD
    services = [operator.start(role) for role in ROLES]
    for said in operator.refusals(["status"], ["send", "--text", "a"]):
        assert "the password" in said
    for service in services:
        until(lambda it=service: "the password" in it.said(), f"{service.log.name} to blame the password")
        assert probes(service) == (200, 503)
        assert_no_secret(service.said())
    # A flag comes before the variable.
    operator.run("status", "--set", f"kafka.sasl.password={PASSWORD}")


def test_another_wrong_property_is_named(operator):
    mistakes = [
        "ssl.ca.location=probe",
        "security.protocol=PLAINTEXT",
        "sasl.mechanism=PLAIN",
        "sasl.pasword=x",
    ]
    errors = operator.refusals(*(["status", "--set", f"kafka.{mistake}"] for mistake in mistakes))
    for mistake, said in zip(mistakes, errors, strict=True):
        assert mistake.partition("=")[0] in said


def test_settings_are_shown_without_their_secrets(operator):
    secrets = ["ssl.key.password", "ssl.key.pem", "ssl.keystore.password", "sasl.oauthbearer.client.secret"]
    flags = [f"--set=kafka.{name}={PASSWORD}" for name in secrets]
    assert "SCRAM-SHA-512" in operator.run("settings", *flags).stdout
    shown = json.loads(operator.run("settings", "--json", *flags).stdout)
    assert shown["kafka"]["sasl.username"] == "app"
    assert {*shown["console_token"], *shown["kafka"]["sasl.password"]} == {"*"}
