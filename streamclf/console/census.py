"""The training set in figures. The console counts for itself, so they stay when no trainer runs."""

from collections.abc import Mapping
from dataclasses import dataclass

from streamclf.topology.examples import Example, Opinion
from streamclf.topology.training_set import summarise


@dataclass
class Contribution:
    """One annotator's labels."""

    first: float
    last: float
    labels: int = 0
    set_aside: int = 0


def dispute(example: Example) -> list[Opinion]:
    """Each person's latest word, if they differ. To correct a row of a corpus is no dispute."""
    said = {o.annotator: o for o in example.opinions if not (o.corpus or o.aside)}.values()
    return list(said) if len({opinion.label for opinion in said}) > 1 else []


class Census:
    def __init__(self, examples: Mapping[str, Example]) -> None:
        self.examples = examples
        self.summary = summarise(examples.values())
        self.annotators: dict[str | None, Contribution] = {}
        self.disputed = [key for key, each in examples.items() if len(each.opinions) > 1 and dispute(each)]
        for example in examples.values():
            for opinion in example.opinions:
                if not (own := self.annotators.get(opinion.annotator)):
                    own = self.annotators[opinion.annotator] = Contribution(opinion.time, opinion.time)
                own.first, own.last = min(own.first, opinion.time), max(own.last, opinion.time)
                own.labels += 1
                own.set_aside += opinion.aside is not None
