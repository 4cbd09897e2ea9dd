"""Following the live model and the live rules, for whatever answers with them."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from streamclf.corpus.rules import Rule
from streamclf.errors import ModelError, RuleError
from streamclf.topology.registry import Catalogue, Registry
from streamclf.topology.rules import RuleSet, RuleStore

if TYPE_CHECKING:
    from streamclf.model import Model
    from streamclf.model.classifier import Classifier


class LiveModel:
    """`adopt` is given each new model before it becomes `model`. One thread refreshes, and any may read."""

    def __init__(self, registry: Registry, adopt: Callable[["Model"], None]) -> None:
        self._registry, self._adopt = registry, adopt
        self._seen: Catalogue | None = None
        self.model: Model | None = None
        self.problem: str | None = None
        self.failures = 0

    def refresh(self, catalogue: Catalogue | None = None) -> None:
        catalogue = catalogue or self._registry.catalogue()
        if catalogue is not self._seen:
            self.problem = self._follow(catalogue) or next(iter(self._registry.problems), None)
            self._seen = catalogue

    def rules(self) -> tuple[Rule, ...]:
        """The live ones, read now. Raises RuleError if they cannot be."""
        return RuleStore(self._registry).rules()

    def _follow(self, catalogue: Catalogue) -> str | None:
        """Where the live version is damaged, keep the present one, or else take the one before it."""
        problem = None
        for version in filter(None, [catalogue.live, *catalogue.earlier]):
            try:
                if not (self.model and (problem or self.model.version == version)):
                    self._adopt(model := self._registry.load(version))
                    self.model = model
                break
            except ModelError as error:
                self.failures += 1
                problem = problem or f"cannot load the live model: {error}"
        return f"{problem}; answering with {self.model.version}" if problem and self.model else problem


class LiveClassifier:
    """Like `LiveModel`, for the model with the rules: `adopt` is called when either changes.

    Rules that cannot be read leave the present ones in place. With none yet, there is no classifier, since
    answers without the rules would be wrong.
    """

    def __init__(self, registry: Registry, adopt: Callable[["Classifier"], None]) -> None:
        self._registry, self._store, self._adopt = registry, RuleStore(registry), adopt
        self._live = LiveModel(registry, self._combine)
        self._seen: Catalogue | None = None
        self._rule_set: RuleSet | None = None
        self._rules_problem: str | None = None
        self.classifier: Classifier | None = None
        self.rules_version: str | None = None
        """Of the classifier's rules, if it has any."""

    @property
    def problem(self) -> str | None:
        return self._live.problem or self._rules_problem

    @property
    def failures(self) -> int:
        return self._live.failures

    def refresh(self) -> None:
        catalogue = self._registry.catalogue()
        if catalogue is not self._seen:
            self._rules_problem = self._read_rules()
            self._live.refresh(catalogue)
            if self._live.model:
                self._combine(self._live.model)
            self._seen = catalogue

    def _read_rules(self) -> str | None:
        try:
            found = self._store.get()
            if self.rules_version and not found:
                raise RuleError(
                    "the models topic has lost the rules; run `streamclf rules set` or `rules clear`"
                )
        except RuleError as error:
            return f"{error}; answering with the rules from before" if self.classifier else str(error)
        self._rule_set = found
        return None

    def _combine(self, model: "Model") -> None:
        from streamclf.model.classifier import Classifier

        present, found = self.classifier, self._rule_set
        rules = found.rules if found else ()
        if (present.model, present.rules) != (model, rules) if present else not self._rules_problem:
            self._adopt(classifier := Classifier(model, rules))
            self.classifier, self.rules_version = classifier, found.version if found and rules else None
