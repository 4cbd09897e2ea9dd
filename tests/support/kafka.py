"""Apache Kafka on free loopback ports, through scripts/kafka. Benchmarks use it too, so no pytest here."""

import functools
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from tests.support.ports import free_ports

SCRIPT = [sys.executable, str(Path(__file__).parents[2] / "scripts" / "kafka")]
VERSION = os.environ.get("KAFKA_VERSION")
"""Set it to run any test on another release."""
STARTED = re.compile(rb"Kafka Server started|KafkaServer id=\d+\] started")
START_SECONDS = 180


@functools.cache
def missing():
    """Why Apache Kafka cannot run on this machine, or None if it can."""
    check = subprocess.run([*SCRIPT, "--check"], capture_output=True, text=True)
    return check.stderr.strip().removeprefix("error: ") if check.returncode else None


class Kafka:
    """A cluster with its data and logs in `folder`. Nodes count from 0, and those are their broker ids.

    `properties` are added to each node's; in a value, `{port}` and `{controller_port}` stand for that
    node's ports. `users` maps SCRAM user names to passwords. `plugins` is a folder of Java classes.
    """

    def __init__(self, folder, nodes=1, properties=None, users=None, plugins=None, version=VERSION):
        self.folder = Path(folder)
        self.properties = properties or {}
        self.users = users or {}
        self.flags = [f"--plugins={plugins}"] * bool(plugins) + [f"--version={version}"] * bool(version)
        self.needs_zookeeper = bool(version) and int(version.partition(".")[0]) < 3
        self.zookeeper = None
        ports = free_ports(2 * nodes)
        self.ports, self.controller_ports = ports[:nodes], ports[nodes:]
        self.address = ",".join(f"127.0.0.1:{port}" for port in self.ports)
        self.processes = {}

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            if self.needs_zookeeper:
                flags = ["--zookeeper", f"--data={self.folder}", f"--controllers={self.controller_ports[0]}"]
                with (self.folder / "zookeeper.log").open("ab") as log:
                    self.zookeeper = subprocess.Popen([*SCRIPT, *self.flags, *flags], stdout=log, stderr=log)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        if self.zookeeper:
            self.zookeeper.kill()
            self.zookeeper.wait()

    def log(self, node=0):
        return self.folder / f"node-{node}.log"

    def start(self, *nodes):
        """Start these nodes, or all that are down, on their ports and data, and wait until they serve."""
        nodes = nodes or [node for node in range(len(self.ports)) if node not in self.processes]
        # No node is ready before most of them run, so launch all before waiting for any.
        for node, mark in [(node, self._launch(node)) for node in nodes]:
            self._await(node, mark)

    def kill(self, node=0):
        process = self.processes.pop(node)
        process.kill()
        process.wait()

    def stop(self):
        for node in list(self.processes):
            self.kill(node)

    def _launch(self, node):
        command = [*SCRIPT, f"--port={self.ports[node]}", f"--data={self.folder / f'node-{node}'}"]
        command += [
            *self.flags,
            f"--node={node}",
            f"--controllers={','.join(map(str, self.controller_ports))}",
        ]
        for key, value in self.properties.items():
            value = str(value).replace("{port}", str(self.ports[node]))
            command.append(
                f"--set={key}={value.replace('{controller_port}', str(self.controller_ports[node]))}"
            )
        command += [f"--scram={name}={password}" for name, password in self.users.items()]
        with self.log(node).open("ab") as log:
            mark = log.tell()
            self.processes[node] = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        return mark

    def _await(self, node, mark):
        deadline = time.monotonic() + START_SECONDS
        while not STARTED.search(said := self.log(node).read_bytes()[mark:]):
            if self.processes[node].poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(
                    f"Kafka node {node} did not start:\n{said[-4000:].decode(errors='replace')}"
                )
            time.sleep(0.1)
