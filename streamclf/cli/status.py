"""The commands that show how things stand: `status` and `settings`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from streamclf.cli.flags import with_settings
from streamclf.cli.learning_status import learning_facts
from streamclf.cli.output import AsJson, counted, local_time, print_json, print_table, printable

if TYPE_CHECKING:
    from streamclf.topology.settings import Settings
    from streamclf.topology.status import Status


@with_settings()
def status(settings: "Settings", as_json: AsJson = False) -> None:
    """Show the live model, the services, the backlog and the live accuracy."""
    from streamclf.topology.client import Client

    with Client(settings) as client:
        found = client.status()
    if as_json:
        return print_json(found.model_dump(mode="json"))
    last = None
    for subject, fact in _facts(found):
        print(printable(f"{subject if subject != last else '':14}{fact}"))
        last = subject


@with_settings()
def settings(settings: "Settings", as_json: AsJson = False) -> None:
    """Show the settings in effect, from flags, variables and the settings file. Secrets are masked."""
    shown = settings.shown()
    if as_json:
        return print_json(shown)
    for table in [name for name, value in shown.items() if isinstance(value, dict)]:
        shown |= {f"{table}.{name}": value for name, value in shown.pop(table).items()}
    shown |= {name: ",".join(value) for name, value in shown.items() if isinstance(value, list)}
    print_table(
        ["setting", "value"], [(name, "" if value is None else value) for name, value in shown.items()]
    )


def _facts(status: "Status") -> Iterator[tuple[str, str]]:
    yield "Brokers", status.brokers
    if model := status.model:
        scored = f", {model.scores.accuracy:.1%} right in cross-validation" if model.scores else ""
        yield "Model", f"{model.version} ({model.recipe}, {local_time(model.time)})"
        yield "Model", f"{counted(len(model.labels), 'label')}, {counted(model.examples, 'example')}{scored}"
        if status.rolled_back:
            yield "Model", f"held by a rollback; `streamclf models release` makes {status.after_release} live"
    else:
        yield "Model", "none yet"
    if rules := status.rules:
        yield "Rules", f"{counted(rules.count, 'rule')} (version {rules.version}, {local_time(rules.time)})"
    for subject, beats in (("Workers", status.workers), ("Trainers", status.trainers)):
        if not beats:
            yield subject, "none running"
        for beat in beats:
            work = f", model {beat.model}, {beat.classified} results" if beat.model else ""
            yield (
                subject,
                f"{beat.instance}: {beat.state}{work}" + (f"; {beat.detail}" if beat.detail else ""),
            )
            if beat.waiting_feedback:
                yield subject, f"{beat.waiting_feedback} feedback messages wait for their documents' results"
    for topic in status.topics.values():
        lag = "" if topic.lag is None else f", {topic.lag} to do"
        yield "Topics", f"{topic.name}: {counted(topic.messages, 'message')}{lag}"
    for label, name in status.label_topics.items():
        yield "Label topics", f"{label}: {name}"
    yield from learning_facts(status)
    for warning in status.warnings:
        yield "Warning", warning
