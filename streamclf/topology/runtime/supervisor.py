"""Several services as child processes on one machine, each started again if it dies."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Self

from streamclf.errors import StreamclfError
from streamclf.topology.settings import Settings

log = logging.getLogger(__name__)

SUPERVISED = "STREAMCLF_SUPERVISED"
_STOP_SECONDS = 45
# A service that exits with an error this soon, this often in a row, has a fault that a restart cannot mend.
_EARLY_SECONDS, _EARLY_EXITS = 15, 3


@dataclass
class _Child:
    role: str
    process: subprocess.Popen[bytes] | None = None
    started: float = 0.0
    early_exits: int = 0


class Supervisor:
    """`roles` are commands, such as `worker`. Their logs go to `output`, or to our standard error."""

    def __init__(self, settings: Settings, roles: Sequence[str], output: IO[bytes] | None = None) -> None:
        self._settings = settings
        self._children = [_Child(role) for role in roles]
        self._output = output

    def __enter__(self) -> Self:
        self.start_missing()
        return self

    def __exit__(self, *_: object) -> None:
        running = [child.process for child in self._children if child.process]
        for process in running:
            process.terminate()
        for process in running:
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()

    def start_missing(self) -> None:
        """Start whichever is not running. Call it about once a second."""
        for number, child in enumerate(self._children):
            if child.process:
                if (code := child.process.poll()) is None:
                    continue
                early = code > 0 and time.monotonic() - child.started < _EARLY_SECONDS
                child.early_exits = child.early_exits + 1 if early else 0
                if child.early_exits == _EARLY_EXITS:
                    raise StreamclfError(f"the {child.role} keeps exiting as it starts; its log says why")
                log.warning("the %s exited with %d; starting it again", child.role, code)
            child.process, child.started = self._start(child.role, number), time.monotonic()

    def run(self) -> None:
        """Tend them until SIGINT or SIGTERM."""
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        while not stop.wait(1):
            self.start_missing()

    def _start(self, role: str, number: int) -> subprocess.Popen[bytes]:
        port = self._settings.http_port
        settings = self._settings.model_copy(update={"http_port": port + number if port else 0})
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "streamclf", role],
            env={**os.environ, **settings.variables(), SUPERVISED: "1"},
            stdin=subprocess.PIPE,
            stdout=self._output,
            stderr=self._output,
            # Ctrl-C reaches the supervisor alone, which stops them in order.
            process_group=0,
        )


def stop_with_supervisor() -> None:
    """In a child: its standard input closes when the supervisor dies, even by kill -9."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    if os.environ.pop(SUPERVISED, None):
        threading.Thread(target=watch, daemon=True).start()
