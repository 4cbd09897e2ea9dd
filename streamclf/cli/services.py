"""The commands that run until they are stopped: `worker`, `trainer` and `up`."""

from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.flags import with_settings

if TYPE_CHECKING:
    from streamclf.topology.settings import Settings


def begin(service: str, settings: "Settings") -> None:
    from streamclf.topology.runtime.logs import configure_logs
    from streamclf.topology.runtime.supervisor import stop_with_supervisor

    configure_logs(service, settings.log_format)
    stop_with_supervisor()


@with_settings("label_topics", "http_port")
def worker(settings: "Settings") -> None:
    """Classify the documents topic with the live model. Start more to share the work."""
    begin("worker", settings)
    from streamclf.topology.worker.service import Worker

    Worker(settings).run()


@with_settings("retrain_interval", "recipe", "teacher", "label_topics", "http_port")
def trainer(settings: "Settings") -> None:
    """Turn feedback into examples, and examples into models. A second trainer stands by."""
    begin("trainer", settings)
    from streamclf.topology.trainer.service import Trainer

    Trainer(settings).run()


@with_settings("retrain_interval", "recipe", "teacher", "label_topics", "console_port", "console_host")
def up(
    settings: "Settings",
    workers: Annotated[int, typer.Option(min=1, help="How many workers to run.")] = 1,
    console: Annotated[bool, typer.Option(help="Run the annotators' console too.")] = True,
) -> None:
    """Run workers, a trainer and the console, and start each again if it dies."""
    from streamclf.topology.runtime.supervisor import Supervisor

    begin("up", settings)
    with Supervisor(settings, ["trainer", *["worker"] * workers, *["console"] * console]) as supervisor:
        supervisor.run()
