"""The commands that put documents and labels into a topology, and read from it."""

import sys
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.corpora import Reading, with_input_flags
from streamclf.cli.flags import with_settings
from streamclf.cli.new_topics import noting_creation
from streamclf.cli.output import AsJson, counted, note, print_json, printable, progress
from streamclf.errors import ExtractionError, RequestError

if TYPE_CHECKING:
    from streamclf.topology.settings import Settings


@with_settings()
@with_input_flags
def send(
    settings: "Settings",
    files: Annotated[
        list[str] | None, typer.Argument(help="Files, folders, tables, or - for standard input.")
    ] = None,
    text: Annotated[list[str] | None, typer.Option(help="A text to send; may be repeated.")] = None,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Send documents to be classified. `streamclf tail` shows their results."""
    from streamclf.corpus import read_inputs
    from streamclf.topology.client import Client

    if not (files or text):
        raise RequestError("name the files to send, or - for standard input, or give --text")
    sent = refused = 0
    with (
        Client(settings) as client,
        noting_creation(client, settings.documents_topic),
        progress("Sending") as update,
        client.batch() as batch,
    ):
        inputs = read_inputs(
            files or [],
            **reading,
            message_paths=(settings.id_field, *settings.text_fields) if settings.expects_records else (),
            max_bytes=settings.max_document_bytes,
            progress=update,
            idle=batch.flush,
            note=note,
        )
        for given in text or []:
            batch.send(given)
            sent += 1
        for item in inputs:
            try:
                if item.error:
                    raise item.error
                if item.record:
                    batch.send_record(item.record, key=item.id)
                else:
                    batch.send(item.text or item.data or b"", id=item.id, meta=item.meta)
                sent += 1
            except (ExtractionError, RequestError) as error:
                note(f"{item.source} was not sent: {error}")
                refused += 1
    if as_json:
        print_json({"sent": sent, "refused": refused})
    else:
        print(f"Sent {counted(sent, 'document')} to {settings.documents_topic}.")
    if refused:
        raise typer.Exit(1)


class Stream(StrEnum):
    RESULTS = "results"
    REVIEW = "review"


@with_settings()
def tail(
    settings: "Settings",
    stream: Annotated[Stream, typer.Argument(help="Which topic to follow.")] = Stream.RESULTS,
    last: Annotated[int, typer.Option("--last", "-n", min=0, help="Start this many results back.")] = 10,
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Start with all that Kafka holds.")
    ] = False,
    count: Annotated[int | None, typer.Option(min=0, help="Stop after this many.")] = None,
    timeout: Annotated[float | None, typer.Option(min=0, help="Stop after this many idle seconds.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print results as they arrive: short lines on a terminal, JSON Lines anywhere else."""
    from streamclf.model.results import read_result
    from streamclf.topology.client import Client

    readable = sys.stdout.isatty() and not as_json
    with Client(settings) as client:
        topic = settings.results_topic if stream is Stream.RESULTS else settings.review_topic
        messages = client.tail(topic, last=None if from_start else last, timeout=timeout)
        for value in islice(filter(None, (message.value() for message in messages)), count):
            if readable:
                result = read_result(value)
                mark = "by a person" if result.by == "human" else "review" if result.review else ""
                mark = f"by rule {result.rule.number}" if result.rule else mark
                if result.review and result.parent and not result.parent.review:
                    mark += f", but surely {result.parent.label}"
                print(printable(f"{result.confidence:4.0%}  {result.answer or '-'}  {result.id}  {mark}"))
            else:
                # Meta and records are copied as they came, perhaps over several lines.
                sys.stdout.buffer.write(value.replace(b"\n", b" ").replace(b"\r", b" ") + b"\n")
            sys.stdout.flush()


@with_settings()
def export(
    settings: "Settings",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .jsonl, .jsonl.gz or .csv file; else standard output."),
    ] = None,
) -> None:
    """Write all labelled examples to a file that `train` and `teach` can read."""
    from streamclf.corpus import write_corpus
    from streamclf.topology.client import Client

    with Client(settings) as client:
        if not client.training_set.catch_up():
            note("Some feedback is left out: no trainer has taken it in yet.")
        examples = client.training_set.examples()
        note(f"Exported {counted(write_corpus(examples, output), 'example')}.")
