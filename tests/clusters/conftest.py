import pytest

from tests.clusters.strict import StrictKafka
from tests.support import kafka
from tests.support.needs import need
from tests.support.topology import Topology


@pytest.fixture(scope="session")
def strict(tmp_path_factory):
    need(not kafka.missing(), f"needs Apache Kafka: {kafka.missing()}")
    with StrictKafka(tmp_path_factory.mktemp("strict")) as cluster:
        yield cluster


@pytest.fixture
def topology(strict, tmp_path):
    with Topology(strict.address, tmp_path) as running:
        yield running
