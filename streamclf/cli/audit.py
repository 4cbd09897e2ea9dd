"""`streamclf audit`"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.corpora import Reading, show_report, with_corpus_flags
from streamclf.cli.flags import with_settings
from streamclf.cli.output import AsJson, counted, note, print_json, print_table, progress
from streamclf.cli.targets import check_target

if TYPE_CHECKING:
    from streamclf.learning.suspects import Suspect
    from streamclf.topology.settings import Settings

SHOWN, SHOWN_CHARACTERS = 20, 60
COLUMNS = ("index", "text", "label", "suggested", "score")


def _is_audit(start: bytes) -> bool:
    from streamclf.corpus.writer import csv_header

    return start.startswith((csv_header(COLUMNS), b'{"index":')) and b"suggested" in start


def _write(suspects: "list[Suspect]", output: Path) -> None:
    import msgspec

    from streamclf.corpus.writer import csv_header, csv_lines, label_cell, open_output, wants_csv

    with open_output(output) as out:
        if wants_csv(output):
            out.write(csv_header(COLUMNS))
            out.write(
                csv_lines(
                    (s.index, s.text, label_cell(s.label), label_cell(s.suggested), round(s.score, 3))
                    for s in suspects
                )
            )
        else:
            # The text last, so that a file's start shows what it is.
            rows = ({"index": s.index, "suggested": s.suggested} | asdict(s) for s in suspects)
            out.write(msgspec.json.Encoder().encode_lines(rows))


@with_settings()
@with_corpus_flags
def audit(
    settings: "Settings",
    corpus: Annotated[
        Path | None, typer.Argument(help="Labelled texts; by default the training set in Kafka.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write them all to a .csv, for Excel, or a .jsonl file."),
    ] = None,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """List the examples that are most likely to be mislabelled, with a suggestion for each."""
    from streamclf.corpus import open_corpus
    from streamclf.corpus.label_sets import joined
    from streamclf.corpus.writer import wants_csv
    from streamclf.learning import suspects

    if output:
        wants_csv(output)
        check_target(output, "list of suspects", _is_audit)
    with progress("Auditing") as update:
        if corpus:
            opened = open_corpus(corpus, **reading, progress=update)
            examples = [(example.text, example.label) for example in opened]
            show_report(opened.report)
        else:
            from streamclf.topology.client import Client

            with Client(settings) as client:
                if not client.training_set.catch_up():
                    note("Some feedback is left out: no trainer has taken it in yet.")
                examples = list(client.training_set.examples())
        texts, labels = [text for text, _ in examples], [label for _, label in examples]
        found = suspects.audit(texts, labels, progress=update)
    if output:
        _write(found, output)
    if as_json:
        print_json([asdict(suspect) for suspect in found])
    elif found and not output:
        rows = (
            (f"{s.score:.2f}", joined(s.label), joined(s.suggested), s.text[:SHOWN_CHARACTERS])
            for s in found[:SHOWN]
        )
        print_table(("Score", "Label", "Suggested", "Text"), rows)
    where = f", which are in {output}" if output else "; -o FILE writes them all" * (len(found) > SHOWN)
    note(f"Of {counted(len(examples), 'example')}, another label fits better for {len(found):,}{where}.")
