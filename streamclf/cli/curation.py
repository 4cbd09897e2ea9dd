"""`streamclf labels` and `streamclf feedback`: changes to the training set."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.flags import read_time, with_settings
from streamclf.cli.new_topics import noting_creation
from streamclf.cli.output import AsJson, counted, local_time, note, print_json, print_table, printable
from streamclf.corpus.label_sets import WITHDRAWN, as_given
from streamclf.errors import RequestError

if TYPE_CHECKING:
    from streamclf.corpus.label_sets import Given
    from streamclf.topology.client import Client
    from streamclf.topology.client.training_set import Change, TrainingSetClient
    from streamclf.topology.settings import Settings

labels = typer.Typer(help="List, describe, rename, merge and drop labels.", no_args_is_help=True)
feedback = typer.Typer(help="Send a correction; list, accept and retract feedback.", no_args_is_help=True)


Annotator = Annotated[str | None, typer.Option(help="Only this annotator's feedback.")]
Unnamed = Annotated[bool, typer.Option("--unnamed", help="Only feedback that named no annotator.")]
SetsOnly = Annotated[bool, typer.Option("--sets", help="Only feedback with several labels or none.")]
Since = Annotated[
    datetime | None, typer.Option(parser=read_time, metavar="TIME", help="Only feedback from then on.")
]
Until = Annotated[
    datetime | None, typer.Option(parser=read_time, metavar="TIME", help="Only feedback up to then.")
]


def _training_set(settings: "Settings") -> "TrainingSetClient":
    from streamclf.topology.client import Client

    return Client(settings).training_set


def _report(change: "Change") -> None:
    if change.applied:
        print(f"Changed {counted(change.examples, 'example')}. The next model follows.")
    else:
        print(f"This will change {counted(change.examples, 'example')}, as soon as a trainer takes it in.")


def note_other_kind(client: "Client") -> None:
    """For feedback that is not one label."""
    from streamclf.kafka.rights import Forbidden
    from streamclf.topology.examples import OTHER_KIND

    with suppress(Forbidden):
        catalogue = client.models.catalogue()
        trained = next((each for each in catalogue.versions if each.verdict == "passed"), None)
        if (live := catalogue.find(catalogue.live)) and not (
            live.multi_label or (trained and trained.multi_label)
        ):
            note(f"The trainer sets feedback aside where {OTHER_KIND}.")


@labels.command("list")
@with_settings()
def list_labels(settings: "Settings", as_json: AsJson = False) -> None:
    """Show each label with its number of examples."""
    training_set = _training_set(settings)
    counts = training_set.summary().labels
    counts |= {each.label: 0 for each in training_set.descriptions() if each.label not in counts}
    print_json(counts) if as_json else print_table(["label", "examples"], counts.items())


@labels.command("import")
@with_settings()
def import_labels(
    settings: "Settings",
    file: Annotated[
        Path, typer.Argument(help="A table: label, and perhaps description, keywords, precision.")
    ],
) -> None:
    """Define labels by name, description and keywords. That is enough for a first model."""
    from streamclf.corpus.descriptions import read_descriptions

    descriptions = read_descriptions(file)
    applied = _training_set(settings).describe(descriptions).applied
    then = "The next model follows." if applied else "They wait in Kafka for a trainer."
    print(f"Described {counted(len(descriptions), 'label')}. {then}")


@labels.command()
@with_settings()
def rename(
    settings: "Settings",
    old: Annotated[str, typer.Argument(help="The present name.")],
    new: Annotated[str, typer.Argument(help="The new name.")],
) -> None:
    """Give a label another name."""
    _relabel(settings, new, lambda training_set: training_set.rename(old, new))


@labels.command()
@with_settings()
def merge(
    settings: "Settings",
    names: Annotated[list[str], typer.Argument(metavar="LABEL...")],
    into: Annotated[str | None, typer.Option(help="The label that remains; the last one by default.")] = None,
) -> None:
    """Join labels into one."""
    if into is None:
        *names, into = names
    if not names:
        raise RequestError("name at least two labels to merge")
    _relabel(settings, into, lambda training_set: training_set.merge(names, into))


def _relabel(settings: "Settings", to: str, change: Callable[["TrainingSetClient"], "Change"]) -> None:
    from streamclf.topology.client import Client

    with Client(settings) as client:
        before = client.rules.rules()
        _report(change(client.training_set))
        if changed := sum(old != new for old, new in zip(before, client.rules.rules(), strict=False)):
            print(printable(f"Changed the label of {counted(changed, 'rule')} to {to}."))


@labels.command()
@with_settings()
def drop(settings: "Settings", names: Annotated[list[str], typer.Argument(metavar="LABEL...")]) -> None:
    """Delete labels, with their examples. To keep a copy, run `streamclf export` first."""
    _report(_training_set(settings).drop(names))


@feedback.command()
@with_settings()
def send(
    settings: "Settings",
    names: Annotated[
        list[str] | None, typer.Argument(metavar="LABEL...", help="Several, for a multi-label model.")
    ] = None,
    none: Annotated[bool, typer.Option("--none", help="The document has none of the labels.")] = False,
    id: Annotated[str | None, typer.Option(help="The document's id.")] = None,
    source: Annotated[str | None, typer.Option(help="Or a result's source.")] = None,
    text: Annotated[str | None, typer.Option(help="Or the text itself.")] = None,
    annotator: Annotated[str | None, typer.Option(help="The name of who gave the label.")] = None,
) -> None:
    """Label one document, named by --id, --source or --text."""
    from streamclf.topology.client import Client

    if none == bool(names):
        raise RequestError("name the document's label, or its labels, or give --none")
    given = list(dict.fromkeys(names or []))
    with Client(settings) as client, noting_creation(client, settings.feedback_topic):
        client.feedback(
            given[0] if len(given) == 1 else given, id=id, source=source, text=text, annotator=annotator
        )
        if len(given) != 1:
            note_other_kind(client)
    print(f"Sent to {settings.feedback_topic}.")


@feedback.command("list")
@with_settings()
def list_feedback(
    settings: "Settings",
    annotator: Annotator = None,
    unnamed: Unnamed = False,
    since: Since = None,
    until: Until = None,
    sets: SetsOnly = False,
    as_json: AsJson = False,
) -> None:
    """Show feedback that was set aside as harmful, and why. With a filter, show all that matches."""
    from streamclf.topology.client import Client

    client, narrowed = Client(settings), annotator or unnamed or since or until or sets
    found = client.training_set.feedback(
        annotator=annotator, unnamed=unnamed, since=since, until=until, sets=sets
    )
    found = [(text, opinion) for text, opinion in found if narrowed or opinion.aside]
    names = ["time", "annotator", "label", "text", "reason"]
    rows = [
        (
            datetime.fromtimestamp(opinion.time).astimezone(),
            opinion.annotator,
            opinion.label,
            text,
            opinion.aside,
        )
        for text, opinion in found
    ]
    if as_json:
        print_json(
            [
                dict(zip(names, (at.isoformat(), who, _given(label), *rest), strict=True))
                for at, who, label, *rest in rows
            ]
        )
    elif rows:
        print_table(
            [*names[:-1], "set aside"],
            [
                (local_time(at), who or "", label, text[:40], "yes" * bool(why))
                for at, who, label, text, why in rows
            ],
        )
        for reason in dict.fromkeys(filter(None, (opinion.aside for _, opinion in found))):
            _explain(client, reason)
    else:
        print("No feedback matches." if narrowed else "No feedback is set aside.")


def _given(label: str) -> "Given | None":
    return None if label == WITHDRAWN else as_given(label)


def _explain(client: "Client", reason: str) -> None:
    print("\n" + printable(f"Set aside because {reason}"))
    if shifts := client.models.catalogue().shifts_behind(reason):
        texts = client.training_set.texts(key for shift in shifts for key in shift.examples)
        examples = [" | ".join(texts[key][:25] for key in shift.examples if key in texts) for shift in shifts]
        rows = [(s.before, s.after or "-", s.count, shown) for s, shown in zip(shifts, examples, strict=True)]
        print_table(["answer now", "if accepted", "texts", "for example"], rows)


@feedback.command()
@with_settings()
def accept(
    settings: "Settings",
    annotator: Annotator = None,
    unnamed: Unnamed = False,
    since: Since = None,
    until: Until = None,
    sets: SetsOnly = False,
) -> None:
    """Train on feedback that was set aside as harmful: all of it, or what the filters match."""
    _report(
        _training_set(settings).accept(
            annotator=annotator, unnamed=unnamed, since=since, until=until, sets=sets
        )
    )


@feedback.command()
@with_settings()
def retract(
    settings: "Settings",
    annotator: Annotator = None,
    unnamed: Unnamed = False,
    since: Since = None,
    until: Until = None,
    sets: SetsOnly = False,
    set_aside: Annotated[bool, typer.Option("--set-aside", help="Only what was set aside.")] = False,
) -> None:
    """Delete feedback. An example that had an earlier label goes back to it."""
    retracting = _training_set(settings).retract
    _report(
        retracting(
            annotator=annotator,
            unnamed=unnamed,
            since=since,
            until=until,
            sets=sets,
            set_aside_only=set_aside,
        )
    )
