"""Following the live model, for whatever answers with it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from streamclf.errors import ModelError
from streamclf.topology.registry import Catalogue, Registry

if TYPE_CHECKING:
    from streamclf.model import Model


class LiveModel:
    """`adopt` is given each new model before it becomes `model`. One thread refreshes, and any may read."""

    def __init__(self, registry: Registry, adopt: Callable[["Model"], None]) -> None:
        self._registry, self._adopt = registry, adopt
        self._seen: Catalogue | None = None
        self.model: Model | None = None
        self.problem: str | None = None
        self.failures = 0

    def refresh(self) -> None:
        catalogue = self._registry.catalogue()
        if catalogue is not self._seen:
            self.problem = self._follow(catalogue) or next(iter(self._registry.problems), None)
            self._seen = catalogue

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
