"""The least rights on which each role runs, once its topics exist."""

from typing import NamedTuple

from streamclf.kafka.rights import Right
from streamclf.topology.settings import TOPICS, Settings


class _Role(NamedTuple):
    """Topics and groups are named as in the settings, with spaces between them."""

    reads: str = ""
    writes: str = ""
    joins: str = ""
    watches: str = ""
    """Groups whose offsets it looks at."""


_ALL = " ".join(TOPICS)
_ROLES = {
    "worker": _Role(
        reads="documents models chunks", writes="results review dead_letters status labels", joins="workers"
    ),
    "trainer": _Role(
        reads="documents results feedback examples state models chunks",
        writes="results dead_letters examples state models chunks status labels",
        joins="trainers",
        watches="workers",
    ),
    "serve": _Role(reads="models chunks"),
    "console": _Role(reads=_ALL, writes="documents feedback state models", watches="workers trainers"),
    "operator": _Role(
        reads=_ALL,
        writes="documents results feedback state models chunks labels",
        watches="workers trainers",
    ),
}


def rights_by_role(settings: Settings) -> dict[str, list[Right]]:
    """`operator` runs every command but `send`; `sender` and `annotator` only send documents, or labels."""
    roles, worker = dict(_ROLES), _ROLES["worker"]
    if settings.start_from != "earliest":
        # It records there where its group began.
        roles["worker"] = worker._replace(reads=f"{worker.reads} state", writes=f"{worker.writes} state")
    return {name: _rights(settings, role) for name, role in roles.items()} | {
        "sender": [Right("Write", "topic", settings.documents_topic)],
        "annotator": [Right("Write", "topic", settings.feedback_topic)],
    }


def _rights(settings: Settings, role: _Role) -> list[Right]:
    """A role that only reads neither checks topics nor lists the labels' ones."""
    reads, writes, rights = role.reads.split(), role.writes.split(), []
    for topic, name in settings.topics.items():
        own = not (topic == "documents" and settings.documents_attached)
        if topic in reads:
            rights.append(Right("Read", "topic", name))
        if own and topic in writes:
            rights.append(Right("Write", "topic", name))
        if own and topic in reads + writes and writes:
            rights.append(Right("DescribeConfigs", "topic", name))
    labels = f"{settings.prefix}.label."
    if settings.label_topics and "labels" in writes:
        rights += [Right(it, "topic", labels, True) for it in ("Write", "DescribeConfigs", "Create")]
    elif settings.label_topics and writes:
        rights.append(Right("Describe", "topic", labels, True))
    rights += [Right("Read", "group", getattr(settings, f"{group}_group")) for group in role.joins.split()]
    watched = [*role.watches.split(), "readers"]
    return rights + [Right("Describe", "group", getattr(settings, f"{group}_group")) for group in watched]
