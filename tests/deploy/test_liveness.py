import sys

from tests.deploy.files import get
from tests.support.ports import free_ports
from tests.support.process import Process
from tests.support.topics import until

# A worker whose loop blocks for as long as a file exists, and whose five minutes of grace are two seconds.
JAMMABLE_WORKER = """
import os, time
from streamclf.cli.main import main
from streamclf.topology.runtime import service
from streamclf.topology.worker import service as worker

def prepare(self):
    while os.path.exists("jam"):
        time.sleep(0.05)

service.STALLED_SECONDS, worker.Worker.prepare = 2, prepare
main()
"""


def test_liveness_fails_while_the_loop_stands_still(embedded_broker, tmp_path):
    [port] = free_ports(1)
    flags = ["--brokers", embedded_broker, "--prefix", "jammed", "--http-port", str(port)]
    with Process([sys.executable, "-c", JAMMABLE_WORKER, "worker", *flags], tmp_path / "log"):
        until(lambda: get(port, "/livez")[0] == 200, "the worker")
        (tmp_path / "jam").touch()
        until(lambda: "has not advanced" in get(port, "/livez")[1], "the probe to fail")
        assert get(port, "/livez")[0] == 503
        (tmp_path / "jam").unlink()
        until(lambda: get(port, "/livez")[0] == 200, "the probe to recover")
