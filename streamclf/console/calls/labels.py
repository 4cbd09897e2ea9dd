"""The Labels page: each label's figures and examples, changes to labels, the audit, and the rules."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

from msgspec.structs import replace
from pydantic import BaseModel, Field

from streamclf.console.annotation import Annotation, GoneError
from streamclf.console.background import Background
from streamclf.console.calls.review import Labelling
from streamclf.console.calls.shapes import Handle, Json, Nothing, Paged, excerpt, page_of, said
from streamclf.console.evidence import reading
from streamclf.console.monitor import Monitor
from streamclf.corpus.descriptions import LabelDescription, keywords_in
from streamclf.corpus.label_sets import all_as_given, joined, members
from streamclf.corpus.rules import Rule
from streamclf.errors import RequestError
from streamclf.learning.dataset import MOST_LABELS
from streamclf.learning.evaluation import weak_labels
from streamclf.topology.client.pool import TriedRules
from streamclf.topology.client.training_set import Change
from streamclf.topology.examples import Example
from streamclf.topology.labels import LabelNames
from streamclf.topology.messages import Name

_SHOWN_CHARS = 20_000
_DOUBTS_LISTED = 200
_RULES_SECONDS = 60


class Wording(BaseModel):
    """What is left out stays as it is."""

    label: Name
    keywords: str | None = None
    description: str | None = None


class Wordings(BaseModel):
    labels: list[Wording] = Field(min_length=1, max_length=MOST_LABELS)


class LabelRequest(BaseModel):
    label: Name


class Renaming(LabelRequest):
    to: Name


class ExampleSearch(Paged):
    label: Name
    query: str = Field("", max_length=200)


class ExampleRequest(BaseModel):
    key: Handle


class Ruling(Labelling, ExampleRequest):
    shown: list[Name]
    """The labels that the example had on the page."""


class AuditRequest(BaseModel):
    again: bool = False


class Audit(NamedTuple):
    time: float
    examples: int
    suspects: dict[str, tuple[str, str]]
    """By key, most suspect first: the label that was given, and the one suggested."""


class LabelCalls:
    def __init__(self, monitor: Monitor, annotation: Annotation) -> None:
        self._monitor, self._annotation, self._client = monitor, annotation, monitor.client
        self._audit, self._audits, self._progress = Background(self._find_suspects), 0, 0.0
        self._rules = Background(self._try_rules)

    def labels(self, _: Nothing) -> Json:
        status, census = self._monitor.need_kafka(), self._monitor.counted()
        scores = status.model.scores if status.model else None
        classes, weak = (scores.classes, weak_labels(scores)) if scores else ({}, {})
        described = {each.label: each for each in self._client.training_set.descriptions()}
        ruled = Counter(rule.label for rule in self._client.rules.rules())
        return {
            "labels": [
                {
                    "name": name,
                    "examples": census.summary.labels.get(name, 0),
                    "scores": asdict(classes[name]) if name in classes and classes[name].support else None,
                    "weak": name in weak,
                    "keywords": described[name].keywords if name in described else (),
                    "description": described[name].description if name in described else "",
                    "rules": ruled[name],
                }
                for name in self._monitor.labels.ranked()
            ]
        }

    def describe(self, asked: Wordings) -> Json:
        self._monitor.need_kafka()
        known = {each.label: each for each in self._client.training_set.descriptions()}
        names = [joined(self._monitor.labels.meant(each.label)) for each in asked.labels]
        for name, given in zip(names, asked.labels, strict=True):
            before = known.get(name, LabelDescription(name))
            known[name] = replace(
                before,
                keywords=before.keywords if given.keywords is None else keywords_in(given.keywords),
                description=before.description if given.description is None else given.description.strip(),
            )
        change = self._client.training_set.describe(known[name] for name in dict.fromkeys(names))
        self._monitor.labels.used(names)
        return change._asdict()

    def rename(self, asked: Renaming) -> Json:
        self._monitor.need_kafka()
        # A new name may differ from the label's own in spelling alone, but not from another label's.
        to = LabelNames((), {}, set(self._monitor.labels.ranked()) - {asked.label}).meant(asked.to)
        change = Change(0, True) if to == asked.label else self._client.training_set.rename(asked.label, to)
        return change._asdict() | {"to": to}

    def merge(self, asked: Renaming) -> Json:
        self._monitor.need_kafka()
        return self._client.training_set.merge([asked.label], asked.to)._asdict() | {"to": asked.to}

    def drop(self, asked: LabelRequest) -> Json:
        self._monitor.need_kafka()
        return self._client.training_set.drop([asked.label])._asdict()

    def examples(self, asked: ExampleSearch) -> Json:
        """Those of a label that hold every word of the query, newest first."""
        self._monitor.need_kafka()
        examples = self._client.training_set.records().items()
        found = [pair for pair in examples if asked.label in members(pair[1].label)]
        for word in asked.query.casefold().split():
            found = [pair for pair in found if word in pair[1].text.casefold()]
        found.sort(key=lambda pair: -pair[1].opinions[-1].time)
        return page_of(found, asked, _example_row)

    def example(self, asked: ExampleRequest) -> Json:
        example = self._example(asked.key)
        return reading(self._monitor.model, example.text, _SHOWN_CHARS) | {
            "given": members(example.label),
            "opinions": list(map(said, example.opinions)),
        }

    def doubts(self, asked: AuditRequest) -> Json:
        """What people disagree on, then the audit's suspects, less those that were dealt with since."""
        self._monitor.need_kafka()
        examples, marks = self._monitor.counted().examples, self._client.marks
        self._audits += asked.again
        audit, fresh = self._audit.get((self._audits, len(examples).bit_length()), rest=False)
        found: dict[str, Json] = {key: {"key": key, "suggested": None} for key in self._monitor.disputes()}
        for key, (given, suggested) in audit.suspects.items() if audit else ():
            if (
                key in examples
                and examples[key].label == given
                and not marks.is_confirmed(key, examples[key])
            ):
                found.setdefault(key, {"key": key, "suggested": members(suggested)})
        return {
            "doubts": list(found.values())[:_DOUBTS_LISTED],
            "count": len(found),
            "audit": audit and {"time": audit.time, "examples": audit.examples},
            "progress": None if fresh else round(self._progress, 2),
        }

    def rule_on(self, asked: Ruling) -> Json:
        """Confirm an example's label, or give it another. Either way it is in doubt no more."""
        self._monitor.need_kafka()
        self._client.training_set.catch_up()
        example, labels, receipt = self._example(asked.key), self._monitor.labels, None
        label, shown = labels.meant(asked.label), joined(asked.shown)
        if example.label not in (shown, joined(label)):
            raise RequestError("it has another label by now, so your choice was not saved", code="relabelled")
        if joined(label) != shown:
            receipt = self._annotation.teach(asked.annotator, label, example.text, asked.receipt)
            labels.used(label)
        self._client.marks.confirm(asked.key)
        return {"label": label, "receipt": receipt}

    def reopen(self, asked: ExampleRequest) -> Json:
        self._monitor.need_kafka()
        self._client.marks.confirm(asked.key, False)
        return {}

    def rules(self, _: Nothing) -> Json:
        status, rules = self._monitor.need_kafka(), self._client.rules.rules()
        basis = rules, status.model and status.model.version, time.monotonic() // _RULES_SECONDS
        tried = self._rules.get(basis)[0] if rules else None
        counts = tried[1] if tried and tried[0] == rules else None
        return {
            "rules": [
                {"label": rule.label, "contains": rule.contains, "unless": rule.unless}
                | (counts.counts[at] if counts else {})
                for at, rule in enumerate(rules)
            ],
            "documents": counts and counts.documents,
        }

    def _example(self, key: str) -> Example:
        self._monitor.need_kafka()
        example = self._client.training_set.records().get(key)
        if not (example and example.label):
            raise GoneError("that example has been withdrawn", code="no_such_example")
        return example

    def _try_rules(self) -> tuple[Sequence[Rule], TriedRules]:
        rules = self._client.rules.rules()
        return rules, self._client.pool.try_rules(rules)

    def _find_suspects(self) -> Audit:
        from streamclf.learning.suspects import audit

        def advance(done: float, total: float | None) -> None:
            self._progress = done / total if total else 0

        census, started, self._progress = self._monitor.census, time.time(), 0
        taught = [(key, x.text, x.label) for key, x in census.examples.items() if x.label]
        keys, texts, labels = zip(*taught, strict=True) if taught else ((), (), ())
        found = audit(texts, all_as_given(labels), progress=advance) if len(census.summary.labels) > 1 else []
        return Audit(
            started, len(keys), {keys[x.index]: (labels[x.index], joined(x.suggested)) for x in found}
        )


def _example_row(found: tuple[str, Example]) -> Json:
    key, example = found
    opinion = example.opinion()
    assert opinion
    return said(opinion) | {"key": key, "text": excerpt(example.text)}
