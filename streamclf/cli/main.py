"""The `streamclf` command: its subcommands, and how errors reach the user."""

import io
import os
import sys
from typing import Annotated, Any

import typer

from streamclf.cli import (
    audit,
    classify,
    compare,
    console,
    curation,
    dead_letters,
    demo,
    evaluate,
    extract,
    forget,
    models,
    reclassify,
    rules,
    segmenter,
    services,
    status,
    stream,
    subjects,
    teach,
    topics,
    train,
    wait,
)
from streamclf.cli.flags import Command
from streamclf.errors import StreamclfError

app = typer.Typer(
    help="A text classifier that lives on Kafka. Try `streamclf demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"streamclf {version('streamclf')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def _panel(title: str, *commands: Command) -> None:
    for command in commands:
        app.command(rich_help_panel=title)(command)


_panel("Start here", demo.demo)
_panel("Without Kafka", train.train, evaluate.evaluate, audit.audit, classify.classify, extract.extract)
_panel("Other training methods", compare.compare, segmenter.segmenter)
_panel("Services", services.up, services.worker, services.trainer, console.console, services.serve)
_panel("With Kafka", teach.teach, stream.send, stream.tail, wait.wait, status.status, status.settings)
_panel("With Kafka", stream.export, subjects.subjects, reclassify.reclassify, forget.forget, topics.topics)
for name, group in (
    ("models", models.app),
    ("rules", rules.app),
    ("labels", curation.labels),
    ("feedback", curation.feedback),
    ("dead-letters", dead_letters.app),
):
    app.add_typer(group, name=name, rich_help_panel="With Kafka")


def _plain_switches(command: Any) -> Any:
    """Typer's help would show `<bool>` after a switch, as if it took a value."""
    for parameter in command.get_params(typer.Context(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _plain_switches(subcommand)
    return command


def main() -> None:
    # Whatever the locale: no other encoding holds Chinese and Tibetan both, and JSON is UTF-8.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        _plain_switches(typer.main.get_command(app))(prog_name="streamclf")
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (StreamclfError, OSError) as error:
        sys.exit(f"error: {error}")
