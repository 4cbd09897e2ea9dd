"""Where each document is answered, so that no text waits for a file, and no other file for a scan."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import NamedTuple

from confluent_kafka import Message

from streamclf.model.classifier import Classifier
from streamclf.serve.answerer import Answer, Answerer

_FILE_THREADS = 2
_BATCH_REQUESTS = 32


class _Waiting(NamedTuple):
    messages: list[Message]
    answers: "asyncio.Future[list[Answer]]"


class Dispatcher:
    """For the event loop's thread. Any thread may set `classifier`, which the first call needs."""

    def __init__(self, answerer: Answerer) -> None:
        self.classifier: Classifier | None = None
        self._answerer = answerer
        self._loop = asyncio.get_running_loop()
        self._waiting: list[_Waiting] = []
        self._long = ThreadPoolExecutor(1, "long")
        self._files, self._scans = ThreadPoolExecutor(_FILE_THREADS, "files"), ThreadPoolExecutor(1, "scans")

    def short(self, messages: list[Message]) -> "asyncio.Future[list[Answer]]":
        """A batch ends with the first turn of the loop that adds nothing to it, so no request waits idly."""
        if not self._waiting:
            self._loop.call_soon(self._gather, 0)
        self._waiting.append(_Waiting(messages, future := self._loop.create_future()))
        return future

    def long(self, messages: list[Message]) -> "asyncio.Future[list[Answer]]":
        """For texts that would keep the loop from other requests."""
        return self._loop.run_in_executor(self._long, self._texts, messages)

    def _texts(self, messages: list[Message]) -> list[Answer]:
        assert self.classifier
        return self._answerer.texts(self.classifier, messages) if messages else []

    async def file(self, message: Message) -> Answer:
        assert self.classifier
        read, run = partial(self._answerer.file, self.classifier, message), self._loop.run_in_executor
        return await run(self._files, read, False) or await run(self._scans, read, True)

    def _gather(self, before: int) -> None:
        if before < len(self._waiting) < _BATCH_REQUESTS:
            self._loop.call_soon(self._gather, len(self._waiting))
        else:
            waiting, self._waiting = self._waiting, []
            self._answer(waiting)

    def _answer(self, waiting: list[_Waiting]) -> None:
        try:
            answers = self._texts(list(chain.from_iterable(each.messages for each in waiting)))
        except Exception as error:
            # A request that sets off a fault of ours fails alone.
            if len(waiting) > 1:
                for each in waiting:
                    self._answer([each])
            elif not waiting[0].answers.done():
                waiting[0].answers.set_exception(error)
            return
        start = 0
        for messages, future in waiting:
            if not future.done():
                future.set_result(answers[start : start + len(messages)])
            start += len(messages)
