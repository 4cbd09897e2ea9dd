"""The model of the feedback up to a serial number, against which all later feedback is judged."""

from itertools import chain

import numpy as np

from streamclf.corpus.label_sets import count_labels
from streamclf.jit.arrays import Array
from streamclf.learning.gate.blame import NewLabels, blame, repeats
from streamclf.learning.gate.harms import Finding, are_corrections, having, judge
from streamclf.topology.examples import Opinion
from streamclf.topology.registry import Verdict
from streamclf.topology.trainer.evidence import Evidence
from streamclf.topology.trainer.rows import History, Rows
from streamclf.topology.trainer.trials import Served, Trials, compare


class Baseline:
    def __init__(self, trials: Trials, history: History, evidence: Evidence, serial: int, rows: Rows) -> None:
        self._trials, self._history, self._evidence = trials, history, evidence
        self._served = evidence.serve(trials.run(rows))
        later = history.after(serial)
        self._serials = np.array([opinion.serial for _, opinion in later], np.int64)
        self._aside = np.array([opinion.aside is not None for _, opinion in later], np.bool_)
        self._feedback, self._relabels = self._answered(later)

    def judge(self, candidate: Served, without: Array | None = None) -> tuple[Finding, list[str]]:
        """With the keys of the finding's first rows, which are examples."""
        comparison, keys = compare(self._served, candidate, self._evidence.sample)
        counting = np.setdiff1d(np.flatnonzero(~self._aside), [] if without is None else without)
        feedback = self._feedback
        corrections = are_corrections(
            (feedback.labels != feedback.answers)[counting], feedback.ranks[counting]
        )
        return judge(comparison, feedback.disputes(counting), bool(self._evidence.curve), corrections), keys

    def blame(self, finding: Finding) -> tuple[Verdict, frozenset[int]]:
        """Feedback is refused for contradicting the baseline. If it redraws the labels, or harms by its bulk
        alone, it may well be right, and is held.
        """
        feedback, counting = self._feedback, np.flatnonzero(~self._aside)

        disputed = feedback.disputes(counting)

        def mends(rows: Array) -> bool:
            # Stopping as soon as the harm is under the limit would leave most of a slow drip in.
            if disputed and disputed[0].keys() & chain(*feedback.disputes(np.delete(counting, rows))):
                return False
            left_out = set(self._serials[counting[rows]].tolist())
            trial = self._trials.run(self._history.without(left_out), keep=False)
            return not self.judge(self._evidence.serve(trial), counting[rows])[0].harms

        changes = {move: len(rows) for move, rows in finding.changes.items()}
        harms = filter(None, [*disputed, changes])
        rows = counting[blame(NewLabels(*(column[counting] for column in feedback)), harms, mends)]
        against = rows[feedback.labels[rows] != feedback.answers[rows]]
        unknown = count_labels(feedback.labels[against]).keys() - self._served.trial.training.model.labels
        redrawn = self._relabels[against] | having(feedback.labels[against], unknown)
        wrong = 2 * redrawn.sum() <= len(against) and 2 * len(against) > len(rows)
        return "refused" if wrong else "held", frozenset(self._serials[rows].tolist())

    def repeated(self) -> frozenset[int]:
        return frozenset(self._serials[repeats(self._feedback, self._aside)].tolist())

    def _answered(self, later: list[tuple[str, Opinion]]) -> tuple[NewLabels, Array]:
        """With which of them are for the baseline's own examples, whose answers are their trusted labels."""
        trial, calibration, _ = self._served
        model, texts, unseen = trial.training.model, [text for text, _ in later], trial.training.out_of_fold
        taught, out = model.classify(texts), model.decide(*model.scores(texts), calibration)
        own = model.decide(unseen.scores, unseen.known, calibration)
        middles = np.ones(len(model.labels) + 1)
        for label in np.unique(own.top[~own.review, 0]):
            middles[label] = np.median(own.certainty[~own.review & (own.top[:, 0] == label)])
        feedback = NewLabels(
            np.array([opinion.label for _, opinion in later], object),
            np.array(taught.answers, object),
            taught.human | ~out.review,
            out.certainty >= middles[out.top[:, 0]],
            np.searchsorted(np.sort(own.certainty), out.certainty) / max(len(own), 1),
            np.array([opinion.annotator for _, opinion in later], object),
            np.array([opinion.time for _, opinion in later]),
        )
        return feedback, taught.human
