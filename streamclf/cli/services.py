"""The commands that run until they are stopped: `worker`, `trainer`, `serve` and `up`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.flags import with_settings
from streamclf.errors import SettingsError

if TYPE_CHECKING:
    from streamclf.topology.settings import Settings


def begin(service: str, settings: "Settings") -> None:
    from streamclf.topology.runtime.logs import configure_logs
    from streamclf.topology.runtime.supervisor import stop_with_supervisor

    configure_logs(service, settings.log_format)
    stop_with_supervisor()


@with_settings("label_topics", "http_port")
def worker(settings: "Settings") -> None:
    """Run a worker, which classifies the documents topic. Start more to share the work."""
    begin("worker", settings)
    from streamclf.topology.worker.service import Worker

    Worker(settings).run()


@with_settings("retrain_interval", "recipe", "teacher", "label_topics", "http_port")
def trainer(settings: "Settings") -> None:
    """Run the trainer, which makes new models from feedback. A second one would stand by."""
    begin("trainer", settings)
    from streamclf.topology.trainer.service import Trainer

    Trainer(settings).run()


@with_settings("serve_port", "serve_host")
def serve(
    settings: "Settings",
    model: Annotated[
        Path | None, typer.Argument(help="A model file. Without one, it follows the live model and rules.")
    ] = None,
    rules: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of rules for that file.")
    ] = None,
) -> None:
    """Answer `POST /classify` over HTTP, for programs that need the label at once."""
    if rules and not model:
        raise SettingsError("--rules goes with a model file; for the live model, run `streamclf rules set`")
    begin("serve", settings)
    from streamclf.cli.rules import file_classifier
    from streamclf.serve.server import Server

    Server(settings, file_classifier(model, rules) if model else None).run()


@with_settings("retrain_interval", "recipe", "teacher", "label_topics", "console_port", "console_host")
def up(
    settings: "Settings",
    workers: Annotated[int, typer.Option(min=1, help="How many workers to run.")] = 1,
    console: Annotated[bool, typer.Option(help="Run the web console too.")] = True,
) -> None:
    """Run everything: workers, the trainer and the web console. Each is restarted if it dies."""
    from streamclf.topology.runtime.supervisor import Supervisor

    begin("up", settings)
    with Supervisor(settings, ["trainer", *["worker"] * workers, *["console"] * console]) as supervisor:
        supervisor.run()
