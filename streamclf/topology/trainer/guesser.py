"""Guessing labels for the pool, in the background, so that no correction waits for it."""

from collections import Counter
from collections.abc import Mapping, Set
from contextlib import suppress
from typing import NamedTuple

from streamclf.corpus.descriptions import LabelDescription
from streamclf.corpus.label_sets import count_labels
from streamclf.errors import TrainingError
from streamclf.learning.pool.guesses import Guesses, has_outgrown
from streamclf.learning.pool.guessing import guess
from streamclf.learning.pool.teacher import Teacher
from streamclf.topology.examples import Example
from streamclf.topology.settings import Settings
from streamclf.topology.trainer.rows import Hints, fair_rows
from streamclf.topology.trainer.trials import Sample, Trials

SMALLEST_POOL = 150
_RESERVED_ONE_IN = 6
# Guesses are made again once this share of the pool, or of the examples, is new, or a label has doubled,
_NEW = 0.1
# and are not used once this share of the labels behind them no longer counts.
_VOID = 0.02


def is_reserved(key: str) -> bool:
    """A model is too sure of texts that it learned from, so these are kept to set its threshold on."""
    return int(key[:8], 16) % _RESERVED_ONE_IN == 0


class Guessed(NamedTuple):
    guesses: Guesses | None
    descriptions: tuple[LabelDescription, ...]
    times: dict[str, float]
    """When each example behind them got its label, which a rename does not change."""
    sizes: Counter[str]
    """Of the labels, among those examples."""
    pool: frozenset[str]
    blind: bool
    """Whether the pool has been too small to guess from ever since this trainer started."""

    def holds(
        self,
        examples: Mapping[str, Example],
        serial: int,
        descriptions: tuple[LabelDescription, ...],
        forgotten: Set[str],
    ) -> bool:
        """Guesses would go on teaching labels that were retracted or dropped, and texts that were forgotten.

        After any other change they are out of date, and still better than none. Feedback after `serial` has
        not passed the gate, and changes nothing yet.
        """
        opinions = (
            (examples[key].opinion(serial) if key in examples else None, at) for key, at in self.times.items()
        )
        void = sum(opinion is None or opinion.time != at for opinion, at in opinions)
        described = {each.label for each in self.descriptions} <= {each.label for each in descriptions}
        return described and self.pool.isdisjoint(forgotten) and void <= _VOID * len(self.times)


class Guesser:
    """One thread calls `refresh`, and any may read `latest`."""

    def __init__(self, settings: Settings) -> None:
        self._trials = Trials(settings)
        self._teacher = Teacher(settings.teacher) if settings.teacher else None
        self.latest: Guessed | None = None

    def refresh(
        self,
        examples: Mapping[str, Example],
        serial: int,
        descriptions: tuple[LabelDescription, ...],
        pool: Sample,
        forgotten: Set[str],
    ) -> None:
        """Only the feedback up to `serial` is used, which has passed the gate."""
        trusted = {key: found for key, example in examples.items() if (found := example.opinion(serial))}
        times = {key: opinion.time for key, opinion in trusted.items()}
        sizes = count_labels(opinion.label for opinion in trusted.values())
        pool = {key: text for key, text in pool.items() if key not in forgotten}
        old = self.latest
        old = old if old and old.holds(examples, serial, descriptions, forgotten) else None
        if old and old.descriptions == descriptions:
            grown = len(times) > (1 + _NEW) * len(old.times)
            grown |= any(has_outgrown(old.sizes[label], size) for label, size in sizes.items())
            if not grown and len(pool.keys() - old.pool) <= _NEW * len(old.pool):
                return
        texts = [text for key, text in pool.items() if key not in times and not is_reserved(key)]
        recipe, guesses = self._trials.recipe, None
        # A slow learner would make every correction wait for the pool's rows.
        if recipe.learner.quick and len(texts) >= max(SMALLEST_POOL, len(times) / 2):
            rows = self._trials.history(examples).through(serial)._replace(hints=Hints(descriptions))
            with suppress(TrainingError):  # too few labels, which training itself reports
                dataset = self._trials.dataset(rows)
                fair = fair_rows(examples, rows)
                guesses = guess(
                    recipe, dataset, texts, descriptions, teacher=self._teacher, texts=rows.texts, fair=fair
                )
        elif old and old.guesses and len(texts) < SMALLEST_POOL and old.descriptions == descriptions:
            return  # a stream that has gone quiet takes nothing from what it taught
        blind = len(texts) < SMALLEST_POOL and (self.latest is None or self.latest.blind)
        self.latest = Guessed(guesses or None, descriptions, times, sizes, frozenset(pool), blind)
