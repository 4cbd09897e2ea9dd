"""The `streamclf` command: its subcommands, and how errors reach the user."""

import io
import os
import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from streamclf.cli import curation, dead_letters, models, services, status, stream
from streamclf.errors import StreamclfError

app = typer.Typer(
    help="A text classifier that lives on Kafka. Try `streamclf demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for name in ("demo", "train", "evaluate", "classify", "extract", "compare", "segmenter", "console"):
    if find_spec(f"streamclf.cli.{name}"):
        app.command()(getattr(import_module(f"streamclf.cli.{name}"), name))
for command in (services.up, services.worker, services.trainer):
    app.command(rich_help_panel="Services")(command)
for command in (stream.teach, stream.send, stream.tail, stream.export, status.status, status.settings):
    app.command(rich_help_panel="With Kafka")(command)
for name, group in (
    ("models", models.app),
    ("labels", curation.labels),
    ("feedback", curation.feedback),
    ("dead-letters", dead_letters.app),
):
    app.add_typer(group, name=name, rich_help_panel="With Kafka")


def main() -> None:
    # Whatever the locale: no other encoding holds Chinese and Tibetan both, and JSON is UTF-8.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="streamclf")
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (StreamclfError, OSError) as error:
        sys.exit(f"error: {error}")
