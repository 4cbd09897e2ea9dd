"""The `streamclf` command: its subcommands, and how errors reach the user."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from streamclf.errors import StreamclfError

app = typer.Typer(
    help="A text classifier that lives on Kafka. Try `streamclf demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for name in ("train", "evaluate", "classify", "extract", "compare", "console", "demo"):
    if find_spec(f"streamclf.cli.{name}"):
        app.command()(getattr(import_module(f"streamclf.cli.{name}"), name))


def main() -> None:
    try:
        app(prog_name="streamclf")
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (StreamclfError, OSError) as error:
        sys.exit(f"error: {error}")
