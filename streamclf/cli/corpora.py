"""What the commands that read corpora and tables share."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamclf.cli.output import note

if TYPE_CHECKING:
    from streamclf.corpus import Report


def _column(role: str) -> object:
    return typer.Option(
        f"--{role}-column", metavar="NAME", help=f"The column that holds the {role}: its name, or its number."
    )


IdColumn = Annotated[str | None, _column("id")]


Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The encoding of text files, if it is not detected correctly."),
]
# The keywords that the flags give to `open_corpus` or `read_inputs`.
Reading = dict[str, Any]


def _columns(role: str, several: str) -> object:
    meaning = f"The column that holds the {role}: its name, or its number. Repeat it {several}."
    return Annotated[list[str] | None, typer.Option(f"--{role}-column", metavar="NAME", help=meaning)]


_SEPARATOR = typer.Option(metavar="TEXT", help="What separates several labels in a cell; '' for none.")
_WHOLE = typer.Option("--whole-files", help="Take a whole table as one document, not each row.")
_FLAGS = {
    "text_column": (_columns("text", "to join several"), None),
    "label_column": (_columns("label", "for a parent and then its child"), None),
    "label_separator": (Annotated[str | None, _SEPARATOR], None),
    "id_column": (IdColumn, None),
    "encoding": (Encoding, None),
    "whole_files": (Annotated[bool, _WHOLE], False),
}


def _with_flags(names: tuple[str, ...], command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's `reading` parameter into these flags."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        reading = {name: arguments.pop(name) for name in names}
        command(reading=reading, **arguments)

    parameters = [each for name, each in inspect.signature(command).parameters.items() if name != "reading"]
    for name in names:
        annotation, default = _FLAGS[name]
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    del run.__wrapped__
    return run


with_corpus_flags = partial(_with_flags, ("text_column", "label_column", "label_separator", "encoding"))
with_input_flags = partial(_with_flags, ("text_column", "id_column", "encoding", "whole_files"))


def show_report(report: "Report") -> None:
    """Tell, on standard error, what was left out of a corpus and what it repeats."""
    for line in report.losses() + report.repeats():
        note(line)
