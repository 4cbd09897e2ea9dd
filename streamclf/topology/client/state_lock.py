"""A lock that clients on different machines share, kept in a compacted topic."""

import random
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from streamclf.errors import BrokerError
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.table import Table

# Longer than a publisher waits for Kafka. The claim of a client that was killed lapses after this.
LEASE_SECONDS = 60.0


@contextmanager
def locked(name: str, topic: str, times: Table[float], publisher: Publisher) -> Iterator[None]:
    """`times` holds when each of the topic's keys was written. It is up to date as the lock is taken.

    A client writes its claim and then reads the others', so of any two at least one sees the other.
    """
    mine = f"{name}/{uuid.uuid4().hex}"

    def others() -> list[str]:
        times.refresh()
        claims = {key: when for key, when in times.rows.items() if key.startswith(f"{name}/") and key != mine}
        for key in [key for key, when in claims.items() if time.time() - when > LEASE_SECONDS]:
            publisher.send(topic, key, None)
            del claims[key]
        return list(claims)

    def write(claim: bytes | None) -> None:
        publisher.send(topic, mine, claim)
        publisher.flush()

    try:
        write(b"{}")
        while others():
            write(None)
            time.sleep(random.uniform(0.05, 0.5))
            while others():
                time.sleep(random.uniform(0.05, 0.5))
            write(b"{}")
        yield
    finally:
        with suppress(BrokerError):
            write(None)
