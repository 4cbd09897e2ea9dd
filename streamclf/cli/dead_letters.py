"""`streamclf dead-letters`: the messages that were refused."""

from typing import TYPE_CHECKING, Annotated, get_args

import typer

from streamclf.cli.flags import with_settings
from streamclf.cli.output import AsJson, counted, local_time, note, print_json, print_table
from streamclf.errors import Reason

if TYPE_CHECKING:
    from streamclf.topology.settings import Settings

app = typer.Typer(help="List refused messages, and send them round again.", no_args_is_help=True)


def _reason(text: str) -> str:
    if text not in get_args(Reason):
        raise typer.BadParameter(f"the reasons are {', '.join(get_args(Reason))}")
    return text


OnlyReason = Annotated[
    str | None, typer.Option(parser=_reason, metavar="NAME", help="Only those with this reason.")
]


@app.command("list")
@with_settings()
def list_dead_letters(settings: "Settings", reason: OnlyReason = None, as_json: AsJson = False) -> None:
    """Show the dead letters that were not replayed, oldest first."""
    from streamclf.topology.client import Client

    letters = list(Client(settings).dead_letters.list(reason=reason))
    if as_json:
        print_json([letter.model_dump(mode="json") for letter in letters])
    elif letters:
        rows = [(local_time(x.time), x.source, x.key or "", x.reason, x.message) for x in letters]
        print_table(["time", "source", "key", "reason", "message"], rows)
    else:
        print("There are no dead letters.")


@app.command()
@with_settings()
def replay(
    settings: "Settings",
    sources: Annotated[
        list[str] | None, typer.Argument(help="Sources from the list; all by default.")
    ] = None,
    reason: OnlyReason = None,
    as_json: AsJson = False,
) -> None:
    """Send dead letters back to the topic they came from, once each."""
    from streamclf.topology.client import Client

    outcome = Client(settings).dead_letters.replay(reason=reason, sources=set(sources or ()))
    unknown = set(sources or ()) - {*outcome.replayed, *outcome.lost}
    for source in outcome.lost:
        note(f"{source} cannot be replayed: it is too big to copy, and its topic no longer holds or takes it")
    for source in sorted(unknown):
        note(f"{source} is not among the dead letters; `streamclf dead-letters list` shows them")
    print_json(outcome.model_dump()) if as_json else print(
        f"Replayed {counted(len(outcome.replayed), 'dead letter')}."
    )
    if outcome.lost or unknown:
        raise typer.Exit(1)
