"""`streamclf reclassify`"""

import gc
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.flags import read_time, with_settings
from streamclf.cli.output import AsJson, counted, local_time, note, print_json, progress

if TYPE_CHECKING:
    from streamclf.topology.settings import Settings

_SINCE = "From this time on, such as 2027-01-31T09:30, or an age such as 7d."
_CHANGED_ONLY = "Send only results whose label or review flag differs from the latest one's."


@with_settings()
def reclassify(
    settings: "Settings",
    since: Annotated[datetime, typer.Option(parser=read_time, metavar="TIME", help=_SINCE)],
    until: Annotated[
        datetime | None, typer.Option(parser=read_time, metavar="TIME", help="Only those before this time.")
    ] = None,
    changed_only: Annotated[bool, typer.Option("--changed-only", help=_CHANGED_ONLY)] = False,
    as_json: AsJson = False,
) -> None:
    """Classify past documents again, with the live model and rules."""
    from streamclf.topology.client import Client

    # A batch's objects die by their reference counts, and the collector would only walk them.
    gc.set_threshold(20_000)
    with Client(settings) as client, progress("Reclassifying") as update:
        done = client.reclassify(since, until, changed_only=changed_only, progress=update)
    if done.unreadable:
        note(
            f"{counted(done.unreadable, 'document')} could not be read; the first is {done.first_unreadable}"
        )
    for label, why in done.unrouted.items():
        note(f"the label {label} has no topic, so its results went to the results topic alone: {why}")
    if as_json:
        print_json(done.model_dump())
    elif done.documents:
        passed = {"unchanged": done.unchanged, "left alone": done.left_alone, "unreadable": done.unreadable}
        rest = "".join(f", {count:,} {name}" for name, count in passed.items() if count)
        print(
            f"Model {done.model} went over {counted(done.documents, 'document')}: "
            f"{counted(done.sent, 'new result')} with revision {done.revision}{rest}."
        )
    else:
        to = f" until {local_time(until)}" if until else ""
        print(f"{settings.documents_topic} holds no document from {local_time(since)}{to}.")
    if done.unreadable == done.documents > 0:
        raise typer.Exit(1)
