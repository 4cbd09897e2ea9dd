"""The loop that polls, handles and commits batches, on a thread of its own."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

from confluent_kafka import Message

from streamclf.errors import StreamclfError
from streamclf.kafka.batches import Batch, BatchConsumer

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 5.0

Result = TypeVar("Result")


class Handler(Protocol):
    """What the loop serves. Every method is called on the loop's thread."""

    def prepare(self) -> BatchConsumer | None:
        """Called before each poll; returns None until the handler can take batches."""

    def handle(self, batch: Batch) -> int:
        """Publish the output of the batch's first messages, and return how many those were."""

    def failed(self, cause: str) -> None:
        """All that was not committed will come again."""


class BatchLoop:
    """Owns the one thread that consumes, handles and commits, so that the event loop never blocks."""

    def __init__(self, handler: Handler) -> None:
        self._handler = handler
        self._thread = ThreadPoolExecutor(1, "batches")
        self._consumer: BatchConsumer | None = None
        self._pause = 0.0
        self._resume_at = 0.0
        self._closed = False
        self.turned_at = time.monotonic()

    async def next_batch(self) -> Batch:
        while True:
            if (pause := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            if batch := await self.call(self._poll):
                return batch

    async def handle(self, batch: Batch) -> None:
        await self.call(lambda: self._handle(batch))

    async def call(self, work: Callable[[], Result]) -> Result | None:
        """Run `work` on the loop's thread. If it raises, uncommitted work is dropped and None returned."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._guarded, work)

    async def close(self) -> None:
        await self.call(self._close)
        self._thread.shutdown(wait=False)

    def _poll(self) -> Batch | None:
        consumer = self._handler.prepare()
        if consumer is None:
            self._resume_at = time.monotonic() + _POLL_SECONDS
            return None
        self._consumer = consumer
        return consumer.poll(_POLL_SECONDS)

    def _handle(self, batch: Batch) -> None:
        consumer = self._consumer
        # Other work ran on this thread since the poll, and may have failed and left the group.
        if consumer and consumer.active:
            consumer.finish(batch, self._handler.handle(batch))

    def _close(self) -> None:
        self._closed = True
        if self._consumer:
            self._consumer.close()

    def _guarded(self, work: Callable[[], Result]) -> Result | None:
        try:
            return None if self._closed else work()
        except Exception as error:
            expected = isinstance(error, StreamclfError)
            cause = str(error) if expected else f"unexpected {type(error).__name__}"
            recent = time.monotonic() - self._resume_at < 2 * _LONGEST_PAUSE
            self._pause = min(max(2 * self._pause * recent, _SHORTEST_PAUSE), _LONGEST_PAUSE)
            log.error("%s; trying again in %g s", cause, self._pause, exc_info=not expected)
            if self._consumer:
                self._consumer.abandon()
            self._handler.failed(cause)
            self._resume_at = time.monotonic() + self._pause
            return None
        finally:
            self.turned_at = time.monotonic()


def isolated(
    batch: Batch, process: Callable[[Batch], int], blame: Callable[[Message, Exception], None]
) -> int:
    """Where some message sets off a fault of ours, halve the batch until that one stands alone."""
    try:
        return process(batch)
    except (StreamclfError, MemoryError, OSError):
        raise
    except Exception as error:
        if len(batch.messages) == 1:
            blame(batch.messages[0], error)
            return 1
        first, second = batch.halves()
        done = isolated(first, process, blame)
        return done if done < len(first.messages) else done + isolated(second, process, blame)
