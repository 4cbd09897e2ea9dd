"""A model with rules before it."""

from collections.abc import Iterable, Sequence

import numpy as np

from streamclf.corpus.label_names import label_key
from streamclf.corpus.rules import Rule, RuleMatch
from streamclf.model.model import Model
from streamclf.model.predictions import Predictions
from streamclf.model.rules import RuleMatcher
from streamclf.text.code_points import CodePoints


class Classifier:
    """A person's label beats a rule, and a rule beats the model. It never changes, and threads may share it.

    `labels` are the model's, and then those that only rules give. A result's `rule` is one of `matches`.
    """

    def __init__(self, model: Model, rules: Iterable[Rule] = ()) -> None:
        self.model, self.rules, self.version = model, tuple(rules), model.version
        self.labels: Sequence[str] = model.labels
        self.multi_label = model.multi_label
        self.matches: Sequence[RuleMatch] = ()
        self._matcher = RuleMatcher(self.rules, model.folding) if self.rules else None
        if self._matcher:
            self.matches, given = self._matcher.matches, _as_spelled(model, self.rules)
            self.labels = list(dict.fromkeys([*model.labels, *given]))
            places = {label: place for place, label in enumerate(self.labels)}
            self._gives = np.array([places[given[match.number - 1]] for match in self.matches], np.int32)

    def __repr__(self) -> str:
        return f"<Classifier: model {self.version}, {len(self.rules)} rules>"

    def classify(self, texts: Iterable[str], *, memory: bool = True) -> Predictions:
        """As `Model.classify`. A rule's answer has the confidence 1, and is never for review."""
        texts = texts if isinstance(texts, list | CodePoints | str | bytes) else list(texts)
        out = self.model.classify(texts, memory=memory)
        if self._matcher:
            out.names, out.matches, out.matched = self.labels, self.matches, self._matcher.match(texts)
            out.matched[out.human] = -1
            if len(rows := np.flatnonzero(out.matched >= 0)):
                out.settle(rows, self._gives[out.matched[rows], None])
        return out


def _as_spelled(model: Model, rules: Sequence[Rule]) -> list[str]:
    """Each rule's label, as the model or an earlier rule spells it."""
    folds, exact = model.folding.translation(), set(model.labels)
    names = [*model.labels, *(rule.label for rule in rules)]
    keys = {name: label_key(name).translate(folds) for name in set(names)}
    first = {keys[name]: name for name in reversed(names)}
    return [rule.label if rule.label in exact else first[keys[rule.label]] for rule in rules]
