"""`streamclf rules`: phrases that decide a label before the model does."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamclf.cli.flags import with_settings
from streamclf.cli.output import AsJson, counted, note, print_json, print_table, progress
from streamclf.errors import StreamclfError

if TYPE_CHECKING:
    from streamclf.corpus.rules import Rule
    from streamclf.model.classifier import Classifier
    from streamclf.topology.settings import Settings

_LISTS = re.compile("[,;，；、]").search

app = typer.Typer(
    help="Manage rules, which give a fixed label to texts that contain a phrase.", no_args_is_help=True
)


@app.command("set")
@with_settings()
def set_rules(
    settings: "Settings",
    file: Annotated[
        Path, typer.Argument(help="A table with the columns label, contains and perhaps unless.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what they would match.")] = False,
    as_json: AsJson = False,
) -> None:
    """Replace all rules, and show how many sampled documents each matches. The first match wins."""
    from streamclf.corpus.rules import read_rules
    from streamclf.topology.client import Client

    rules = read_rules(file)
    with Client(settings) as client:
        with progress("Reading the stream"):
            tried = client.pool.try_rules(rules)
        if not dry_run:
            client.rules.set(rules)
    rows = [row | counts for row, counts in zip(_rows(rules), tried.counts, strict=True)]
    if as_json:
        print_json({"pool": tried.documents, "rules": rows})
    else:
        _print(rows)
        taken = sum(row["takes"] for row in rows)
        print(
            f"\nThey take {taken:,} of the pool's {counted(tried.documents, 'document')}."
            if tried.documents
            else "\nThe pool has no documents to try them on."
        )
        done = "Nothing was changed." if dry_run else f"Set {counted(len(rules), 'rule')}."
        print(done)
    _note_slips(rules, tried.unknown, "the live model")


def file_classifier(model: Path, table: Path | None) -> "Classifier":
    """For `--rules`."""
    from streamclf import Classifier, Model, read_rules

    loaded = Classifier(Model.load(model), read_rules(table) if table else ())
    _note_slips(loaded.rules, loaded.labels[len(loaded.model.labels) :], "the model")
    return loaded


def _note_slips(rules: Sequence["Rule"], unknown: Sequence[str], model: str) -> None:
    """What a table may say, but more often says by mistake."""
    if unknown:
        note(f"only rules will give these labels, which {model} lacks: {', '.join(unknown)}")
    cells = [cell for rule in rules for cell in (rule.contains, rule.unless) if cell]
    if all(len(cell) == 1 for cell in cells) and (lists := [cell[0] for cell in cells if _LISTS(cell[0])]):
        note(f"{lists[0]!r} is one phrase, which a text must hold whole; put | between phrases")


@app.command("list")
@with_settings()
def list_rules(
    settings: "Settings",
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a table to edit and set again.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the live rules, in the order in which they are tried."""
    from streamclf.corpus.rules import phrases_cell
    from streamclf.corpus.writer import csv_header, csv_lines
    from streamclf.topology.client import Client

    if as_csv and as_json:
        raise StreamclfError("give --csv or --json, not both")
    with Client(settings) as client:
        rules = client.rules.rules()
    if as_json:
        print_json(_rows(rules))
    elif as_csv:
        lines = csv_lines(
            (rule.label, phrases_cell(rule.contains), phrases_cell(rule.unless)) for rule in rules
        )
        sys.stdout.buffer.write(csv_header(["label", "contains", "unless"]) + lines)
    elif rules:
        _print(_rows(rules))
    else:
        print("There are no rules. `streamclf rules set FILE` sets some.")


@app.command()
@with_settings()
def clear(settings: "Settings") -> None:
    """Remove all rules, so that the model answers alone."""
    from streamclf.topology.client import Client

    with Client(settings) as client:
        client.rules.clear()
    print("There are no rules now.")


def _rows(rules: Sequence["Rule"]) -> list[dict[str, Any]]:
    return [
        {"number": number, "label": rule.label, "contains": rule.contains, "unless": rule.unless}
        for number, rule in enumerate(rules, 1)
    ]


def _print(rows: list[dict[str, Any]]) -> None:
    cells = [[" | ".join(cell) if isinstance(cell, tuple) else cell for cell in row.values()] for row in rows]
    print_table(list(rows[0]), cells)
