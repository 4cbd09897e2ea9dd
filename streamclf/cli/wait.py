"""`streamclf wait`"""

import time
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from streamclf.cli.flags import with_settings
from streamclf.cli.output import note, progress
from streamclf.errors import RequestError

if TYPE_CHECKING:
    from streamclf.topology.client import Client
    from streamclf.topology.settings import Settings
    from streamclf.topology.status import Status

_POLL_SECONDS = 0.5
_LAST_FEEDBACK = 10


class Sent(NamedTuple):
    """The offsets to reach, by partition."""

    documents: dict[int, int]
    feedback: dict[int, int]


@with_settings()
def wait(
    settings: "Settings",
    labels: Annotated[
        list[str] | None, typer.Argument(metavar="[LABEL]...", help="Labels that the model must have.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0, help="Give up after this many seconds.")] = 300,
) -> None:
    """Wait until the workers have answered the documents sent so far, and have the feedback's model."""
    from streamclf.topology.client import Client

    deadline = time.monotonic() + timeout
    with Client(settings) as client, progress("Waiting"):
        sent = _sent(client)
        while obstacle := _obstacle(client, status := client.status(), sent, labels or []):
            if time.monotonic() >= deadline:
                raise RequestError(f"after {timeout:g} seconds, {obstacle}; `streamclf status` says more")
            time.sleep(_POLL_SECONDS)
    if status.training and status.training.set_aside:
        note("Some feedback is set aside; `streamclf feedback list` says why.")
    print(f"Ready: the workers use model {status.workers[0].model}.")


def _sent(client: "Client") -> Sent:
    """A busy topic always has some lag, so only what is there at the start counts."""
    topics, topology = client.status().topics, client.topology
    spans = topology.cluster.spans(topics["documents"].name)
    # The last offsets may mark a transaction, which no trainer reads.
    latest = topology.reader.latest(topics["feedback"].name, _LAST_FEEDBACK)
    return Sent(
        {number: span.end for number, span in spans.items()},
        {message.partition() or 0: (message.offset() or 0) + 1 for message in latest},
    )


def _obstacle(client: "Client", status: "Status", sent: Sent, labels: list[str]) -> str | None:
    from streamclf.corpus.label_sets import with_parents
    from streamclf.topology.labels import plain

    if not status.workers:
        return "no worker is running"
    if not status.model:
        return "there is no model"
    known = set(map(plain, with_parents(status.model.labels)))
    if missing := [label for label in labels if plain(label) not in known]:
        return f"the live model has no label {missing[0]}"
    if status.trainers or status.topics["feedback"].lag:
        judged = next((trainer.judged for trainer in status.trainers if trainer.judged), {})
        if any(judged.get(number, 0) < end for number, end in sent.feedback.items()):
            return "no trainer has learned the feedback"
    rules = status.rules and status.rules.version
    if any((worker.model, worker.rules) != (status.model.version, rules) for worker in status.workers):
        return "a worker does not use the live model and rules"
    topic = status.topics["documents"].name
    backlog = client.topology.cluster.backlog(topic, client.settings.workers_group)
    if any(span.start < min(sent.documents.get(number, 0), span.end) for number, span in backlog.items()):
        return f"{topic} has documents that are not answered"
    return None
