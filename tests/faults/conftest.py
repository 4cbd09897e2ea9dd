import pytest

from tests.faults.scene import Scene


@pytest.fixture
def scene(apache_kafka, tmp_path):
    """A topology with a corpus waiting in its feedback topic, and no process started."""
    with Scene(apache_kafka, tmp_path) as scene:
        yield scene
