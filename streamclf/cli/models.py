"""`streamclf models`: the versions in the models topic, and which one is live."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.corpora import Reading, with_input_flags
from streamclf.cli.flags import with_settings
from streamclf.cli.new_topics import noting_creation
from streamclf.cli.output import AsJson, counted, local_time, print_json, print_table, printable, progress
from streamclf.cli.targets import check_target
from streamclf.errors import ModelError, RequestError

if TYPE_CHECKING:
    from streamclf.learning.gate.difference import Difference
    from streamclf.model import Model
    from streamclf.topology.client import Client
    from streamclf.topology.registry import Registry
    from streamclf.topology.settings import Settings

app = typer.Typer(help="List, compare, publish, promote and roll back models.", no_args_is_help=True)

_VERSION_HELP = "A version from `models list`, or its first characters."
_MODEL_HELP = "A model file, a version from `models list`, or `live`."
_SHOWN_CHANGES, _EXCERPT_CHARS = 15, 80


def _registry(settings: "Settings") -> "Registry":
    from streamclf.topology.client import Client

    return Client(settings).models


@app.command("list")
@with_settings()
def list_models(settings: "Settings", as_json: AsJson = False) -> None:
    """Show the stored models, newest first, with their accuracy and whether each was allowed live."""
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
    from streamclf.topology.client import Client

    model = Model.load(file)
    with Client(settings) as client, noting_creation(client, settings.models_topic):
        print(f"Model {client.models.publish(model)} is live.")


@app.command()
@with_settings()
def promote(settings: "Settings", version: Annotated[str, typer.Argument(help=_VERSION_HELP)]) -> None:
    """Make a stored model live, even a refused one. The trainer's next model may replace it."""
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
    """End a rollback: the newest model that was not refused or held goes live."""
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


@app.command()
@with_settings()
@with_input_flags
def diff(
    settings: "Settings",
    a: Annotated[str, typer.Argument(help=_MODEL_HELP)],
    b: Annotated[str, typer.Argument(help="The model to compare with it, named likewise.")],
    unlabelled: Annotated[
        Path | None, typer.Option(help="Texts to compare them on, in place of the stream's.")
    ] = None,
    examples: Annotated[int, typer.Option(min=0, help="How many texts to show of each change.")] = 3,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Show which documents, in a sample of the stream, would get another answer if B replaced A."""
    from streamclf.cli.pools import read_pool
    from streamclf.learning.gate.difference import difference
    from streamclf.topology.client import Client

    with Client(settings) as client, progress("Comparing"):
        first, second = _named(client, a), _named(client, b)
        if unlabelled:
            found = difference(first, second, list(read_pool(unlabelled, reading)), examples=examples)
        elif settings.pool_size and (pool := client.pool.documents()):
            found = difference(first, second, [d.text for d in pool], [d.source for d in pool], examples)
        else:
            cause = (
                f"{settings.documents_topic} holds no document" if settings.pool_size else "pool_size is 0"
            )
            raise RequestError(f"the pool is empty, since {cause}; give texts with --unlabelled FILE")
    print_json(asdict(found)) if as_json else _show(found)


def _named(client: "Client", name: str) -> "Model":
    from streamclf.model import Model

    if Path(name).is_file():
        return Model.load(name)
    if name != "live" and not re.fullmatch("[0-9a-f]+", name):
        raise ModelError(f"{name} is no model file, and no version; `streamclf models list` shows those")
    return client.models.load(None if name == "live" else name)


def _show(found: "Difference") -> None:
    a, b, total = found.before, found.after, found.documents
    print(
        f"From A ({a.version}) to B ({b.version}), {found.changed:,} of {counted(total, 'document')} "
        f"get another answer ({found.changed / total:.1%}). "
        f"A is confident of {sum(change.confident for change in found.changes):,} of those."
    )
    print(f"Flagged for review: {a.flagged / total:.1%} by A, {b.flagged / total:.1%} by B.")
    for warning in found.warnings:
        print(printable(f"Warning: {warning}."))
    print()
    print_table(
        ["label", "A", "B"],
        [
            (label, *(f"{side.answers[label]:,}" if label in side.answers else "-" for side in (a, b)))
            for label in a.answers | b.answers
        ],
    )
    for change in found.changes[:_SHOWN_CHANGES]:
        move = f"{change.before or '(no answer)'} -> {change.after or '(no answer)'}"
        print()
        print(printable(f"{move}: {counted(change.count, 'document')}, {change.confident:,} confident"))
        for example in change.examples:
            excerpt = " ".join(example.text.split())[:_EXCERPT_CHARS]
            print(printable("  ".join(filter(None, [" ", example.source, excerpt]))))
    if rest := found.changes[_SHOWN_CHANGES:]:
        print(f"\nand {counted(len(rest), 'smaller change')}, which --json lists")
