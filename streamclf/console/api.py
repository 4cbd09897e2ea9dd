"""The calls that the pages make. Each is a plain blocking method, which the server runs on a thread."""

import time
from collections import Counter
from dataclasses import asdict
from datetime import timedelta
from typing import Annotated, Any, Literal

from prometheus_client import Counter as Metric
from pydantic import AwareDatetime, BaseModel, Field

from streamclf.console.annotation import Annotation
from streamclf.console.evidence import reading, ruling
from streamclf.console.monitor import Monitor
from streamclf.corpus.label_sets import MOST_OF_A_TEXT, is_set, members
from streamclf.documents import Extractor, Limits
from streamclf.documents.limits import too_large
from streamclf.errors import BrokerError, ExtractionError, ModelError
from streamclf.kafka.source import SOURCE_PATTERN
from streamclf.topology.client import Client
from streamclf.topology.client.training_set import FeedbackFilter
from streamclf.topology.examples import OTHER_KIND
from streamclf.topology.messages import Name

RECENT_DEAD_LETTERS = 2000
_TRIED_CHARS = 20_000
_SET_ASIDE_SHOWN = 50
_ROUNDING = timedelta(microseconds=2)

Json = dict[str, Any]
Source = Annotated[str, Field(pattern=SOURCE_PATTERN, max_length=300)]
Session = Annotated[str, Field(min_length=1, max_length=64)]
Answer = Name | Annotated[list[Name], Field(max_length=MOST_OF_A_TEXT)]


class Nothing(BaseModel):
    pass


class Next(BaseModel):
    session: Session
    annotator: Name
    holding: list[Source] = Field([], max_length=2000)
    count: int = Field(1, ge=0, le=10)


class Label(BaseModel):
    annotator: Name
    label: Answer
    sources: list[Source] = Field(min_length=1, max_length=200)


class Undo(BaseModel):
    session: Session
    receipt: str


class Skip(BaseModel):
    annotator: Name
    sources: list[Source] | None = Field(None, max_length=200)


class DocumentRequest(BaseModel):
    source: Source


class Text(BaseModel):
    text: str


class Correction(Text):
    annotator: Name
    label: Answer


class Version(BaseModel):
    version: str = Field(min_length=1)


class Move(BaseModel):
    action: Literal["promote", "rollback", "release"]
    version: str | None = None


class Aside(BaseModel):
    annotator: Name | None
    since: AwareDatetime
    until: AwareDatetime
    other_kind: bool = False
    """Sets of labels, which a single-label topology set aside."""


class Settlement(Aside):
    action: Literal["accept", "retract"]


class ReplayRequest(BaseModel):
    sources: list[str] = Field(min_length=1, max_length=RECENT_DEAD_LETTERS)


class Api:
    def __init__(self, client: Client, monitor: Monitor, saved: Metric) -> None:
        settings = client.settings
        self._client, self._monitor, self._saved = client, monitor, saved
        self._annotation = Annotation(client, monitor.filler)
        self._queue = monitor.filler.queue
        self._listed: tuple[object, Json] = None, {}
        self._extractor = Extractor(
            Limits(max_bytes=settings.max_document_bytes, seconds=settings.extract_seconds, ocr=settings.ocr)
        )

    def close(self) -> None:
        self._extractor.close()

    def state(self, _: Nothing) -> Json:
        """What every page asks for every few seconds."""
        monitor, settings = self._monitor, self._client.settings
        status, model = monitor.status, monitor.model
        training = status and status.training
        return {
            "prefix": settings.prefix,
            "max_bytes": settings.max_document_bytes,
            "connected": status is not None,
            "away": monitor.away,
            "problems": monitor.problems(),
            "model": model and model.version,
            "loading": bool(status and status.model and not model),
            "rolled_back": bool(status and status.rolled_back),
            "workers": len(status.workers) if status else 0,
            "trainers": len(status.trainers) if status else 0,
            "set_aside": sum(group.count for group in training.set_aside) if training else 0,
            "queued": len(self._queue),
            "more": monitor.filler.more,
            "searching": monitor.filler.sweeping,
            "labels": monitor.labels.listed(),
        }

    def next(self, asked: Next) -> Json:
        lost = self._queue.hold(asked.session, asked.holding)
        count = 0 if self._monitor.away else asked.count
        classifier = self._monitor.classifier
        return {
            "cards": self._annotation.cards(asked.session, asked.annotator, count, classifier),
            "multi_label": bool(classifier and classifier.multi_label),
            "lost": lost,
            "skipped": len(self._queue.skipped(asked.annotator)),
        }

    def label(self, asked: Label) -> Json:
        self._need_kafka()
        label = self._monitor.labels.meant(asked.label)
        receipt, count = self._annotation.label(asked.annotator, label, asked.sources)
        self._monitor.labels.used(label)
        self._saved.inc(count)
        return {"label": label, "receipt": receipt, "count": count}

    def undo(self, asked: Undo) -> Json:
        self._need_kafka()
        self._annotation.undo(asked.session, asked.receipt)
        return {}

    def skip(self, asked: Skip) -> Json:
        self._queue.skip(asked.annotator, asked.sources or ())
        return {}

    def unskip(self, asked: Skip) -> Json:
        self._queue.unskip(asked.annotator, asked.sources)
        return {}

    def document(self, asked: DocumentRequest) -> Json:
        self._need_kafka()
        return reading(self._monitor.model, self._annotation.text(asked.source))

    def classify(self, asked: Text) -> Json:
        return self._tried(self._checked(asked.text))

    def extract(self, data: bytes) -> Json:
        text = self._extractor.extract(data)
        return self._tried(text) | {"text": text}

    def correct(self, asked: Correction) -> Json:
        self._need_kafka()
        label = self._monitor.labels.meant(asked.label)
        receipt = self._annotation.teach(asked.annotator, label, self._checked(asked.text))
        self._monitor.labels.used(label)
        self._saved.inc()
        return {"label": label, "receipt": receipt}

    def overview(self, _: Nothing) -> Json:
        self._need_kafka()
        status = self._monitor.status
        assert status
        bulky: Any = {"model": {"scores"}, "trainers": {"__all__": {"training"}}}
        curve = self._client.models.catalogue().trained.curve
        return {
            "status": status.model_dump(mode="json", exclude=bulky),
            "traffic": self._monitor.traffic.summary(time.time()),
            "curve": [point.model_dump(mode="json") for point in curve],
        }

    def models(self, _: Nothing) -> Json:
        self._need_kafka()
        catalogue, status = self._client.models.catalogue(), self._monitor.status
        training = status and status.training
        return {
            "live": catalogue.live,
            "held": catalogue.hold is not None,
            "earlier": catalogue.earlier,
            "after_release": catalogue.after_release,
            "versions": [
                manifest.model_dump(mode="json", exclude={"scores", "labels"})
                | {"labels": len(manifest.labels), "accuracy": manifest.scores and manifest.scores.accuracy}
                for manifest in catalogue.versions
            ],
            "set_aside": [
                group.model_dump(mode="json") | {"other_kind": group.reason == OTHER_KIND}
                for group in (training.set_aside if training else ())
            ],
        }

    def scores(self, asked: Version) -> Json:
        self._need_kafka()
        if not (manifest := self._client.models.catalogue().find(asked.version)):
            raise ModelError("that version is no longer kept")
        scores = asdict(manifest.scores) if manifest.scores else None
        for confusion in scores["confusions"] if scores and manifest.multi_label else ():
            confusion |= {
                side: confusion[side] and members(confusion[side]) for side in ("true", "predicted")
            }
        return {"scores": scores}

    def move(self, asked: Move) -> Json:
        self._need_kafka()
        models = self._client.models
        if asked.action == "release":
            return {"live": models.release()}
        if asked.action == "rollback":
            return {"live": models.rollback(asked.version)}
        if not asked.version:
            raise ModelError("say which version to promote")
        return {"live": models.promote(asked.version)}

    def set_aside(self, asked: Aside) -> Json:
        self._need_kafka()
        since, until = (asked.since - _ROUNDING).timestamp(), (asked.until + _ROUNDING).timestamp()
        found = [
            {"text": example.text[:200], "labels": members(opinion.label)}
            for example in self._client.training_set.set_aside()
            for opinion in example.opinions
            if opinion.aside and opinion.annotator == asked.annotator and since <= opinion.time <= until
            if is_set(opinion.label) or not asked.other_kind
        ]
        return {"examples": found[:_SET_ASIDE_SHOWN], "count": len(found)}

    def settle(self, asked: Settlement) -> Json:
        self._need_kafka()
        curation, since, until = self._client.training_set, asked.since - _ROUNDING, asked.until + _ROUNDING
        which = FeedbackFilter(
            annotator=asked.annotator,
            unnamed=asked.annotator is None,
            since=since,
            until=until,
            sets=asked.other_kind,
        )
        accept = asked.action == "accept"
        change = curation.accept(**which) if accept else curation.retract(set_aside_only=True, **which)
        return change._asdict()

    def dead_letters(self, _: Nothing) -> Json:
        self._need_kafka()
        settings, cluster = self._client.settings, self._client.topology.cluster
        # Listing reads the refused documents themselves, so it is done again only when a topic has changed.
        spans = [cluster.spans(topic) for topic in (settings.dead_letters_topic, settings.state_topic)]
        if self._listed[0] != spans:
            letters = list(self._client.dead_letters.list(last=RECENT_DEAD_LETTERS))[::-1]
            listing = {
                "letters": [letter.model_dump(mode="json") for letter in letters],
                "reasons": dict(Counter(letter.reason for letter in letters).most_common()),
                "older": any(end - start > RECENT_DEAD_LETTERS for start, end in spans[0].values()),
            }
            self._listed = spans, listing
        return self._listed[1]

    def replay(self, asked: ReplayRequest) -> Json:
        self._need_kafka()
        return self._client.dead_letters.replay(sources=set(asked.sources)).model_dump()

    def _need_kafka(self) -> None:
        """Fail at once: calls that each wait for a dead broker would use up the threads."""
        if problem := self._monitor.unready():
            raise BrokerError(self._monitor.away or problem)

    def _tried(self, text: str) -> Json:
        monitor = self._monitor
        return reading(monitor.model, text, _TRIED_CHARS) | {"rule": ruling(monitor.classifier, text)}

    def _checked(self, text: str) -> str:
        if not text.strip():
            raise ExtractionError("no_text", "the text is empty")
        if len(text.encode()) > (most := self._client.settings.max_document_bytes):
            raise too_large("the text", most)
        return text
