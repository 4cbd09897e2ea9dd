"""Gathering the evidence that a review threshold rests on, and setting a trial's threshold by it."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from streamclf.corpus.label_sets import members
from streamclf.errors import TrainingError
from streamclf.jit.arrays import Array
from streamclf.learning.calibration.threshold import ENOUGH, ErrorCurve, follow_stream, margins, reviewed
from streamclf.model import Model
from streamclf.topology.examples import Example, FirstAnswer
from streamclf.topology.trainer.rows import NO_HINTS, History, Rows
from streamclf.topology.trainer.trials import Sample, Served, Trial, Trials

_LATEST_LABELS = 20_000
_HEAVIEST_FIRST_CORPUS = 1500
_FOLDS_SHARE = 2 / 3
_OUTDATED = 1 / 3
_NEGLIGIBLE = 0.001  # of the first corpus
_OWN = "the examples' own out-of-fold answers"


def _kind(model: Model) -> str:
    """Models of one kind have margins on one scale."""
    return model.recipe + "+pool" * bool(model.guessed) + "+sets" * model.multi_label


def first_answers(model: Model, texts: list[str]) -> list[FirstAnswer | None]:
    """None for a text that the model was taught."""
    scores, known = model.scores(texts)
    out = model.decide(scores, known)
    confidences, leads = (
        out.certainty.astype(float).round(3).tolist(),
        margins(model, scores).round(4).tolist(),
    )
    answers = zip(out.answers, confidences, leads, out.review.tolist(), strict=True)
    return [
        None if taught else FirstAnswer(*answer, _kind(model), model.examples)
        for answer, taught in zip(answers, model.knows(texts).tolist(), strict=True)
    ]


class Evidence(NamedTuple):
    curve: ErrorCurve | None
    sample: Sample
    stand_ins: list[str]
    """The first corpus, which stands for the stream until there are enough documents."""
    words: str
    least: float = 0.0
    own_curves: Mapping[str, ErrorCurve] = {}

    def serve(self, trial: Trial) -> Served:
        model, unseen = trial.training.model, trial.training.out_of_fold
        stream, calibration = trial.scores(self.sample), model.calibration
        if self.curve:
            places = [trial.places[key] for key in self.stand_ins if key in trial.places]
            texts = (unseen.scores[places], unseen.known[places]) if places else stream
            calibration = follow_stream(model, *texts, self.curve, self.least, self.own_curves)
        return Served(trial, calibration, trial.answers(*stream, calibration))


class EvidenceGatherer:
    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self._first: dict[bool, tuple[str, Trial | None]] = {}  # with hints, and without

    def gather(self, history: History, sample: Sample, candidate: Trial) -> Evidence:
        plain, later = history.first_corpus(), history.answered()
        first = plain._replace(hints=candidate.rows.hints)
        if not later or max(len(sample), len(first.keys)) < ENOUGH:
            return Evidence(None, sample, [], _OWN)
        streamed = len(sample) >= ENOUGH
        mix = candidate.training.model.classify(sample.values()).answers if streamed else first.labels
        start = self._first_corpus(first)
        model = candidate.training.model
        numbers = dict[str | None, int]()
        old = (
            _out_of_fold(start, numbers)[start.training.out_of_fold.known != 0] if start else np.empty((0, 4))
        )
        new = _reviews(later[-_LATEST_LABELS:], Counter(mix), len(first.keys), candidate, numbers)
        if len(old) + len(new) < ENOUGH:
            return Evidence(None, sample, [], _OWN)
        margin, wrong, sizes, answered = np.concatenate([old, new]).T
        # An answer counts by the square of how many examples its model had, so the latest count most.
        weights = (sizes / sizes.max()) ** 2
        weights[: len(old)] *= min(1, _HEAVIEST_FIRST_CORPUS / max(len(old), 1))
        words = (
            f"{len(new)} answers that people checked, {len(old)} out-of-fold answers of the first corpus, "
            f"and {f'{len(sample)} documents from the stream' if streamed else 'no documents yet'}"
        )
        least = 0.0
        if start and start.places and len(new) < ENOUGH:
            # Corrections narrow every margin, yet leave the model better than the one that they corrected.
            starts = filter(None, (start, self._first_corpus(plain)))
            answers = (each.answers(*each.scores(sample)) if streamed else each.held_out() for each in starts)
            least = max(float(each.sure.mean()) for each in answers)
        curve = ErrorCurve.fit(margin, wrong, weights)
        given = {
            label: np.isin(answered, [k for answer, k in numbers.items() if label in members(answer)])
            for label, own in (model.calibration.own or {}).items()
            if own.precision
        }
        curves = {
            label: ErrorCurve.fit(margin[at], wrong[at], weights[at], curve) for label, at in given.items()
        }
        return Evidence(curve, sample, [] if streamed else first.keys, words, least, curves)

    def _first_corpus(self, rows: Rows) -> Trial | None:
        """A model of it alone. Corrections of its mistakes would make it look worse than it is."""
        fingerprint, trial = self._first.get(hinted := rows.hints != NO_HINTS, ("", None))
        if fingerprint != rows.fingerprint:
            # Otherwise each correction of one row would have a large corpus trained twice.
            known = filter(
                None, [self._trials.kept.get(rows.fingerprint), trial, *self._trials.kept.values()]
            )
            trial = next((each for each in known if _stands_for(each.rows, rows)), None)
            with suppress(TrainingError):
                trial = trial or self._trials.run(rows, keep=False)
            self._first[hinted] = rows.fingerprint, trial
        return trial


def _stands_for(trained: Rows, wanted: Rows) -> bool:
    return trained.hints == wanted.hints and trained.differences(wanted) < _NEGLIGIBLE * len(wanted.keys)


def _out_of_fold(trial: Trial, numbers: dict[str | None, int]) -> Array:
    """Each answer's margin, whether it is wrong, how many examples its model had, and its number, for which
    `numbers` grows."""
    answers = trial.held_out().labels
    sizes = np.full(len(answers), _FOLDS_SHARE * len(trial.rows.keys))
    places = [numbers.setdefault(answer, len(numbers)) for answer in answers]
    return np.column_stack(
        [
            margins(trial.training.model, trial.training.out_of_fold.scores),
            answers != trial.truth,
            sizes,
            places,
        ]
    )


def _reviews(
    later: list[tuple[str, Example]],
    mix: Counter[Any],
    first: int,
    candidate: Trial,
    numbers: dict[str | None, int],
) -> Array:
    """The same, for the first answers that count as evidence."""
    model, names = candidate.training.model, dict[str | None, int]()
    columns = [
        (
            *(
                answer.margin,
                answer.label != example.label,
                answer.examples,
                numbers.setdefault(answer.label, len(numbers)),
            ),
            answer.confidence,
            answer.review or example.audit is not None,
            names.setdefault(example.opinions[0].annotator, len(names)),
            numbers.setdefault(example.label, len(numbers)),
            candidate.places.get(key, -1),
            answer.recipe == _kind(model),
        )
        for key, example in later
        if (answer := example.first_answer) and answer.label
    ]
    table = np.array(columns, float).reshape(-1, 10)
    _, wrong, sizes, _, confidence = table[:, :5].T
    asked, annotators, labels, places, alike = table[:, 5:].astype(np.int64).T
    shares = np.array([mix[answer] for answer in numbers]) / mix.total()
    kept = reviewed(1 - wrong, confidence, asked, annotators, labels, shares)
    # The margins of another kind of model, or of a far smaller model, mean something else.
    outdated = (alike == 0) | (sizes < _OUTDATED * (first + kept.sum()))
    return np.concatenate(
        [
            table[kept & ~outdated, :4],
            _out_of_fold(candidate, numbers)[places[kept & outdated & (places >= 0)]],
        ]
    )
