"""Review, Try, and the frame around them: all that the annotators' token gives."""

from typing import Literal

from prometheus_client import Counter
from pydantic import BaseModel, Field

from streamclf.console.annotation import Annotation, GoneError
from streamclf.console.calls.shapes import Answer, Handle, Json, Paged, SourceName, feedback_row, page_of
from streamclf.console.census import dispute
from streamclf.console.evidence import reading, ruling
from streamclf.console.monitor import Monitor
from streamclf.corpus.label_sets import Given
from streamclf.documents import Extractor, Limits
from streamclf.documents.limits import too_large
from streamclf.errors import ExtractionError
from streamclf.topology.examples import Example, Opinion
from streamclf.topology.messages import Name

_TRIED_CHARS = 20_000


class Visitor(BaseModel):
    annotator: Name | None = None


class OwnFeedback(Paged):
    annotator: Name
    kind: Literal["set_aside", "disputed"]


class Next(BaseModel):
    session: Handle
    annotator: Name
    holding: list[SourceName] = Field([], max_length=2000)
    count: int = Field(1, ge=0, le=10)


class Labelling(BaseModel):
    annotator: Name
    label: Answer
    receipt: Handle | None = None
    """A page names its receipt, so that it can ask again where it got no answer."""


class Label(Labelling):
    sources: list[SourceName] = Field(min_length=1, max_length=200)


class Undo(BaseModel):
    session: Handle
    receipt: str


class Skip(BaseModel):
    annotator: Name
    sources: list[SourceName] | None = Field(None, max_length=200)


class DocumentRequest(BaseModel):
    source: SourceName


class Text(BaseModel):
    text: str


class Correction(Labelling, Text):
    pass


class ReviewCalls:
    def __init__(self, monitor: Monitor, annotation: Annotation, saved: Counter) -> None:
        self._settings = settings = monitor.client.settings
        self._monitor, self._annotation, self._saved = monitor, annotation, saved
        self._queue = monitor.filler.queue
        self._extractor = Extractor(
            Limits(max_bytes=settings.max_document_bytes, seconds=settings.extract_seconds, ocr=settings.ocr)
        )

    def close(self) -> None:
        self._extractor.close()

    def state(self, asked: Visitor, operator: bool) -> Json:
        """What every page asks for every few seconds."""
        monitor, settings = self._monitor, self._settings
        status, model, census = monitor.status, monitor.model, monitor.census
        unfamiliar = status and status.training and status.training.unfamiliar
        own = census.annotators.get(asked.annotator) if asked.annotator else None
        return {
            "operator": operator,
            "prefix": settings.prefix,
            "max_bytes": settings.max_document_bytes,
            "connected": status is not None,
            "away": monitor.away and monitor.away.as_json(),
            "problems": [problem.as_json() for problem in monitor.problems()],
            "model": model and model.version,
            "multi_label": bool(model and model.multi_label),
            "loading": bool(status and status.model and not model),
            "rolled_back": bool(status and status.rolled_back),
            "workers": len(status.workers) if status else 0,
            "trainers": len(status.trainers) if status else 0,
            "obstacle": next((x.detail for x in status.trainers if x.state == "running"), None)
            if status
            else None,
            "documents": status.topics["documents"].messages if status else 0,
            "examples": census.summary.examples,
            "set_aside": sum(group.count for group in census.summary.set_aside),
            "rising": bool(unfamiliar and unfamiliar.rising),
            "own": own and {"set_aside": own.set_aside, "disputed": len(self._disputes(asked.annotator))},
            "queued": len(self._queue),
            "more": monitor.filler.more,
            "searching": monitor.filler.sweeping,
            "labels": monitor.labels.listed(),
        }

    def own_feedback(self, asked: OwnFeedback) -> Json:
        if asked.kind == "disputed":
            found = self._disputes(asked.annotator)
        else:
            examples = self._monitor.census.examples.values()
            found = [
                (x, o) for x in examples for o in x.opinions if o.aside and o.annotator == asked.annotator
            ]
        return page_of(sorted(found, key=lambda pair: -pair[1].time), asked, feedback_row)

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
        self._monitor.need_kafka()
        label = self._monitor.labels.meant(asked.label)
        receipt, count = self._annotation.label(asked.annotator, label, asked.sources, asked.receipt)
        return self._stored(label, receipt, count)

    def correct(self, asked: Correction) -> Json:
        self._monitor.need_kafka()
        label, text = self._monitor.labels.meant(asked.label), self._checked(asked.text)
        return self._stored(label, self._annotation.teach(asked.annotator, label, text, asked.receipt), 1)

    def undo(self, asked: Undo) -> Json:
        self._monitor.need_kafka()
        self._annotation.undo(asked.session, asked.receipt)
        return {}

    def skip(self, asked: Skip) -> Json:
        self._queue.skip(asked.annotator, asked.sources or ())
        return {}

    def unskip(self, asked: Skip) -> Json:
        self._queue.unskip(asked.annotator, asked.sources)
        return {}

    def document(self, asked: DocumentRequest, operator: bool) -> Json:
        self._monitor.need_kafka()
        if not (operator or self._queue.find(asked.source)):
            raise GoneError(f"{asked.source} is not waiting for review", code="not_in_review")
        return reading(self._monitor.model, self._annotation.text(asked.source))

    def classify(self, asked: Text) -> Json:
        return self._tried(self._checked(asked.text))

    def extract(self, data: bytes) -> Json:
        text = self._extractor.extract(data)
        return self._tried(text) | {"text": text}

    def _stored(self, label: Given, receipt: str, count: int) -> Json:
        labels = self._monitor.labels
        labels.used(label)
        self._saved.inc(count)
        return {"label": label, "receipt": receipt, "count": count, "labels": labels.listed()}

    def _disputes(self, annotator: str | None) -> list[tuple[Example, Opinion]]:
        disputes = self._monitor.disputes().values()
        return [(x, opinion) for x in disputes for opinion in dispute(x) if opinion.annotator == annotator]

    def _tried(self, text: str) -> Json:
        monitor = self._monitor
        return reading(monitor.model, text, _TRIED_CHARS) | {"rule": ruling(monitor.classifier, text)}

    def _checked(self, text: str) -> str:
        if not text.strip():
            raise ExtractionError("no_text", "the text is empty")
        if len(text.encode()) > (most := self._settings.max_document_bytes):
            raise too_large("the text", most)
        return text
