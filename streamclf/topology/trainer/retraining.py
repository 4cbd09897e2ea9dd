"""One round of training: from a snapshot of the examples to a verdict. Nothing here writes to Kafka."""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from streamclf.errors import ModelError, TrainingError
from streamclf.learning import fit
from streamclf.learning.gate import Trial, compare, suspect
from streamclf.learning.recipes.loader import load_recipe
from streamclf.model import Model
from streamclf.topology.examples import Example
from streamclf.topology.registry import Catalogue, Verdict
from streamclf.topology.settings import Settings

# The share of a published model's training texts that the trainer must hold before it may replace it.
_COVERAGE = 0.9
_LONGEST_ANCHOR_SECONDS = 7 * 24 * 3600


class Rows(NamedTuple):
    """A training set in the order of its keys, so that the same examples always give the same model."""

    keys: list[str]
    texts: list[str]
    labels: list[str]
    fingerprint: str


def rows_of(examples: Mapping[str, Example], salt: str, through: int | None = None) -> Rows:
    keys, texts, labels = [], [], []
    for key in sorted(examples):
        if opinion := examples[key].opinion(through):
            keys.append(key)
            texts.append(examples[key].text)
            labels.append(opinion.label)
    digest = hashlib.sha256("\0".join([salt, *keys, *labels]).encode())
    return Rows(keys, texts, labels, digest.hexdigest()[:32])


@dataclass(frozen=True)
class Round:
    fingerprint: str
    candidate: Trial
    verdict: Verdict
    reason: str
    anchor: int
    suspect: str | None = None
    """With `refused`, the annotator whose feedback after the anchor is to be set aside."""


class Retraining:
    def __init__(self, settings: Settings) -> None:
        recipe = load_recipe(settings.recipe)
        self._fit = partial(fit, recipe=recipe, precision=settings.precision)
        carried = hashlib.sha256(b"".join(array.tobytes() for array in recipe.carried.values()))
        self._salt = f"{recipe!r} {carried.hexdigest()} {settings.precision}"
        self._trials: dict[str, Trial] = {}

    def run(
        self, examples: Mapping[str, Example], serial: int, catalogue: Catalogue, load: Callable[[str], Model]
    ) -> Round | None:
        """None where these examples were already dealt with. Raises TrainingError where they are too few."""
        rows = rows_of(examples, self._salt)
        current = catalogue.find(catalogue.pointer.version) if catalogue.pointer else None
        live = self._loaded(current.version, load) if current else None
        if live and (rows.fingerprint == catalogue.trained.fingerprint or not rows.keys):
            return None
        if not rows.keys:
            raise TrainingError("there are no examples; run `streamclf teach CORPUS`, or send feedback")
        if not current or current.verdict != "published":
            return self._gated(examples, rows, serial, current.anchor if current else None)
        if not live:
            if len(rows.keys) >= _COVERAGE * current.examples:
                return self._gated(examples, rows, serial, None)
            return self._held(rows, serial, f"the live model {current.version} is damaged; publish it again")
        known = [key for key, knows in zip(rows.keys, live.knows(rows.texts), strict=True) if knows]
        if len(known) >= _COVERAGE * live.remembered:
            return self._gated(examples, rows, serial, max(examples[key].opinions[0].serial for key in known))
        advice = (
            f"the live model {live.version} came from a file, and the trainer has {len(known)} of its "
            f"{live.remembered} examples, so it stays; run `streamclf teach CORPUS` with its corpus"
        )
        return self._held(rows, serial, advice)

    def _loaded(self, version: str, load: Callable[[str], Model]) -> Model | None:
        """None where the models topic cannot give it whole, so that it is replaced."""
        for trial in self._trials.values():
            if trial.model.version == version:
                return trial.model
        try:
            return load(version)
        except ModelError:
            return None

    def _gated(self, examples: Mapping[str, Example], rows: Rows, serial: int, anchor: int | None) -> Round:
        trusted = rows if anchor is None else rows_of(examples, self._salt, anchor)
        self._trials = {key: self._trials[key] for key in self._trials.keys() & {trusted.fingerprint}}
        candidate = self._trial(rows)
        outcome = partial(Round, rows.fingerprint, candidate)
        if anchor is None:
            return outcome("passed", "the first model", serial)
        if trusted.fingerprint == rows.fingerprint:
            return outcome("passed", "all of its examples are trusted", serial)
        try:
            baseline = self._trial(trusted)
        except TrainingError:
            return outcome("passed", "too few trusted examples to compare on", serial)
        comparison = compare(baseline, candidate)
        if comparison.worse:
            return outcome("refused", str(comparison), anchor, _suspect(baseline, examples, anchor))
        # A small loss passes but earns no trust, so that many of them cannot add up unseen.
        stale = time.time() - anchor / 1e6 > _LONGEST_ANCHOR_SECONDS
        return outcome("passed", str(comparison), serial if comparison.change >= 0 or stale else anchor)

    def _held(self, rows: Rows, serial: int, advice: str) -> Round:
        try:
            self._trials.clear()
            candidate = self._trial(rows)
        except TrainingError:
            raise TrainingError(advice) from None
        advice += f", or `streamclf models promote {candidate.model.version}` to replace it anyway"
        return Round(rows.fingerprint, candidate, "held", advice, serial)

    def _trial(self, rows: Rows) -> Trial:
        if rows.fingerprint not in self._trials:
            self._trials[rows.fingerprint] = Trial.of(
                self._fit(rows.texts, rows.labels), rows.keys, rows.labels
            )
        return self._trials[rows.fingerprint]


def _suspect(baseline: Trial, examples: Mapping[str, Example], anchor: int) -> str | None:
    latest = [(example.text, example.opinion()) for example in examples.values()]
    recent = [(text, opinion) for text, opinion in latest if opinion and opinion.serial > anchor]
    answers = baseline.model.classify([text for text, _ in recent], memory=False)
    return suspect(baseline, answers, [o.label for _, o in recent], [o.annotator for _, o in recent])
