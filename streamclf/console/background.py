"""Work that is too slow for a page to wait for."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

_PATIENCE_SECONDS = 0.3
_REST = 2  # times as long as it worked
_Result = TypeVar("_Result")


class Background(Generic[_Result]):
    """Keeps the latest result, and works it out anew on a thread when someone asks on another basis."""

    def __init__(self, work: Callable[[], _Result]) -> None:
        self._work, self._lock = work, threading.Lock()
        self._job: Future[None] | None = None
        self._basis: object = None
        self._latest: _Result | None = None
        self._rested = 0.0

    def get(self, basis: object, rest: bool = True) -> tuple[_Result | None, bool]:
        """The latest result, and whether it is of that basis. A failure is raised once, then tried again."""
        with self._lock:
            if not self._job and basis != self._basis and not (rest and time.monotonic() < self._rested):
                self._job = Future()
                threading.Thread(target=self._run, args=(self._job, basis), daemon=True).start()
            job = self._job
        wait([job] if job else [], _PATIENCE_SECONDS)
        with self._lock:
            if self._job and self._job.done():
                failed, self._job = self._job, None
                failed.result()
            return self._latest, basis == self._basis

    def _run(self, job: Future[None], basis: object) -> None:
        started = time.monotonic()
        try:
            result = self._work()
        except Exception as error:
            return job.set_exception(error)
        with self._lock:
            self._latest, self._basis, self._job = result, basis, None
            self._rested = time.monotonic() + _REST * (time.monotonic() - started)
        job.set_result(None)
