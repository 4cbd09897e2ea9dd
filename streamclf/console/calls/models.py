"""Overview and Models: the versions, which is live, and whose feedback they rest on."""

import time
from dataclasses import asdict
from datetime import timedelta
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, Field

from streamclf.console.calls.shapes import Json, Nothing, Paged, excerpt, feedback_row, page_of
from streamclf.console.monitor import Monitor
from streamclf.corpus.label_sets import members
from streamclf.errors import ModelError
from streamclf.topology.client.training_set import FeedbackFilter
from streamclf.topology.examples import OTHER_KIND, matches
from streamclf.topology.judgement import Shift
from streamclf.topology.messages import Name, Settle
from streamclf.topology.registry import Catalogue
from streamclf.topology.trainer.withdrawals import TOO_MANY

_ROUNDING = timedelta(microseconds=2)


class Version(BaseModel):
    version: str = Field(min_length=1)


class Move(BaseModel):
    action: Literal["promote", "rollback", "release"]
    version: str | None = None


class Selection(Paged):
    """Some of one annotator's feedback, or of that which names none."""

    annotator: Name | None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    set_aside_only: bool = True
    other_kind: bool = False
    """Sets of labels, which a single-label topology set aside."""

    @property
    def filter(self) -> FeedbackFilter:
        return FeedbackFilter(
            annotator=self.annotator,
            unnamed=self.annotator is None,
            since=self.since and self.since - _ROUNDING,
            until=self.until and self.until + _ROUNDING,
            sets=self.other_kind,
        )


class Settlement(Selection):
    action: Literal["accept", "retract"]


def learning_curve(catalogue: Catalogue) -> list[tuple[int, float]]:
    """Accuracy by examples, up to the live model. What was retracted or rolled back leaves no point."""
    points = [(point.examples, point.accuracy) for point in catalogue.trained.curve]
    if (live := catalogue.find(catalogue.live)) and live.scores:
        points = points[: sum(point.time < live.time for point in catalogue.trained.curve)]
        points.append((live.examples, live.scores.accuracy))
    curve: list[tuple[int, float]] = []
    for point in reversed(points):
        if not curve or point[0] < curve[-1][0]:
            curve.append(point)
    return curve[::-1]


class ModelCalls:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor, self._client = monitor, monitor.client

    def overview(self, _: Nothing) -> Json:
        status = self._monitor.need_kafka()
        bulky: Any = {"model": {"scores"}, "training": True, "trainers": {"__all__": {"training"}}}
        accuracy = self._monitor.counted().summary.live_accuracy
        return {
            "status": status.model_dump(mode="json", exclude=bulky),
            "accuracy": accuracy and accuracy.model_dump(),
            "traffic": self._monitor.traffic.summary(time.time()),
            "curve": learning_curve(self._client.models.catalogue()),
        }

    def models(self, _: Nothing) -> Json:
        self._monitor.need_kafka()
        catalogue, census = self._client.models.catalogue(), self._monitor.counted()
        annotators = sorted(census.annotators.items(), key=lambda pair: -pair[1].last)
        return {
            "live": catalogue.live,
            "held": catalogue.hold is not None,
            "earlier": catalogue.earlier,
            "after_release": catalogue.after_release,
            "versions": [
                manifest.model_dump(mode="json", exclude={"scores", "labels", "judgement"})
                | {"labels": len(manifest.labels), "accuracy": manifest.scores and manifest.scores.accuracy}
                for manifest in catalogue.versions
            ],
            "set_aside": [
                group.model_dump(mode="json")
                | {"other_kind": group.reason == OTHER_KIND, "withdrawals": group.reason == TOO_MANY}
                | {"shifts": list(map(self._shift, catalogue.shifts_behind(group.reason)))}
                for group in census.summary.set_aside
            ],
            "annotators": [{"annotator": name} | asdict(own) for name, own in annotators],
        }

    def scores(self, asked: Version) -> Json:
        self._monitor.need_kafka()
        if not (manifest := self._client.models.catalogue().find(asked.version)):
            raise ModelError("that version is no longer kept", code="no_such_model", version=asked.version)
        scores = asdict(manifest.scores) if manifest.scores else None
        for confusion in scores["confusions"] if scores and manifest.multi_label else ():
            confusion |= {
                side: confusion[side] and members(confusion[side]) for side in ("true", "predicted")
            }
        return {"scores": scores}

    def move(self, asked: Move) -> Json:
        self._monitor.need_kafka()
        models = self._client.models
        if asked.action == "release":
            return {"live": models.release()}
        if asked.action == "rollback":
            return {"live": models.rollback(asked.version)}
        if not asked.version:
            raise ModelError("say which version to promote", code="invalid")
        return {"live": models.promote(asked.version)}

    def feedback(self, asked: Selection) -> Json:
        """Newest first."""
        self._monitor.need_kafka()
        wanted = Settle(command="retract", set_aside_only=asked.set_aside_only, **asked.filter)
        examples = self._client.training_set.records().values()
        found = [(example, o) for example in examples for o in example.opinions if matches(o, wanted)]
        return page_of(sorted(found, key=lambda pair: -pair[1].time), asked, feedback_row)

    def settle(self, asked: Settlement) -> Json:
        self._monitor.need_kafka()
        training_set = self._client.training_set
        if asked.action == "accept":
            return training_set.accept(**asked.filter)._asdict()
        return training_set.retract(set_aside_only=asked.set_aside_only, **asked.filter)._asdict()

    def _shift(self, shift: Shift) -> Json:
        known = self._monitor.census.examples
        return {
            "before": members(shift.before),
            "after": shift.after and members(shift.after),
            "count": shift.count,
            "texts": [excerpt(known[key].text) for key in shift.examples if key in known],
        }
