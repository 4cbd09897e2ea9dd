"""What the commands that read corpora and tables share."""

from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.output import note

if TYPE_CHECKING:
    from streamclf.corpus import Report


def _column(role: str) -> object:
    return typer.Option(
        f"--{role}-column", metavar="NAME", help=f"The column that holds the {role}: its name, or its number."
    )


TextColumn = Annotated[str | None, _column("text")]
LabelColumn = Annotated[str | None, _column("label")]
IdColumn = Annotated[str | None, _column("id")]


def show_report(report: "Report") -> None:
    """Tell, on standard error, what was left out of a corpus and what it repeats."""
    for line in report.losses() + report.repeats():
        note(line)
