"""Turning a command's `settings` parameter into flags."""

import inspect
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from streamclf.errors import SettingsError

Command = Callable[..., None]

# Setting: its type, its flag, and its help. The defaults are the settings' own.
_FLAGS: dict[str, tuple[Any, str, str]] = {
    "brokers": (str, "--brokers", "Kafka's addresses; 127.0.0.1:9092 by default."),
    "prefix": (str, "--prefix", "The start of every topic's and group's name; streamclf by default."),
    "config": (Path, "--config", "A TOML settings file; ./streamclf.toml by default."),
    "assignments": (list[str], "--set", "Any setting, as NAME=VALUE. `streamclf settings` lists them."),
    "recipe": (str, "--recipe", "The training method: a recipe's name, or a TOML file."),
    "teacher": (str, "--teacher", "A sentence-transformers model that helps guess labels."),
    "retrain_interval": (float, "--retrain-interval", "The fewest seconds between two trainings."),
    "label_topics": (bool, "--label-topics/--no-label-topics", "Also give each label its own topic."),
    "http_port": (int, "--http-port", "The port for probes and metrics; a free one by default."),
    "console_port": (int, "--port", "The console's port."),
    "console_host": (str, "--host", "The console's address. Any but 127.0.0.1 needs console_token."),
    "serve_port": (int, "--port", "The port to listen on; 8081 by default."),
    "serve_host": (str, "--host", "The address to listen on. Any but 127.0.0.1 needs serve_token."),
}


def with_settings(*extra: str) -> Callable[[Command], Command]:
    """Every such command gets the first four flags, and those named here."""
    names = [*extra, "brokers", "prefix", "config", "assignments"]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            from streamclf.topology.settings import Settings

            flags = {name: value for name in names if (value := arguments.pop(name)) is not None}
            command(settings=Settings.load(**_assigned(flags.pop("assignments", [])) | flags), **arguments)

        keyword = inspect.Parameter.KEYWORD_ONLY
        own = inspect.signature(command).parameters
        parameters = [
            parameter.replace(kind=keyword) for name, parameter in own.items() if name != "settings"
        ]
        for name in names:
            kind, flag, meaning = _FLAGS[name]
            option = typer.Option(flag, help=meaning, show_default=False, rich_help_panel="Settings")
            parameters.append(
                inspect.Parameter(name, keyword, default=None, annotation=Annotated[kind | None, option])
            )
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        del run.__wrapped__
        return run

    return decorate


def read_time(text: str) -> datetime:
    from streamclf.topology.settings import parse_time

    try:
        return parse_time(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def _assigned(assignments: list[str]) -> dict[str, Any]:
    from streamclf.topology.settings import PROPERTY_TABLES

    given: dict[str, Any] = {table: {} for table in PROPERTY_TABLES}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise SettingsError("--set takes NAME=VALUE")
        table, dot, inner = name.partition(".")
        if dot and table in PROPERTY_TABLES:
            given[table][inner] = value
        else:
            given[name.replace("-", "_")] = value
    return given
