"""What each service says of itself every second, and the picture of the whole that is made from it."""

from collections.abc import Container
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from streamclf.corpus.label_sets import with_parents
from streamclf.errors import RuleError, SettingsError
from streamclf.topology.registry import Manifest, Registry
from streamclf.topology.rules import RuleSet, RuleStore
from streamclf.topology.settings import Settings
from streamclf.topology.topics import Topology, label_topic
from streamclf.topology.training_set import Summary

_FRESH = timedelta(seconds=10)
_RECENT_HEARTBEATS = 2000

State = Literal["starting", "waiting", "running", "standby", "failing", "stopped"]


FORMAT_SETTINGS = {"id_field", "text_fields", "enrich", "include_text", "label_topics"}


class Heartbeat(BaseModel):
    role: Literal["worker", "trainer"]
    instance: str
    time: datetime
    state: State
    detail: str | None
    """What it waits for, or what went wrong."""
    http: str
    topics: dict[str, str] = {}
    """The names that its settings give them."""
    formats: dict[str, Any] = {}
    """Its settings that say how documents are read and results written."""
    model: str | None = None
    rules: str | None = None
    """The version of the rules that it follows."""
    results: dict[str, int] = {}
    """Since the service started, by label; no answer is the empty label."""
    documents: int = 0
    """Fewer than `results` add up to where some got several labels."""
    uncertain: int = 0
    dead_letters: dict[str, int] = {}
    tombstones: int = 0
    deleted_unread: int = 0
    waiting_feedback: int = 0
    judged: dict[int, int] = {}
    """By partition, the feedback offset up to which the trainer has finished training."""
    training: Summary | None = None

    @property
    def classified(self) -> int:
        """A worker that does not count `documents` gives each one label."""
        return self.documents or sum(self.results.values())


class TopicStatus(BaseModel):
    name: str
    messages: int
    """Written since the topic was made."""
    lag: int | None = None


class RulesStatus(BaseModel):
    version: str
    time: datetime
    count: int


class Status(BaseModel):
    brokers: str
    model: Manifest | None
    rolled_back: bool
    after_release: str | None = None
    """The version that ending the rollback would make live."""
    rules: RulesStatus | None = None
    topics: dict[str, TopicStatus]
    label_topics: dict[str, str]
    workers: list[Heartbeat]
    trainers: list[Heartbeat]
    training: Summary | None
    """From the active trainer, if there is one."""
    warnings: list[str]


def read_heartbeats(topology: Topology) -> list[Heartbeat]:
    """Of the services that are running."""
    return _alive(_last_heartbeats(topology))


def workers_settings(topology: Topology) -> Settings:
    """Ours, but where they leave the formats open, those of the worker that was last heard."""
    ours = topology.settings
    if not (beats := [beat for beat in _last_heartbeats(topology) if beat.role == "worker"]):
        return ours
    beat = max(beats, key=lambda beat: beat.time)
    for role in ("documents", "results"):
        if ours.topics[role] == f"{ours.prefix}.{role}" != (theirs := beat.topics.get(role)) and theirs:
            raise SettingsError(f"the workers have {role}_topic={theirs}; give this command their settings")
    left_open = (FORMAT_SETTINGS & beat.formats.keys()) - ours.model_fields_set
    return Settings.model_validate(dict(ours) | {name: beat.formats[name] for name in left_open})


def _last_heartbeats(topology: Topology) -> list[Heartbeat]:
    messages = topology.reader.latest(topology.settings.status_topic, _RECENT_HEARTBEATS)
    beats = []
    for value in {message.key(): message.value() for message in messages}.values():
        try:
            beats.append(Heartbeat.model_validate_json(value or b""))
        except ValidationError:
            continue
    return beats


def _alive(beats: list[Heartbeat]) -> list[Heartbeat]:
    now = datetime.now(UTC)
    alive = [beat for beat in beats if beat.state != "stopped" and now - beat.time < _FRESH]
    return sorted(alive, key=lambda beat: beat.instance)


def _services_topics(settings: Settings, beats: list[Heartbeat]) -> tuple[dict[str, str], list[str]]:
    """The names that the services go by, or last did, and a warning for each that differs from ours."""
    ours = settings.topics
    heard = _alive(beats) or sorted(beats, key=lambda beat: beat.time)[-1:]
    # Where they disagree, the workers' names say what is being classified.
    heard.sort(key=lambda beat: beat.role == "worker")
    warnings = dict.fromkeys(
        f"the settings differ: a {beat.role} has {role}_topic={name}, where this command has {ours[role]}"
        for beat in heard
        for role, name in beat.topics.items()
        if ours.get(role, name) != name
    )
    return ours | (heard[-1].topics if heard else {}), list(warnings)


def _unmade(settings: Settings, existing: Container[str]) -> list[str]:
    if settings.status_topic not in existing:
        return [f"no service has run with the prefix {settings.prefix}; check it, or run `streamclf up`"]
    if settings.documents_topic not in existing:
        return [
            f"there is no topic {settings.documents_topic}; if the services attach one, set documents_topic"
        ]
    return []


def _rules(registry: Registry, beats: list[Heartbeat]) -> tuple[RuleSet | None, list[str]]:
    """The live rules, if there are any, and a warning for each worker that should have had them by now."""
    try:
        found = RuleStore(registry).get()
    except RuleError as error:
        return None, [str(error)]
    if not (found and found.rules):
        return None, []
    return found, [
        f"{beat.instance} does not follow the rules; if it is of an earlier release, upgrade it"
        for beat in beats
        if beat.role == "worker"
        and beat.model
        and beat.rules != found.version
        and beat.time > found.time + _FRESH
    ]


def read_status(topology: Topology, registry: Registry) -> Status:
    settings, cluster = topology.settings, topology.cluster
    topology.check_attached()
    last_beats, catalogue = _last_heartbeats(topology), registry.catalogue()
    beats, (names, differences) = _alive(last_beats), _services_topics(settings, last_beats)
    groups = {"documents": settings.workers_group, "feedback": settings.trainers_group}
    topics = {}
    for role in ("documents", "results", "review", "dead_letters", "feedback"):
        name = names[role]
        spans = cluster.backlog(name, groups[role]) if role in groups else cluster.spans(name)
        lag = sum(end - start for start, end in spans.values()) if role in groups else None
        topics[role] = TopicStatus(name=name, messages=sum(span.end for span in spans.values()), lag=lag)
    model = catalogue.find(catalogue.live)
    training = next((beat.training for beat in beats if beat.training), None)
    labels = [*(model.labels if model else ()), *(training.labels if training else ())]
    rules, unfollowed = _rules(registry, beats)
    labels += [rule.label for rule in rules.rules] if rules else []
    existing = cluster.metadata().topics
    return Status(
        brokers=settings.brokers,
        model=model,
        rolled_back=catalogue.hold is not None,
        after_release=catalogue.after_release if catalogue.hold else None,
        rules=rules and RulesStatus(version=rules.version, time=rules.time, count=len(rules.rules)),
        topics=topics,
        label_topics={
            label: name
            for label in with_parents(labels)
            if (name := label_topic(settings.prefix, label)) in existing
        },
        workers=[beat for beat in beats if beat.role == "worker"],
        trainers=[beat for beat in beats if beat.role == "trainer"],
        training=training,
        warnings=[
            *differences,
            *([] if differences else _unmade(settings, existing)),
            *topology.warnings(),
            *registry.problems,
            *unfollowed,
            *(
                f"{beat.instance} is of an earlier release, and cannot load new models; upgrade it"
                for beat in beats
                if not beat.topics
            ),
            *(
                f"Kafka deleted {beat.deleted_unread} messages before {beat.instance} read them"
                for beat in beats
                if beat.deleted_unread
            ),
        ],
    )
