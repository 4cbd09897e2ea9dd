"""Tasks that are tried again after any error, and say so without flooding the log."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from streamclf.errors import StreamclfError

log = logging.getLogger(__name__)

RETRY_SECONDS = 2.0
_REMINDER_SECONDS = 30.0


class Retries:
    def __init__(self) -> None:
        self.problems: dict[str, StreamclfError] = {}
        """Why each task whose last attempt failed did so."""
        self._said: dict[str, tuple[float, str]] = {}

    @contextmanager
    def attempt(self, task: str) -> Iterator[None]:
        try:
            yield
        except StreamclfError as error:
            self.problems[task] = error.detached()
            self.say(task, f"{error}; trying again", logging.ERROR)
        except Exception as error:
            self.problems[task] = StreamclfError(f"an unexpected {type(error).__name__}; the log has more")
            self.say(task, f"unexpected {type(error).__name__}; trying again", logging.ERROR, trace=True)
        else:
            self.problems.pop(task, None)

    def say(self, subject: str, message: str, level: int = logging.INFO, trace: bool = False) -> None:
        """Log a lasting condition when it changes, and now and then while it does not."""
        when, last = self._said.get(subject, (0.0, ""))
        if message != last or time.monotonic() - when > _REMINDER_SECONDS:
            self._said[subject] = time.monotonic(), message
            log.log(level, "%s", message, exc_info=trace)
