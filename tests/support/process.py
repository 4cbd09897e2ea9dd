"""A child process with its log in a file, to be signalled and measured. Benchmarks use it too."""

import os
import signal
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support.paths import ROOT
from tests.support.ports import free_ports


class Process:
    def __init__(self, command, log, variables=None):
        self.log = Path(log)
        # Neither the caller's own settings nor a settings file in its folder may reach the child.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("STREAMCLF_")}
        environment = inherited | {"PYTHONPATH": str(ROOT)} | (variables or {})
        with self.log.open("ab") as output:
            self.popen = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
                cwd=self.log.parent,
                start_new_session=True,
            )
        self._process = psutil.Process(self.popen.pid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def said(self):
        return self.log.read_text(errors="replace")

    def check_alive(self):
        if self.popen.poll() is not None:
            raise RuntimeError(
                f"{self.log} ended by itself with {self.popen.returncode}:\n{self.said()[-3000:]}"
            )

    def kill(self):
        """As when its machine dies: its children go with it."""
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()

    def terminate(self, seconds=60):
        self.popen.terminate()
        return self.popen.wait(seconds)

    def freeze(self):
        os.killpg(self.popen.pid, signal.SIGSTOP)

    def thaw(self):
        os.killpg(self.popen.pid, signal.SIGCONT)

    def children(self):
        """A worker's are its parsers."""
        return self._process.children()

    def cpu_seconds(self):
        """Of every thread and child, those that have ended too."""
        return self._total(lambda process: sum(process.cpu_times()[:4]))

    def megabytes(self):
        """Resident memory, with its children's."""
        return self._total(lambda process: process.memory_info().rss) / 1e6

    def heap_megabytes(self):
        """The same without the pages of mapped files, which the kernel drops whenever it wants room."""
        return self._total(lambda process: (memory := process.memory_info()).rss - memory.shared) / 1e6

    def _total(self, measure):
        self.check_alive()
        total = 0
        for process in [self._process, *self._process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += measure(process)
        return total


class Service(Process):
    """`streamclf ROLE`, with `settings` as variables. `launcher` is a command to run it under."""

    def __init__(self, role, log, variables=None, launcher=(), **settings):
        [self.port] = free_ports(1)
        named = {f"STREAMCLF_{name.upper()}": str(value) for name, value in settings.items()}
        named["STREAMCLF_HTTP_PORT"] = str(self.port)
        super().__init__([*launcher, sys.executable, "-m", "streamclf", role], log, named | (variables or {}))

    def metric(self, name):
        """The sum of a metric's samples."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self.port}/metrics", timeout=60) as page:
            families = list(text_string_to_metric_families(page.read().decode()))
        return sum(sample.value for family in families for sample in family.samples if sample.name == name)
