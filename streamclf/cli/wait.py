"""`streamclf wait`"""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.flags import with_settings
from streamclf.cli.output import note, printable, progress
from streamclf.errors import RequestError

if TYPE_CHECKING:
    from streamclf.topology.client import Client
    from streamclf.topology.client.sent import Sent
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
    """Wait until the workers have answered the documents sent so far, and have the feedback's model."""
    from streamclf.topology.client import Client
    from streamclf.topology.client.sent import Sent

    deadline = time.monotonic() + timeout
    with Client(settings) as client, progress("Waiting"):
        topics, cluster = client.status().topics, client.topology.cluster
        documents, feedback = (Sent(cluster, topics[name].name) for name in ("documents", "feedback"))
        while obstacle := _obstacle(client, status := client.status(), documents, feedback, labels or []):
            if time.monotonic() >= deadline:
                raise RequestError(f"after {timeout:g} s, {obstacle}; `streamclf status` says more")
            time.sleep(_POLL_SECONDS)
    for trainer in status.trainers:
        if trainer.state == "running" and trainer.detail:
            note(printable(f"The trainer has not replaced the model: {trainer.detail}"))
    if status.training and status.training.set_aside:
        note("Some feedback is set aside; `streamclf feedback list` says why.")
    print(f"Ready: the workers use model {status.workers[0].model}.")


def _obstacle(
    client: "Client", status: "Status", documents: "Sent", feedback: "Sent", labels: list[str]
) -> str | None:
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
        if feedback.behind(judged):
            return "no trainer has learned the feedback"
    rules = status.rules and status.rules.version
    if any((worker.model, worker.rules) != (status.model.version, rules) for worker in status.workers):
        return "a worker does not use the live model and rules"
    if documents.uncommitted(client.settings.workers_group):
        return f"{status.topics['documents'].name} has documents that are not answered"
    return None
