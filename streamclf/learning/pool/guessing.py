"""The slow part of learning from a pool. Its `Guesses` serve any number of quick trainings."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from streamclf.corpus.descriptions import LabelDescription
from streamclf.errors import TrainingError
from streamclf.jit.arrays import Array
from streamclf.learning.counting import stacked
from streamclf.learning.dataset import FOLDS, Dataset, Progress, count_texts, folds_of, unheard
from streamclf.learning.families import families
from streamclf.learning.lessons import LEFT_OUT, WHOLE, Lessons
from streamclf.learning.pipeline import to_score
from streamclf.learning.pool.guesses import Guesses, lessons_with
from streamclf.learning.pool.mix import examples_mix, pool_mix
from streamclf.learning.pool.spreading import SHARES, Spreading, probabilities, standardised
from streamclf.learning.pool.teacher import Teacher, ridge, unit
from streamclf.learning.pool.unfamiliar import find_unfamiliar
from streamclf.learning.recipes.loader import Recipe, load_recipe

MOST_SCORES = 100_000_000  # texts x labels
BURST = 2.0  # a label is guessed at most this many times as often as the examples' mix says
TRUST = 1.0
_JOINTS = re.compile(r"[_>/\-]+|(?<=[a-z])(?=[A-Z])")


def _phrases(labels: Sequence[str], descriptions: Iterable[LabelDescription]) -> list[tuple[str, int]]:
    """What counts as an example of each label: its name unless that is a number, and what describes it."""
    found = [(_JOINTS.sub(" ", name), k) for k, name in enumerate(labels) if any(map(str.isalpha, name))]
    numbers = {name: k for k, name in enumerate(labels)}
    for each in descriptions:
        found += [(text, numbers[each.label]) for text in (each.description, *each.keywords) if text]
    return found


def _trust(embeddings: Array, lessons: Lessons, targets: Array, folds: Array, answers: Array) -> float:
    """What the teacher counts, by how its held-out answers compare with the model's."""
    taught = np.zeros(len(targets), np.int64)
    for fold in range(FOLDS):
        weights = ridge(embeddings, lessons.targets[fold], lessons.classes)
        taught[folds == fold] = (embeddings[: len(targets)][folds == fold] @ weights).argmax(axis=1)
    chance, doubt = np.bincount(targets).max(initial=0), 2
    ratio = (max((taught == targets).sum() - chance, 0) + doubt) / (
        max((answers == targets).sum() - chance, 0) + doubt
    )
    return TRUST * float(np.clip(2 * ratio - 1, 0, 1.5))


def _right(recipe: Recipe, dataset: Dataset, guesses: Guesses) -> int:
    scored, folds = to_score(recipe, dataset)
    scores, known = lessons_with(recipe, dataset, guesses).out_of_fold(recipe, scored, folds)
    return int(
        ((scores[:, : len(dataset.labels)].argmax(axis=1) == dataset.targets[scored]) & (known > 0)).sum()
    )


def _trimmed(guesses: Guesses) -> Guesses:
    """Without the rows that teach nothing, and the terms that only one text of the pool has."""
    rows = np.flatnonzero((guesses.targets != LEFT_OUT).any(axis=0))
    descriptions, counts = int((rows < guesses.descriptions).sum()), guesses.counts.rows(rows)
    terms = np.flatnonzero(counts.frequencies() + counts.rows(np.arange(descriptions)).frequencies() > 1)
    return replace(
        guesses,
        counts=counts.columns(terms),
        keys=guesses.keys[terms],
        hashes=guesses.hashes[rows],
        targets=guesses.targets[:, rows],
        descriptions=descriptions,
    )


def guess(
    recipe: Recipe,
    dataset: Dataset,
    pool: Iterable[str],
    descriptions: Sequence[LabelDescription] = (),
    *,
    teacher: Teacher | None = None,
    texts: Iterable[str] = (),
    report: Progress = unheard,
) -> Guesses:
    """Guess labels for the pool. A `teacher` needs the dataset's `texts` too.

    Where held-out examples show that the guesses do not help, only the descriptions and the texts of
    unfamiliar subjects are kept.
    """
    if isinstance(pool, str | bytes):
        raise TrainingError("the unlabelled texts must be a list of str, not one string")
    labels, examples = len(dataset.labels), len(dataset.targets)
    phrases, pool = _phrases(dataset.labels, descriptions), list(pool) if teacher else pool
    said, said_keys, said_hashes = count_texts(recipe, [text for text, _ in phrases])
    counts, keys, hashes = count_texts(recipe, pool, report, "unlabelled text")
    first = np.sort(np.unique(hashes, return_index=True)[1])
    rows = first[~np.isin(hashes[first], dataset.hashes) & (counts.totals[first] > 0)]
    if len(rows) * labels > MOST_SCORES:
        raise TrainingError(
            f"{len(rows):,} unlabelled texts are too many for {labels:,} labels; "
            f"take a sample of at most {MOST_SCORES // labels:,}"
        )
    counts, hashes = counts.rows(rows), hashes[rows]
    named = np.tile(np.array([k for _, k in phrases], np.int32), (WHOLE + 1, 1))
    described = np.isin(named, [dataset.labels.index(each.label) for each in descriptions])
    extra, extra_keys = stacked((said, said_keys), (counts, keys))

    def guesses_of(*targets: Array) -> Guesses:
        own = extra, extra_keys, np.append(said_hashes, hashes), np.hstack(targets), len(phrases)
        return _trimmed(Guesses(*own, dataset.labels, dataset.hashes, dataset.targets))

    guessed = np.full((WHOLE + 1, len(rows)), LEFT_OUT, np.int32)
    if not len(rows):
        return guesses_of(np.where(described, named, LEFT_OUT), guessed)

    # A term that only one text has carries nothing from one text to another.
    joined, joined_keys = stacked((dataset.counts, dataset.keys), (extra, extra_keys))
    shared = np.flatnonzero(joined.frequencies() > 1)
    joined, taught = joined.columns(shared), np.hstack([Lessons.of(dataset).targets, named])
    lessons = Lessons(
        joined, joined_keys[shared], np.hstack([taught, guessed]), np.ones(len(joined.totals)), labels
    )
    folds, parts = folds_of(dataset.families), folds_of(families(counts, hashes))
    real, all_folds = (
        np.append(np.arange(examples), taught.shape[1] + np.arange(len(rows))),
        np.append(folds, parts),
    )
    scores, _ = lessons.out_of_fold(load_recipe("default"), real, all_folds)
    strange, familiar = np.zeros(len(rows), np.bool_), np.ones(len(rows), np.bool_)
    if recipe.learner.adjustable:
        strange, familiar = find_unfamiliar(joined.rows(real), dataset.targets, all_folds, scores)
    guessed[:, strange] = labels
    plain = guesses_of(np.where(described, named, LEFT_OUT), guessed)

    usable = np.flatnonzero(familiar)
    kept = np.append(np.arange(taught.shape[1]), taught.shape[1] + usable)
    embeddings, trust = None, 0.0
    if teacher:
        unlabelled = list(pool)
        embeddings = teacher.embed(
            [*texts, *(text for text, _ in phrases), *(unlabelled[i] for i in rows)], report
        )
        embeddings = unit(embeddings - embeddings[real].mean(axis=0))
        trust = _trust(embeddings, lessons, dataset.targets, folds, scores[:examples].argmax(axis=1))
    spreading = Spreading(
        joined.rows(kept),
        parts[usable],
        embeddings[kept] if embeddings is not None and trust else None,
        trust,
    )
    chances, steps = probabilities(standardised(scores)), count(1)
    for run in range(WHOLE + 1) if examples else [WHOLE]:
        seen = folds != run
        prior = examples_mix(np.bincount(dataset.targets[seen], minlength=labels))
        mix = prior
        if seen.any():
            mix = pool_mix(prior, chances[:examples][seen], dataset.targets[seen], chances[examples + usable])
        most = BURST * prior * len(usable)
        guessed[run, usable] = spreading.run(
            taught[run], mix, most, lambda: report(next(steps), (WHOLE + 1) * (len(SHARES) - 1))
        )
    guesses = guesses_of(named, guessed)
    return guesses if _right(recipe, dataset, guesses) >= _right(recipe, dataset, plain) else plain
