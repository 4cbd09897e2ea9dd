"""`streamclf teach`"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.corpora import LabelColumn, TextColumn, show_report
from streamclf.cli.flags import with_settings
from streamclf.cli.output import AsJson, counted, note, print_json, printable, progress
from streamclf.errors import ExtractionError, RequestError

if TYPE_CHECKING:
    from streamclf.topology.settings import Settings


@with_settings()
def teach(
    settings: "Settings",
    corpus: Annotated[Path, typer.Argument(help="Labelled examples: a table, or a folder for each label.")],
    annotator: Annotated[
        str | None, typer.Option(help="Whose labels these are; the corpus's name by default.")
    ] = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    as_json: AsJson = False,
) -> None:
    """Send a corpus to the trainer, as feedback."""
    from streamclf.corpus import open_corpus
    from streamclf.corpus.source import display_name
    from streamclf.topology.client import Client
    from streamclf.topology.messages import MAX_LABEL_CHARS
    from streamclf.topology.status import read_heartbeats

    annotator = (
        annotator or display_name("stdin" if str(corpus) == "-" else corpus.resolve().name)[:MAX_LABEL_CHARS]
    )
    labels, refused = Counter[str](), 0
    with Client(settings) as client:
        with progress("Teaching") as update, client.batch() as batch:
            examples = open_corpus(
                corpus, text_column=text_column, label_column=label_column, progress=update
            )
            for number, (text, label) in enumerate(examples, 1):
                try:
                    batch.feedback(label, text=text, annotator=annotator)
                    labels[label] += 1
                except (ExtractionError, RequestError) as error:
                    note(f"example {number} was not sent: {error}")
                    refused += 1
        show_report(examples.report)
        if as_json:
            print_json(
                {"examples": labels.total(), "labels": labels, "annotator": annotator, "refused": refused}
            )
        else:
            print(
                printable(
                    f"Sent {counted(labels.total(), 'example')} of {counted(len(labels), 'label')}, "
                    f"as annotator {annotator}."
                )
            )
        if not any(beat.role == "trainer" for beat in read_heartbeats(client.topology)):
            note("No trainer is running. They wait in Kafka for `streamclf trainer` or `streamclf up`.")
    if refused:
        raise typer.Exit(1)
