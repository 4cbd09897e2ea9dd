"""The one file that knows Faust: it runs a service's agent and its periodic tasks.

Faust's own topics acknowledge a message whose agent raised, and commit one whose output was never
delivered. They also cost a hundred times more for each message. So its Kafka client is off, and the
agent's events are whole batches from confluent-kafka.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Self

import faust
from faust.app.base import BootStrategy

from streamclf.kafka.batches import Batch
from streamclf.topology.runtime.batch_loop import BatchLoop


class _WithoutKafka(BootStrategy):
    enable_kafka = False


class _App(faust.App):
    BootStrategy = _WithoutKafka
    logger = logging.getLogger("faust")

    async def on_first_start(self) -> None:
        """Faust would make a data folder here, for tables that this app does not have."""

    async def on_started(self) -> None:
        # Faust would first wait for those tables to recover.
        await self.on_started_init_extra_tasks()


class _BatchChannel(faust.Channel[Batch]):
    def __init__(self, app: faust.App, batch_loop: BatchLoop) -> None:
        super().__init__(app)
        self._batch_loop = batch_loop

    def clone(self, **_: Any) -> Self:
        # Faust gives each stream a copy with a queue of its own; there is one loop and nothing to queue.
        return self

    async def __anext__(self) -> Any:
        return await self._batch_loop.next_batch()


def faust_app(role: str, batch_loop: BatchLoop, tasks: Iterable[Callable[[], Awaitable[None]]]) -> faust.App:
    app = _App(f"streamclf-{role}", web_enabled=False, loop=asyncio.get_running_loop())

    @app.agent(_BatchChannel(app, batch_loop), name=role)
    async def agent(batches: faust.StreamT[Batch]) -> None:
        async for batch in batches:
            await batch_loop.handle(batch)

    for task in tasks:
        app.task(task)
    return app
