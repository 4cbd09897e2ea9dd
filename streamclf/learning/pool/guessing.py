"""The slow part of learning from a pool. Its `Guesses` serve any number of quick trainings."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
from msgspec import structs

from streamclf.corpus.descriptions import LabelDescription
from streamclf.errors import TrainingError
from streamclf.jit.arrays import Array
from streamclf.learning.counting import stacked
from streamclf.learning.dataset import FOLDS, Dataset, Progress, count_texts, folds_of, unheard
from streamclf.learning.families import families
from streamclf.learning.lessons import LEFT_OUT, WHOLE, Lessons
from streamclf.learning.pipeline import to_score
from streamclf.learning.pool.described import barely_taught, find_claims
from streamclf.learning.pool.guesses import Guesses, lessons_with
from streamclf.learning.pool.mix import examples_mix, pool_mix
from streamclf.learning.pool.sets import spread_sets
from streamclf.learning.pool.spreading import SHARES, Spreading, probabilities, standardised
from streamclf.learning.pool.teacher import Teacher, ridge, unit
from streamclf.learning.pool.unfamiliar import Strangers, find_unfamiliar, no_strangers, style_terms
from streamclf.learning.recipes.loader import Recipe, load_recipe
from streamclf.learning.recipes.several import rarest

MOST_SCORES = 100_000_000  # texts x labels
BURST = 2.0  # a label is guessed at most this many times as often as the examples' mix says
MOST_TRUST = 1.5
_JOINTS = re.compile(r"[_>/\-]+|(?<=[a-z])(?=[A-Z])")


def _phrases(labels: Sequence[str], descriptions: Iterable[LabelDescription]) -> list[tuple[str, int]]:
    """What counts as an example of each label: its name unless that is a number, and what describes it."""
    found = [(_JOINTS.sub(" ", name), k) for k, name in enumerate(labels) if any(map(str.isalpha, name))]
    numbers = {name: k for k, name in enumerate(labels)}
    for each in descriptions:
        found += [(text, numbers[each.label]) for text in (each.description, *each.keywords) if text]
    return found


def _trust(embeddings: Array, lessons: Lessons, targets: Array, folds: Array, answers: Array) -> float:
    """What the teacher counts, by how its held-out answers compare with the model's. Nothing, at half."""
    taught = np.zeros(len(targets), np.int64)
    for fold in range(FOLDS):
        weights = ridge(embeddings, lessons.targets[fold], lessons.classes)
        taught[folds == fold] = (embeddings[: len(targets)][folds == fold] @ weights).argmax(axis=1)
    chance, doubt = np.bincount(targets).max(initial=0), 2
    ratio = (max((taught == targets).sum() - chance, 0) + doubt) / (
        max((answers == targets).sum() - chance, 0) + doubt
    )
    return float(np.clip(4 * ratio - 2, 0, MOST_TRUST))


def _merit(scores: Array, known: Array, targets: Array, members: Array | None) -> float:
    """The share of right answers among the surest held-out examples, as a mean from half of them to all.

    Accuracy alone would prefer a model that is a little more often right, and must flag many more texts.
    """
    if members is not None:
        true = members[targets]
        # The share of right labels among as many of the highest scores as there are labels.
        return float(true.ravel()[np.argsort(-scores.ravel(), kind="stable")[: true.sum() + 1]].mean())
    right = (scores.argmax(axis=1) == targets) & (known > 0)
    order = np.argsort(-probabilities(standardised(scores)).max(axis=1), kind="stable")
    return float(np.mean((np.cumsum(right[order]) / np.arange(1, len(order) + 1))[len(order) // 2 :]))


def _helps(
    recipe: Recipe, dataset: Dataset, guessed: Guesses, unguessed: Guesses, fair: Array | None
) -> bool:
    """On all the examples, or on the `fair` ones. A model of guesses sent the others to review as the
    texts that it is worst on."""
    (scored, folds), labels, members = to_score(recipe, dataset), len(dataset.labels), dataset.members()
    if not len(scored):
        return True
    both = [
        lessons_with(recipe, dataset, each).out_of_fold(recipe, scored, folds)
        for each in (guessed, unguessed)
    ]
    for rows in filter(np.any, [np.ones(len(scored), np.bool_), *([] if fair is None else [fair[scored]])]):
        targets = dataset.targets[scored[rows]]
        ours, plain = (_merit(scores[rows, :labels], known[rows], targets, members) for scores, known in both)
        if ours >= plain:
            return True
    return False


def _trimmed(guesses: Guesses, targets: Array) -> Guesses:
    """With these targets. Rows that teach nothing go, as do the terms that only one text of the pool has."""
    rows = np.flatnonzero((targets != LEFT_OUT).any(axis=0))
    descriptions, counts = int((rows < guesses.descriptions).sum()), guesses.counts.rows(rows)
    shared = counts.frequencies() + counts.rows(np.arange(descriptions)).frequencies() > 1
    terms = np.flatnonzero(shared)
    return replace(
        guesses,
        counts=counts.columns(terms),
        keys=guesses.keys[terms],
        hashes=guesses.hashes[rows],
        targets=targets[:, rows],
        descriptions=descriptions,
    )


class _Guessing:
    """One table of counts: the examples' rows, the phrases' that name and describe labels, and the pool's."""

    def __init__(self, dataset: Dataset, blank: Guesses, parts: Array) -> None:
        self._given = dataset
        if (members := dataset.members()) is not None:
            # Until sets are spread, a text counts for its rarest label, or for a last one that means none.
            targets, labels = rarest(dataset.targets, members), (*dataset.labels, "")
            dataset = dataset._replace(targets=targets, labels=labels, sets=())
        self._dataset, self._parts = dataset, parts
        counts, keys = stacked((dataset.counts, dataset.keys), (blank.counts, blank.keys))
        # A term that only one text has carries nothing from one text to another.
        shared = np.flatnonzero(counts.frequencies() > 1)
        targets = np.hstack([Lessons.of(dataset).targets, blank.targets])
        weights = np.ones(targets.shape[1])
        self._lessons = Lessons(counts.columns(shared), keys[shared], targets, weights, len(dataset.labels))
        self._examples, self._first = len(dataset.targets), len(weights) - len(parts)
        self._texts = np.r_[: self._examples, self._first : len(weights)]
        self._folds = np.append(folds_of(dataset.families), parts)
        self._scores = self._score(self._lessons)
        self._embeddings: Array | None = None
        self._trust = 0.0

    def fill_sets(self, guessed: Array, strangers: Strangers) -> None:
        """Write a set of labels for the familiar texts into `guessed`, which is runs x the pool."""
        if not len(usable := np.flatnonzero(strangers.familiar)):
            return
        targets = self._lessons.targets.copy()
        targets[:, : self._examples] = (plain := Lessons.of(self._given)).targets
        lessons = self._lessons._replace(targets=targets, classes=plain.classes, members=plain.members)
        guessed[:, usable] = spread_sets(lessons, self._examples, self._first + usable, self._parts[usable])

    def fill_labels(
        self, guessed: Array, strangers: Strangers, described: list[int], fair: Array | None, report: Progress
    ) -> bool:
        """As `fill_sets`, with one label a text. Says whether a barely taught label claimed any."""
        lessons = self._lessons
        barely = barely_taught(self._dataset.targets, lessons.classes, described)
        targets = lessons.targets[WHOLE, : self._first]
        claims = find_claims(lessons.counts, targets, strangers.unfamiliar, barely, self._embeddings)
        if len(usable := np.flatnonzero(strangers.familiar | claims.texts)):
            guessed[:, usable] = self._spread(usable, claims.shares, fair, report)
        return bool(claims.texts.any())

    def consult(self, embeddings: Array) -> None:
        """Take in a teacher's embeddings of the whole table, if they are of any use."""
        embeddings, own = unit(embeddings - embeddings[self._texts].mean(axis=0)), slice(self._examples)
        answers = self._scores[own].argmax(axis=1)
        self._trust = _trust(embeddings, self._lessons, self._dataset.targets, self._folds[own], answers)
        self._embeddings = embeddings if self._trust else None

    def _score(self, lessons: Lessons) -> Array:
        return lessons.out_of_fold(load_recipe("default"), self._texts, self._folds)[0]

    def strangers(self) -> tuple[Strangers, Array]:
        """And the keys of the pool's style, which a class of unfamiliar texts must not learn."""
        lessons, scores = self._lessons, self._scores
        style = style_terms(lessons.counts.rows(self._texts), self._examples, scores)
        if style.any():
            counts = lessons.counts.columns(np.flatnonzero(~style))
            totals = counts.totals - lessons.counts.known() + counts.known()
            scores = self._score(lessons := lessons._replace(counts=counts._replace(totals=totals)))
        found = find_unfamiliar(lessons.counts.rows(self._texts), self._dataset.targets, self._folds, scores)
        return found, self._lessons.keys[style & found.unfamiliar.any()]

    def _spread(self, usable: Array, claimed: Array, fair: Array | None, report: Progress) -> Array:
        """Runs x the usable texts of the pool. Each label has at least the `claimed` share of them.

        The mix comes from the `fair` examples: reviewed ones have too many of the hard labels.
        """
        examples, targets = self._examples, self._dataset.targets
        rows, folds = np.append(np.arange(self._first), self._first + usable), self._folds[:examples]
        embeddings = None if self._embeddings is None else self._embeddings[rows]
        spreading = Spreading(self._lessons.counts.rows(rows), self._parts[usable], embeddings, self._trust)
        chances, guessed = (
            probabilities(standardised(self._scores)),
            np.full((WHOLE + 1, len(usable)), LEFT_OUT),
        )
        runs, steps = range(WHOLE + 1) if examples else [WHOLE], count(1)

        def tick() -> None:
            report(next(steps), len(runs) * (len(SHARES) - 1))

        for run in runs:
            seen = np.flatnonzero((folds != run) & (True if fair is None else fair))
            prior = examples_mix(np.bincount(targets[seen], minlength=self._lessons.classes))
            mix = (
                pool_mix(prior, chances[seen], targets[seen], chances[examples + usable])
                if len(seen)
                else prior
            )
            mix, prior = (np.maximum(shares * (1 - claimed.sum()), claimed) for shares in (mix, prior))
            taught = self._lessons.targets[run, : self._first]
            guessed[run] = spreading.run(taught, mix / mix.sum(), BURST * prior * len(usable), tick)
        return guessed


def _unguessed(
    recipe: Recipe, dataset: Dataset, pool: Iterable[str], phrases: list[tuple[str, int]], report: Progress
) -> tuple[Guesses, Array, Array]:
    """The phrases and the pool's new texts, none guessed yet. With those texts' places, and their folds."""
    counts, keys, hashes = count_texts(recipe, pool, report, "unlabelled text")
    labels, first = len(dataset.labels), np.sort(np.unique(hashes, return_index=True)[1])
    rows = first[~np.isin(hashes[first], dataset.hashes) & (counts.totals[first] > 0)]
    if len(rows) * labels > MOST_SCORES:
        raise TrainingError(
            f"{len(rows):,} unlabelled texts are too many for {labels:,} labels; "
            f"take a sample of at most {MOST_SCORES // labels:,}"
        )
    counts, hashes = counts.rows(rows), hashes[rows]
    said, said_keys, said_hashes = count_texts(recipe, [text for text, _ in phrases])
    targets = np.tile(np.array([k for _, k in phrases] + [LEFT_OUT] * len(rows), np.int32), (WHOLE + 1, 1))
    table = *stacked((said, said_keys), (counts, keys)), np.append(said_hashes, hashes), targets
    blank = Guesses(*table, len(phrases), dataset.answers, dataset.hashes, dataset.targets, keys[:0])
    return blank, rows, folds_of(families(counts, hashes))


def guess(
    recipe: Recipe,
    dataset: Dataset,
    pool: Iterable[str],
    descriptions: Sequence[LabelDescription] = (),
    *,
    teacher: Teacher | None = None,
    texts: Iterable[str] = (),
    fair: Array | None = None,
    report: Progress = unheard,
) -> Guesses:
    """Guess labels for the pool. A `teacher` needs the dataset's `texts` too. `fair` marks the
    examples that no model picked.

    Where held-out examples show that the guesses do not help, only the descriptions and the texts of
    unfamiliar subjects are kept.
    """
    if isinstance(pool, str | bytes):
        raise TrainingError("the unlabelled texts must be a list of str, not one string")
    descriptions = [structs.replace(each, label=dataset.spelling(each.label)) for each in descriptions]
    phrases = _phrases(dataset.labels, descriptions)
    pool = list(pool) if teacher else pool
    if not (phrases or len(dataset.targets)):
        raise TrainingError("the labels are only numbers; give each a description, keywords or examples")
    blank, rows, parts = _unguessed(recipe, dataset, pool, phrases, report)
    # Without guesses, a bare name is not worth changing the plain model for.
    described = [dataset.labels.index(each.label) for each in descriptions]
    unguessed = np.where(np.isin(blank.targets, described), blank.targets, np.int32(LEFT_OUT))
    if not len(rows):
        return _trimmed(blank, unguessed)

    guessing = _Guessing(dataset, blank, parts)
    strangers, style = (
        guessing.strangers() if recipe.learner.adjustable else (no_strangers(len(rows)), blank.style)
    )
    if teacher and not dataset.sets:
        unlabelled = np.array(list(pool), object)[rows]
        guessing.consult(teacher.embed([*texts, *(text for text, _ in phrases), *unlabelled], report))
    unguessed[:, len(phrases) + np.flatnonzero(strangers.unfamiliar)] = len(dataset.answers)
    guessed, claimed = np.hstack([blank.targets[:, : len(phrases)], unguessed[:, len(phrases) :]]), False
    if dataset.sets:
        guessing.fill_sets(guessed[:, len(phrases) :], strangers)
    else:
        claimed = guessing.fill_labels(guessed[:, len(phrases) :], strangers, described, fair, report)
    ours, plain = (_trimmed(replace(blank, style=style), each) for each in (guessed, unguessed))
    # Examples show only what a barely taught label costs, and nothing of what it gets right.
    return ours if claimed or _helps(recipe, dataset, ours, plain, fair) else plain
