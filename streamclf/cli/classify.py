"""`streamclf classify`"""

import os
import stat
import sys
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated

import typer

from streamclf.cli.corpora import Reading, with_input_flags
from streamclf.cli.output import note, progress
from streamclf.errors import StreamclfError


@with_input_flags
def classify(
    model: Annotated[Path, typer.Argument(help="A model file, as `train` writes it.")],
    files: Annotated[
        list[str] | None,
        typer.Argument(help="Files, folders, tables (each row is a document), or - for standard input."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write to this .jsonl or .csv file; .gz compresses.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Write CSV that Excel opens.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON Lines, the default.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add the words that decided.")] = False,
    include_text: Annotated[bool, typer.Option("--include-text", help="Add each document's text.")] = False,
    keep_columns: Annotated[bool, typer.Option("--keep-columns", help="Keep the input's columns.")] = False,
    rules: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of rules, which answer before the model.")
    ] = None,
    *,
    reading: Reading,
) -> None:
    """Label files or rows with a model file. One that cannot be read gets the reason in its row."""
    from streamclf.cli.results import ResultWriter
    from streamclf.cli.rules import file_classifier
    from streamclf.corpus import read_inputs
    from streamclf.corpus.writer import open_output, wants_csv

    if as_csv and as_json:
        raise StreamclfError("give --csv or --json, not both")
    if not files and sys.stdin.isatty():
        raise StreamclfError("name the files to classify, or pipe texts in, one a line")
    files = files or ["-"]
    as_csv = (wants_csv(output) or as_csv) and not as_json
    written = _status(output)
    if written and stat.S_ISREG(written.st_mode):
        # A file that the shell has just made for our output, in a folder to read, is passed over instead.
        read = [*map(str, filter(None, [model, rules])), *files]
        _refuse_if_read(output or "standard output", written, read, in_folders=bool(output))
    loaded = file_classifier(model, rules)

    # Results that scroll by are their own sign of progress, and would tear a bar.
    bar = progress("Classifying") if output or not sys.stdout.isatty() else nullcontext(None)
    with open_output(output) as out, bar as update:
        results = ResultWriter(
            loaded, out, as_csv=as_csv, explain=explain, include_text=include_text, keep_columns=keep_columns
        )
        inputs = read_inputs(
            files,
            **reading,
            keep_columns=keep_columns,
            progress=update if sys.stderr.isatty() else None,
            idle=results.flush,
            note=note,
            skip=lambda path: _is_same(path, written),
        )
        results.write(inputs)

    if results.refused:
        for line in results.first_refusals:
            note(line)
        raise StreamclfError(
            f"{results.refused:,} of {results.count:,} documents could not be read; their rows say why"
        )
    if not results.count:
        note("found no documents to classify")
    elif output:
        note(f"wrote {results.count:,} results to {output}")


def _status(output: Path | None) -> os.stat_result | None:
    with suppress(OSError):
        return output.stat() if output else os.fstat(1)
    return None


def _refuse_if_read(output: object, written: os.stat_result, names: list[str], in_folders: bool) -> None:
    from streamclf.corpus.source import walk

    for name in names:
        if name == "-":
            is_read = os.path.samestat(os.fstat(0), written)
        else:
            paths = walk(Path(name)) if in_folders and Path(name).is_dir() else [Path(name)]
            is_read = any(_is_same(path, written) for path in paths)
        if is_read:
            raise StreamclfError(
                f"{output} is also an input, and would be overwritten; write outside the files and folders "
                "that are read"
            )


def _is_same(path: Path, written: os.stat_result | None) -> bool:
    return written is not None and path.is_file() and os.path.samestat(path.stat(), written)
