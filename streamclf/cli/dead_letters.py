"""`streamclf dead-letters`: the messages that were refused."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from streamclf.cli.flags import with_settings
from streamclf.cli.output import AsJson, counted, local_time, note, print_json, print_table
from streamclf.errors import Reason

if TYPE_CHECKING:
    from streamclf.topology.settings import Settings

app = typer.Typer(
    help="List the messages that could not be read, retry them, or dismiss them.", no_args_is_help=True
)


def _reason(text: str) -> str:
    if text not in get_args(Reason):
        raise typer.BadParameter(f"the reasons are {', '.join(get_args(Reason))}")
    return text


OnlyReason = Annotated[
    str | None, typer.Option(parser=_reason, metavar="NAME", help="Only those with this reason.")
]
Sources = Annotated[list[str] | None, typer.Argument(help="Sources from the list; all by default.")]


@app.command("list")
@with_settings()
def list_dead_letters(settings: "Settings", reason: OnlyReason = None, as_json: AsJson = False) -> None:
    """Show the dead letters that were neither replayed nor dismissed, oldest first."""
    from streamclf.topology.client import Client

    letters = list(Client(settings).dead_letters.list(reason=reason))
    if as_json:
        print_json([letter.model_dump(mode="json") for letter in letters])
    elif letters:
        rows = [
            (local_time(x.time), x.source, x.filename or x.id or x.key or "", x.reason, x.message)
            for x in letters
        ]
        print_table(["time", "source", "document", "reason", "message"], rows)
    else:
        print("There are no dead letters.")


@app.command()
@with_settings()
def replay(
    settings: "Settings",
    sources: Sources = None,
    reason: OnlyReason = None,
    send: Annotated[
        bool,
        typer.Option("--send", help="Replay even to another system's topic, whose readers see them too."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Send dead letters back to the topic they came from, once each."""
    from streamclf.topology.client import Client

    outcome = Client(settings).dead_letters.replay(reason=reason, sources=set(sources or ()), send=send)
    for source in outcome.lost:
        note(f"{source} cannot be replayed: it has no copy, and its topic no longer gives or takes it")
    for topic, count in Counter(source.partition("/")[0] for source in outcome.attached).items():
        note(
            f"left {counted(count, 'dead letter')} from {topic}, which is not streamclf's own topic. "
            f"Have its producer send them again, or add --send --set documents_topic={topic}"
        )
    unknown = _note_unknown(sources, [*outcome.replayed, *outcome.lost, *outcome.attached])
    print_json(outcome.model_dump()) if as_json else print(
        f"Replayed {counted(len(outcome.replayed), 'dead letter')}."
    )
    if outcome.lost or outcome.attached or unknown:
        raise typer.Exit(1)


@app.command()
@with_settings()
def dismiss(
    settings: "Settings", sources: Sources = None, reason: OnlyReason = None, as_json: AsJson = False
) -> None:
    """Take dead letters off the list without sending them."""
    from streamclf.topology.client import Client

    dismissed = Client(settings).dead_letters.dismiss(reason=reason, sources=set(sources or ()))
    unknown = _note_unknown(sources, dismissed)
    print_json({"dismissed": dismissed}) if as_json else print(
        f"Dismissed {counted(len(dismissed), 'dead letter')}."
    )
    if unknown:
        raise typer.Exit(1)


def _note_unknown(asked: list[str] | None, found: list[str]) -> bool:
    unknown = sorted(set(asked or ()) - set(found))
    for source in unknown:
        note(f"{source} is not among the dead letters; `streamclf dead-letters list` shows them")
    return bool(unknown)
