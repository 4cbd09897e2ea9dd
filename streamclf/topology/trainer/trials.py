"""Training on a snapshot of the examples, and what the result answers. Nothing here touches Kafka."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamclf.corpus.label_sets import count_labels
from streamclf.jit.arrays import Array
from streamclf.learning.dataset import Dataset
from streamclf.learning.evaluation import Evaluation, score
from streamclf.learning.gate.harms import Answers, PairedAnswers, having, new_labels
from streamclf.learning.pipeline import Training, dataset_for, fit_dataset
from streamclf.learning.pool.guessing import guess
from streamclf.learning.recipes.loader import load_recipe
from streamclf.model.file import Calibration
from streamclf.topology.examples import Example
from streamclf.topology.settings import Settings
from streamclf.topology.trainer.rows import History, Rows

_KEPT_CONFUSIONS = 1000

Sample = Mapping[str, str]
"""Texts from the stream, by the keys that they would have as examples."""


@dataclass(frozen=True)
class Trial:
    rows: Rows
    training: Training

    @cached_property
    def places(self) -> dict[str, int]:
        """Of each example that was scored out of fold, among those scores."""
        scored = self.training.out_of_fold.scored.tolist()
        return {self.rows.keys[row]: place for place, row in enumerate(scored)}

    @cached_property
    def truth(self) -> Array:
        return np.asarray(np.array(self.rows.labels, object)[self.training.out_of_fold.scored])

    def answers(self, scores: Array, known: Array, calibration: Calibration | None = None) -> Answers:
        out = self.training.model.decide(scores, known, calibration)
        return Answers(np.array(out.answers, object), ~out.review)

    def held_out(self, calibration: Calibration | None = None) -> Answers:
        unseen = self.training.out_of_fold
        return self.answers(unseen.scores, unseen.known, calibration)

    def scores(self, sample: Sample) -> tuple[Array, Array]:
        """A text that is an example has its out-of-fold scores. Leaving it out would leave the easy ones."""
        scores, known = self.training.model.scores(sample.values())
        places = np.array([self.places.get(key, -1) for key in sample], np.int64)
        unseen, taught = self.training.out_of_fold, places >= 0
        scores[taught], known[taught] = unseen.scores[places[taught]], unseen.known[places[taught]]
        return scores, known

    def evaluation(self, among: Array | None = None) -> Evaluation | None:
        """`among` is a mask of the rows."""
        kept = slice(None) if among is None else among[self.training.out_of_fold.scored]
        if not len(truth := self.truth[kept]):
            return None
        scores = score(truth.tolist(), self.held_out().labels[kept].tolist())
        return replace(scores, confusions=scores.confusions[:_KEPT_CONFUSIONS])


class Served(NamedTuple):
    """A trial as users would get it: with its final calibration, and its answers to the sample."""

    trial: Trial
    calibration: Calibration
    stream: Answers


def compare(baseline: Served, candidate: Served, sample: Sample) -> tuple[PairedAnswers, list[str]]:
    """With the keys of the comparison's examples."""
    old, new = baseline.trial, candidate.trial
    keys = [key for key in old.places if key in new.places]
    at_old, at_new = (np.array([trial.places[key] for key in keys], np.int64) for trial in (old, new))
    others = np.array([key not in old.places for key in sample], np.bool_)

    def joined(served: Served, at: Array) -> Answers:
        parts = served.trial.held_out(served.calibration).at(at), served.stream.at(others)
        return Answers(*map(np.concatenate, zip(*parts, strict=True)))

    fresh = new_labels(count_labels(old.rows.labels), count_labels(new.rows.labels))
    answers = joined(baseline, at_old), joined(candidate, at_new)
    recalled = int(having(new.truth[new.held_out().labels == new.truth], fresh).sum())
    return PairedAnswers(*answers, old.truth[at_old], new.truth[at_new], fresh, recalled), keys


class Trials:
    """Keeps those that the last round used, since the next one mostly needs them again."""

    def __init__(self, settings: Settings) -> None:
        self.recipe, self._precision = load_recipe(settings.recipe), settings.precision
        carried = hashlib.sha256(b"".join(array.tobytes() for array in self.recipe.carried.values()))
        self._salt = f"{self.recipe!r} {carried.hexdigest()} {settings.precision}"
        self.kept: dict[str, Trial] = {}
        self._latest: tuple[object, Dataset] | None = None

    def history(self, examples: Mapping[str, Example]) -> History:
        return History(examples, self._salt)

    def dataset(self, rows: Rows) -> Dataset:
        """The latest is kept, since a model with guesses follows one without."""
        wanted = rows.plain, [each.label for each in rows.hints.descriptions]
        if not self._latest or self._latest[0] != wanted:
            self._latest = wanted, dataset_for(self.recipe, rows.texts, rows.labels, described=wanted[1])
        return self._latest[1]

    def run(self, rows: Rows, keep: bool = True) -> Trial:
        if not (trial := self.kept.get(rows.fingerprint)):
            dataset, (descriptions, guesses) = self.dataset(rows), rows.hints
            if descriptions and not guesses:
                guesses = guess(self.recipe, dataset, [], descriptions)
            own = {dataset.spelling(each.label): each.precision for each in descriptions if each.precision}
            trial = Trial(
                rows, fit_dataset(self.recipe, dataset, self._precision, guesses=guesses, precisions=own)
            )
        if keep:
            self.kept[rows.fingerprint] = trial
        return trial

    def keep_only(self, *needed: Rows) -> None:
        self.kept = {
            rows.fingerprint: self.kept[rows.fingerprint] for rows in needed if rows.fingerprint in self.kept
        }
