"""One round of training: from a snapshot of the examples to a verdict. Nothing here writes to Kafka."""

import math
import time
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from streamclf.corpus.descriptions import LabelDescription
from streamclf.corpus.label_sets import count_labels, members
from streamclf.errors import ModelError, TrainingError
from streamclf.learning.dataset import MOST_LABELS
from streamclf.learning.evaluation import Evaluation
from streamclf.learning.gate.harms import MOST_CHANGED_OF_A_LABEL, Finding
from streamclf.learning.pool.guesses import FEW_EXAMPLES
from streamclf.model import Model
from streamclf.topology.examples import Example
from streamclf.topology.judgement import Judgement, Shift
from streamclf.topology.registry import Catalogue, Manifest, Verdict
from streamclf.topology.settings import Settings
from streamclf.topology.trainer.baseline import Baseline
from streamclf.topology.trainer.evidence import EvidenceGatherer
from streamclf.topology.trainer.guesser import Guessed, is_reserved
from streamclf.topology.trainer.rows import NO_HINTS, Hints, History, Rows, fair_rows
from streamclf.topology.trainer.trials import Sample, Served, Trial, Trials
from streamclf.topology.training_set import retract_command

# The share of a model's training texts that the trainer must hold to replace one that it did not train.
_COVERAGE = 0.9
_LONGEST_ANCHOR_SECONDS = 7 * 24 * 3600
_SHIFTS_KEPT, _SHIFTS_NAMED, _EXAMPLES_OF_A_SHIFT = 20, 3, 3


class Snapshot(NamedTuple):
    examples: Mapping[str, Example]
    serial: int
    catalogue: Catalogue
    sample: Sample
    orphan: str | None = None
    """The version that was live when its examples were lost."""
    descriptions: tuple[LabelDescription, ...] = ()
    guessed: Guessed | None = None
    forgotten: frozenset[str] = frozenset()

    @property
    def current(self) -> Manifest | None:
        """The model that a candidate would replace."""
        pointer = self.catalogue.pointer
        return self.catalogue.find(pointer.version) if pointer else None

    @property
    def passed(self) -> int:
        """The feedback up to this serial number has passed the gate."""
        return passed_serial(self.current) if self.current else 0

    def usable_guesses(self) -> Guessed | None:
        guessed = self.guessed
        holds = guessed and guessed.holds(self.examples, self.passed, self.descriptions, self.forgotten)
        return guessed if holds else None

    def lacks_guesses(self) -> bool:
        """Whether a candidate would be without what the current model learned from the pool."""
        judgement = self.current and self.current.judgement
        return bool(judgement and judgement.guessed) and not self.usable_guesses()


@dataclass(frozen=True)
class Round:
    fingerprint: str
    model: Model
    scores: Evaluation | None
    verdict: Verdict
    reason: str
    anchor: int
    judgement: Judgement
    trial: Trial
    aside: frozenset[int] = field(default_factory=frozenset)
    """The serial numbers of the opinions to set aside."""


class Retraining:
    def __init__(self, settings: Settings) -> None:
        self._trials = Trials(settings)
        self._gatherer = EvidenceGatherer(self._trials)

    def run(self, snapshot: Snapshot, load: Callable[[str], Model]) -> Round | None:
        """None where these examples were already dealt with. Raises TrainingError if they make no model."""
        examples, catalogue = snapshot.examples, snapshot.catalogue
        history = self._trials.history(examples)
        rows = history.present
        current = snapshot.current
        try:
            live = load(current.version) if current else None
        except ModelError:
            live = None  # so it is replaced
        guessed, described = snapshot.usable_guesses(), Hints(snapshot.descriptions)
        guesses = guessed.guesses if guessed else None
        fingerprint = rows._replace(hints=described).fingerprint
        nothing = not (rows.keys or snapshot.descriptions)
        if live and (
            nothing or (fingerprint == catalogue.trained.fingerprint and not _outdates(guessed, catalogue))
        ):
            return None
        if nothing:
            raise TrainingError(
                "there are no examples; run `streamclf teach CORPUS` or `streamclf labels import FILE`, "
                "or send feedback"
            )
        _check_labels(examples, rows)
        hints = described._replace(guesses=guesses)
        if (
            snapshot.descriptions
            and len(count_labels(rows.labels)) < 2
            and (not current or _is_ours(current, snapshot))
        ):
            return self._hinted(
                snapshot,
                history,
                hints,
                fingerprint,
                "from the labels' descriptions",
                snapshot.serial,
            )
        outcome = self._judged(snapshot, history, current, live)
        if outcome.verdict != "passed" or hints == NO_HINTS:
            return replace(outcome, fingerprint=fingerprint)
        # The gate judges feedback on models of people's labels alone. Hints are added where they do no harm.
        taught = count_labels(rows.labels)
        barely = {each.label for each in snapshot.descriptions if taught[each.label] < FEW_EXAMPLES}
        for tried, note in _fallbacks(hints, taught):
            if tried == NO_HINTS:
                outcome = replace(outcome, fingerprint=fingerprint, reason=outcome.reason + note)
                break
            hinted = self._hinted(
                snapshot, history, tried, fingerprint, outcome.reason + note, outcome.anchor
            )
            # Reviewed examples are those that the hints served worst, so the fair ones must agree.
            if not _is_worse(hinted.scores, outcome.scores, barely) or not _is_worse(
                hinted.trial.evaluation(fair := fair_rows(examples, rows)),
                outcome.trial.evaluation(fair),
                barely,
            ):
                outcome = hinted
                break
        had = {"guesses": guesses.fingerprint if guesses else None}
        return replace(outcome, judgement=outcome.judgement.model_copy(update=had))

    def _hinted(
        self, snapshot: Snapshot, history: History, hints: Hints, fingerprint: str, reason: str, anchor: int
    ) -> Round:
        trial, sample = self._trials.run(history.present._replace(hints=hints), keep=False), snapshot.sample
        if hints.guesses:
            sample = {key: text for key, text in sample.items() if is_reserved(key)}
        evidence = self._gatherer.gather(history, sample, trial)
        judgement = Judgement(
            serial=snapshot.serial,
            threshold=evidence.words,
            guesses=hints.guesses.fingerprint if hints.guesses else None,
            guessed=trial.training.model.guessed,
        )
        return replace(
            _round(evidence.serve(trial), judgement, "passed", reason, anchor), fingerprint=fingerprint
        )

    def _judged(
        self, snapshot: Snapshot, history: History, current: Manifest | None, live: Model | None
    ) -> Round:
        examples, rows = snapshot.examples, history.present
        if not current:
            return self._gated(snapshot, history, [])
        if _is_ours(current, snapshot):
            return self._gated(snapshot, history, [passed_serial(current), current.anchor])
        if not live:
            if len(rows.keys) >= _COVERAGE * current.examples:
                own = next((m for m in snapshot.catalogue.versions if m.verdict == "passed"), None)
                return self._gated(snapshot, history, [passed_serial(own), own.anchor] if own else [])
            return self._held(
                snapshot, rows, f"the live model {current.version} is damaged; publish it again"
            )
        known = [key for key, knows in zip(rows.keys, live.knows(rows.texts), strict=True) if knows]
        if len(known) >= _COVERAGE * live.remembered:
            return self._gated(
                snapshot, history, [max((examples[key].opinions[0].serial for key in known), default=0)]
            )
        origin = (
            "lost its examples with their topic" if live.version == snapshot.orphan else "came from a file"
        )
        advice = (
            f"the live model {live.version} {origin}, and the trainer has {len(known)} of its "
            f"{live.remembered} examples, so it stays; run `streamclf teach CORPUS` with its corpus"
        )
        return self._held(snapshot, rows, advice)

    def _gated(self, snapshot: Snapshot, history: History, serials: list[int]) -> Round:
        """The baselines have the feedback up to these serial numbers: the live model's, then the anchor.

        The anchor stays until the examples have doubled, so that small harms cannot add up unseen.
        """
        rows, baselines = history.present, {at: history.through(at) for at in dict.fromkeys(serials)}
        trial = self._trials.run(rows)
        evidence = self._gatherer.gather(history, snapshot.sample, trial)
        self._trials.keep_only(rows, *baselines.values())
        candidate = evidence.serve(trial)
        conclude = partial(_round, candidate, Judgement(serial=snapshot.serial, threshold=evidence.words))
        if not serials:
            return conclude("passed", "the first model", snapshot.serial)
        anchor, summaries = serials[-1], []
        trials: list[Baseline] = []
        for at, trusted in baselines.items():
            try:
                trials.append(Baseline(self._trials, history, evidence, at, trusted))
            except TrainingError:
                continue
        for baseline in trials:
            finding, keys = baseline.judge(candidate)
            if finding.harms:
                shifts = _shifts(finding, keys)
                verdict, aside = baseline.blame(finding)
                named = [
                    f"{s.before} to {s.after or 'no answer'} ({s.count})" for s in shifts[:_SHIFTS_NAMED]
                ]
                reason = "; ".join(finding.harms) + (
                    f"; most changes are {', '.join(named)}" if named else ""
                )
                return conclude(verdict, reason, anchor, aside, shifts)
            summaries.append(finding.summary)
        if trials and (aside := trials[-1].repeated()):
            return conclude("refused", "it repeats the annotator's feedback that is set aside", anchor, aside)
        stale = time.time() - anchor / 1e6 > _LONGEST_ANCHOR_SECONDS
        if stale or len(rows.keys) >= 2 * len(baselines[anchor].keys):
            anchor = snapshot.serial
        if baselines[serials[0]].fingerprint == rows.fingerprint:
            return conclude("passed", "no new feedback to judge", anchor)
        return conclude(
            "passed", summaries[0] if summaries else "too few trusted examples to compare on", anchor
        )

    def _held(self, snapshot: Snapshot, rows: Rows, advice: str) -> Round:
        self._trials.keep_only(rows)
        try:
            trial = self._trials.run(rows)
        except TrainingError:
            raise TrainingError(advice) from None
        evidence = self._gatherer.gather(self._trials.history({}), {}, trial)
        advice += f", or `streamclf models promote {trial.training.model.version}` to replace it anyway"
        judgement = Judgement(serial=snapshot.serial, threshold=evidence.words)
        return _round(evidence.serve(trial), judgement, "held", advice, snapshot.serial)


def passed_serial(manifest: Manifest) -> int:
    """A model that was promoted against the gate's verdict earns its feedback no trust."""
    return (
        manifest.judgement.serial if manifest.judgement and manifest.verdict == "passed" else manifest.anchor
    )


def _is_ours(current: Manifest, snapshot: Snapshot) -> bool:
    return current.verdict != "published" and current.version != snapshot.orphan


def _outdates(guessed: Guessed | None, catalogue: Catalogue) -> bool:
    """New guesses alone replace the trainer's latest model, and never one that a person chose.

    Having seen no pool is no news, so a restart on a quiet stream leaves the model what it has learned.
    """
    if not guessed or guessed.blind:
        return False
    chosen = next((m for m in catalogue.versions if m.verdict in ("passed", "published")), None)
    if not (chosen and chosen.verdict == "passed" and catalogue.pointer):
        return False
    had = chosen.judgement.guesses if chosen.judgement else None
    return chosen.version == catalogue.pointer.version and had != (
        guessed.guesses and guessed.guesses.fingerprint
    )


def _fallbacks(hints: Hints, taught: Container[str]) -> Iterable[tuple[Hints, str]]:
    """From all the hints to none, each with what its verdict adds."""
    precisions = tuple(
        LabelDescription(each.label, precision=each.precision)
        for each in hints.descriptions
        if each.precision and each.label in taught
    )
    harmful = "; the labels' descriptions are left out, since they lower accuracy" * bool(hints.descriptions)
    yield hints, ""
    if hints.guesses and hints.descriptions:
        yield Hints(hints.descriptions), ""
    if precisions:
        yield Hints(precisions), harmful
    yield NO_HINTS, harmful


def _is_worse(scores: Evaluation | None, plain: Evaluation | None, barely: set[str]) -> bool:
    """Labels that are `barely` taught may take some examples, since no example shows what they get right."""
    if not (scores and plain):
        return False
    taken = (
        sum(each.count for each in scores.confusions if not barely.isdisjoint(members(each.predicted)))
        / scores.examples
    )
    noise = math.sqrt((plain.accuracy * (1 - plain.accuracy) + 1 / plain.examples) / plain.examples)
    return scores.accuracy + min(taken, MOST_CHANGED_OF_A_LABEL + 2 * noise) < plain.accuracy - noise


def _round(
    candidate: Served,
    judgement: Judgement,
    verdict: Verdict,
    reason: str,
    anchor: int,
    aside: frozenset[int] = frozenset(),
    shifts: list[Shift] | None = None,
) -> Round:
    trial, model = candidate.trial, candidate.trial.training.model
    if candidate.calibration != model.calibration:
        model = model.recalibrated(candidate.calibration)
    judgement = judgement.model_copy(update={"shifts": shifts or [], "set_aside": len(aside)})
    return Round(
        trial.rows.fingerprint, model, trial.evaluation(), verdict, reason, anchor, judgement, trial, aside
    )


def _shifts(finding: Finding, keys: list[str]) -> list[Shift]:
    return [
        Shift(
            before=before,
            after=after,
            count=len(rows),
            examples=[keys[row] for row in rows[:_EXAMPLES_OF_A_SHIFT] if row < len(keys)],
        )
        for (before, after), rows in list(finding.changes.items())[:_SHIFTS_KEPT]
    ]


def _check_labels(examples: Mapping[str, Example], rows: Rows) -> None:
    if (count := len(count_labels(rows.labels))) > MOST_LABELS:
        opinions = filter(None, map(Example.opinion, examples.values()))
        given = {(o.annotator, label) for o in opinions for label in members(o.label)}
        [(annotator, theirs)] = Counter(annotator for annotator, _ in given).most_common(1)
        raise TrainingError(
            f"there are {count:,} labels, and a model holds {MOST_LABELS:,}; "
            f"{annotator or 'unnamed feedback'} gave {theirs:,}, perhaps from the wrong column. "
            f"`{retract_command(annotator)}` deletes that feedback"
        )
