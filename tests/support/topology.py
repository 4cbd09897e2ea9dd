"""Fixtures: a broker for the whole run, and on it a topology of real processes for each test."""

import json
import os
import subprocess
import sys
import uuid
from contextlib import ExitStack

import pytest

from tests.support import kafka
from tests.support.needs import need
from tests.support.process import Service
from tests.support.topics import Topics, until


@pytest.fixture(scope="session")
def apache_kafka(tmp_path_factory):
    """The address of Apache Kafka, with its default limits. Without Java the test skips, except in CI."""
    need(not kafka.missing(), f"needs Apache Kafka: {kafka.missing()}")
    with kafka.Kafka(tmp_path_factory.mktemp("kafka")) as cluster:
        yield cluster.address


@pytest.fixture(scope="session")
def embedded_broker():
    from streamclf.kafka.embedded import EmbeddedBroker

    with EmbeddedBroker() as broker:
        yield broker.address


@pytest.fixture(scope="session")
def broker(request):
    """Apache Kafka where it can run, and always in CI; otherwise the embedded broker."""
    embedded = kafka.missing() and not os.environ.get("CI")
    return request.getfixturevalue("embedded_broker" if embedded else "apache_kafka")


@pytest.fixture
def topology(broker, tmp_path):
    """Add the `apache_kafka` fixture to a test that the embedded broker cannot serve."""
    with Topology(broker, tmp_path) as running:
        yield running


class Topology(ExitStack):
    """Topics under a prefix of their own. `produce` and `read` use plain confluent-kafka clients."""

    def __init__(self, brokers, folder, **settings):
        from streamclf import Client

        super().__init__()
        self.brokers, self.folder = brokers, folder
        self.prefix = settings.get("prefix", f"test-{uuid.uuid4().hex[:8]}")
        self.settings = {"brokers": brokers, "prefix": self.prefix, "retrain_interval": 0.5, "partitions": 2}
        self.settings |= settings
        self.client = self.enter_context(Client(**self.settings))
        self.topics = Topics(brokers)
        self.services = []
        self._producer = self.topics.producer({"message.max.bytes": 100_000_000, "linger.ms": 9000})

    def __exit__(self, *exception):
        for service in self.services:
            print(f"--- {service.log.name}\n{service.said()[-5000:]}")
        return super().__exit__(*exception)

    def start(self, role, **settings):
        """A real `streamclf ROLE` process. Its log is shown if the test fails."""
        log = self.folder / f"{role}-{len(self.services)}.log"
        self.services.append(self.enter_context(Service(role, log, **self.settings | settings)))
        return self.services[-1]

    def run(self, *arguments, stdin=None, check=True, variables=None):
        """A one-shot command against this topology."""
        named = {f"STREAMCLF_{name.upper()}": str(value) for name, value in self.settings.items()}
        variables = named | (variables or {})
        command = [sys.executable, "-m", "streamclf", *map(str, arguments)]
        done = subprocess.run(
            command, env=os.environ | variables, cwd=self.folder, input=stdin, capture_output=True, text=True
        )
        assert not check or done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def produce(self, topic, *values, **options):
        """Dictionaries go as JSON. `options` are `key`, `headers`, `partition` and `timestamp`.

        Up to a megabyte for one partition is one batch, so that no reader sees a part of it.
        """
        self.client.topology.connect()
        self._producer.list_topics(f"{self.prefix}.{topic}", timeout=60)
        for value in values:
            data = json.dumps(value).encode() if isinstance(value, dict) else value
            self._producer.produce(f"{self.prefix}.{topic}", data, **options)
        assert self._producer.flush(60) == 0

    def read(self, topic, at_least=0):
        """Every message of `<prefix>.<topic>`, once there are that many."""
        name = f"{self.prefix}.{topic}"
        self.client.topology.connect()
        self.until(lambda: self.topics.count(name) >= at_least, f"{at_least} messages in {topic}")
        return list(self.topics.read(name))

    def results(self, at_least=0, topic="results"):
        return [json.loads(message.value()) for message in self.read(topic, at_least)]

    def dead_letters(self, at_least=0):
        """Each as its headers, decoded, plus `key` and `value`."""
        return [
            {name: data.decode() for name, data in message.headers()}
            | {"key": message.key(), "value": message.value()}
            for message in self.read("dead-letters", at_least)
        ]

    def serving(self, workers=1, where=lambda manifest: True):
        """The live manifest, once it satisfies `where` and that many workers have its model and the rules."""

        def check():
            status = self.client.status()
            live = [each and each.version for each in (status.model, status.rules)]
            on_it = [beat for beat in status.workers if [beat.model, beat.rules] == live]
            return status.model and where(status.model) and len(on_it) >= workers and status.model

        return self.until(check, f"the model to be live on {workers} workers")

    def committed(self):
        """Wait until the workers have committed every document, and so written all that it led to."""
        settings = self.client.settings
        self.until(
            lambda: self.topics.caught_up(settings.workers_group, settings.documents_topic), "the commit"
        )

    def until(self, condition, what):
        from streamclf.errors import BrokerError

        def check():
            for service in self.services:
                if service.popen.returncode is None:
                    service.check_alive()
            try:
                return condition()
            except BrokerError as error:
                print(f"while waiting for {what}: {error}")
                return False

        return until(check, what)
