"""Telling the user that a command has created its topic, which is what a mistyped prefix leads to."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from streamclf.cli.output import note

if TYPE_CHECKING:
    from streamclf.topology.client import Client


@contextmanager
def noting_creation(client: "Client", topic: str) -> Iterator[None]:
    from streamclf.kafka.rights import Forbidden

    cluster, missing = client.topology.cluster, False
    # The write itself names the right that it needs.
    with suppress(Forbidden):
        missing = not cluster.exists(topic)
    yield
    if missing and cluster.exists(topic):
        note(
            f"Created the topic {topic}, since no service has run with the prefix {client.settings.prefix}. "
            "Check the prefix, or run `streamclf up`."
        )
