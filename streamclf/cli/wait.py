"""`streamclf wait`"""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.flags import with_settings
from streamclf.cli.output import progress
from streamclf.errors import RequestError

if TYPE_CHECKING:
    from streamclf.topology.settings import Settings
    from streamclf.topology.status import Status

_POLL_SECONDS = 0.5


@with_settings()
def wait(
    settings: "Settings",
    labels: Annotated[
        list[str] | None, typer.Argument(metavar="[LABEL]...", help="Labels that the model must have.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0, help="Give up after this many seconds.")] = 300,
) -> None:
    """Wait until the workers use a model, and the documents and feedback sent so far are handled."""
    from streamclf.topology.client import Client

    deadline = time.monotonic() + timeout
    with Client(settings) as client, progress("Waiting"):
        status = client.status()
        sent = {role: topic.messages for role, topic in status.topics.items()}
        while obstacle := _obstacle(status, sent, labels or []):
            if time.monotonic() >= deadline:
                raise RequestError(f"after {timeout:g} seconds, {obstacle}; `streamclf status` says more")
            time.sleep(_POLL_SECONDS)
            status = client.status()
    print(f"Ready: the workers use model {status.workers[0].model}.")


def _obstacle(status: "Status", sent: dict[str, int], labels: list[str]) -> str | None:
    if not status.workers:
        return "no worker is running"
    if not status.model:
        return "there is no model"
    if missing := [label for label in labels if label not in status.model.labels]:
        return f"the live model has no label {missing[0]}"
    if any(worker.model != status.model.version for worker in status.workers):
        return "a worker does not use the live model"
    # A busy topic always has some lag, so only what was there at the start counts.
    for role, topic in status.topics.items():
        if topic.lag and topic.messages - topic.lag < sent[role]:
            return f"{topic.name} has messages that are not handled"
    return None
