"""How much of the pool no label covers, and whether that calls for someone."""

import numpy as np

from streamclf.learning.pool.subjects import find_subjects
from streamclf.model import Model
from streamclf.topology.marks import Marks
from streamclf.topology.sampling import Trend
from streamclf.topology.trainer.pool import Pool


def unfamiliar_trend(pool: Pool, model: Model, marks: Marks) -> Trend | None:
    """Its shares count every unfamiliar document, but subjects that are none of ours make it no rise."""
    keys, texts, times = list(pool.texts), list(pool.texts.values()), list(pool.times.values())
    unfamiliar = model.classify(texts).unfamiliar
    trend = Trend.of(unfamiliar, times)
    if trend and trend.rising and marks.ignored_keys:
        # A mark names only the documents of its time, so the later ones are found by grouping.
        found = find_subjects(texts, unfamiliar)
        others = [x for x in found if not marks.ignoring(x.terms, [keys[row] for row in x.members])]
        if len(others) < len(found):
            # Strays are left out, since many of them belong to the subject that is ignored.
            members = np.isin(np.arange(len(texts)), [row for x in others for row in x.members])
            trend.rising = bool((rest := Trend.of(members, times)) and rest.rising)
    return trend
