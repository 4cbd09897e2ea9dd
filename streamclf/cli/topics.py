"""`streamclf topics`: what to ask of the people who run the cluster."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.flags import with_settings
from streamclf.cli.output import AsJson, note, print_json, print_table

if TYPE_CHECKING:
    from streamclf.topology.settings import Settings


@with_settings("label_topics")
def topics(
    settings: "Settings",
    label: Annotated[list[str] | None, typer.Option(help="Add this label's topic; may be repeated.")] = None,
    create: Annotated[bool, typer.Option("--create", help="Also create those that are missing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print the topics and ACLs that streamclf needs, for whoever runs the cluster."""
    from streamclf.kafka.topics import ensure_topics
    from streamclf.topology.roles import rights_by_role
    from streamclf.topology.topics import Topology, label_topic, own_topics, topic_for_labels

    labelled = [topic_for_labels(settings, label_topic(settings.prefix, name)) for name in label or []]
    wanted, roles = [*own_topics(settings), *labelled], rights_by_role(settings)
    if create:
        topology = Topology(settings)
        topology.check_attached()
        ensure_topics(topology.cluster, wanted)
        for warning in topology.warnings():
            note(f"Warning: {warning}")
    if as_json:
        shown = [
            {"name": t.name, "partitions": t.partitions, "replicas": t.replicas, "config": t.full_config}
            for t in wanted
        ]
        attached = settings.documents_topic if settings.documents_attached else None
        acls = {role: [right._asdict() for right in rights] for role, rights in roles.items()}
        return print_json({"topics": shown, "attached": attached, "acls": acls})
    print_table(
        ["topic", "partitions", "replicas", "config"],
        [
            (t.name, t.partitions, t.replicas or "up to 3", " ".join(map("=".join, t.full_config.items())))
            for t in wanted
        ],
    )
    if settings.documents_attached:
        print(f"\n{settings.documents_topic} is attached: it must exist, and only a sender writes to it.")
    print("\nOf the config, only cleanup.policy=compact is required. A * stands for a prefixed ACL.")
    print("Where the services are to create the topics, they also need Create on them.\n")
    print_table(
        ["role", "resource", "operations"],
        [
            (role, f"{kind} {name}{'*' * prefixed}", ", ".join(right.operation for right in same))
            for role, rights in roles.items()
            for (kind, name, prefixed), same in groupby(rights, key=lambda right: right[1:])
        ],
    )
