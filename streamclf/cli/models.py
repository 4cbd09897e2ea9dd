"""`streamclf models`: the versions in the models topic, and which one is live."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.flags import with_settings
from streamclf.cli.output import AsJson, local_time, print_json, print_table
from streamclf.cli.targets import check_target

if TYPE_CHECKING:
    from streamclf.topology.registry import Registry
    from streamclf.topology.settings import Settings

app = typer.Typer(help="List, publish, promote and roll back models.", no_args_is_help=True)

_VERSION_HELP = "A version from `models list`, or its first characters."


def _registry(settings: "Settings") -> "Registry":
    from streamclf.topology.client import Client

    return Client(settings).models


@app.command("list")
@with_settings()
def list_models(settings: "Settings", as_json: AsJson = False) -> None:
    """Show the kept versions, newest first, with their out-of-fold scores and the gate's verdicts."""
    catalogue = _registry(settings).catalogue()
    if as_json:
        return print_json(
            [
                found.model_dump(mode="json") | {"live": found.version == catalogue.live}
                for found in catalogue.versions
            ]
        )
    if not catalogue.versions:
        return print("There is no model yet. Teach a corpus, or publish a model file.")
    marks = {catalogue.after_release: "next", catalogue.live: "held" if catalogue.hold else "live"}
    print_table(
        ["", "version", "time", "recipe", "examples", "labels", "accuracy", "macro F1", "verdict"],
        [
            (
                *(marks.get(found.version, ""), found.version, local_time(found.time)),
                *(found.recipe, found.examples, len(found.labels)),
                f"{found.scores.accuracy:.1%}" if found.scores else "-",
                f"{found.scores.macro.f1:.1%}" if found.scores else "-",
                f"{found.verdict}: {found.reason}",
            )
            for found in catalogue.versions
        ],
    )


@app.command()
@with_settings()
def publish(
    settings: "Settings", file: Annotated[Path, typer.Argument(help="From `streamclf train`.")]
) -> None:
    """Make a model file live."""
    from streamclf.model import Model

    model = Model.load(file)
    print(f"Model {_registry(settings).publish(model)} is live.")


@app.command()
@with_settings()
def promote(settings: "Settings", version: Annotated[str, typer.Argument(help=_VERSION_HELP)]) -> None:
    """Make a kept version live, whatever its verdict. The trainer's next model may replace it."""
    print(f"Model {_registry(settings).promote(version)} is live.")


@app.command()
@with_settings()
def rollback(
    settings: "Settings", version: Annotated[str | None, typer.Argument(help=_VERSION_HELP)] = None
) -> None:
    """Go back to the model before the live one, or to VERSION, and stay there until `models release`."""
    registry = _registry(settings)
    print(f"Model {registry.rollback(version)} is live, and stays until `streamclf models release`.")
    print(f"As things stand, that would make model {registry.catalogue().after_release} live.")


@app.command()
@with_settings()
def release(settings: "Settings") -> None:
    """End a rollback: the newest model that passed the gate goes live."""
    live = _registry(settings).release()
    print(f"Model {live} is live, and no rollback holds it." if live else "There is no model yet.")


@app.command()
@with_settings()
def save(
    settings: "Settings",
    file: Annotated[Path, typer.Argument(help="Where to write the model.")],
    version: Annotated[str | None, typer.Option(help=_VERSION_HELP)] = None,
) -> None:
    """Write the live model, or another version, to a file for `classify` and `evaluate`."""
    from streamclf.model.file import MAGIC

    check_target(file, "model", lambda start: start.startswith(MAGIC))
    model = _registry(settings).load(version)
    model.save(file)
    print(f"Saved model {model.version} as {file}.")
