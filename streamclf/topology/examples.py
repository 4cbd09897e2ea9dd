"""A training example with the labels that people gave it, and how feedback and commands change it.

Each `label` here is an answer, which may be a set of labels. A record that has a set-aside withdrawal is
format 3 of the examples topic, one that has a set is format 2, and any other is format 1. Records never
change in place, so a copy of the dictionary that holds them is a snapshot.
"""

import hashlib
from collections.abc import Container, Iterable
from typing import Self

from msgspec import Struct, field
from msgspec.structs import replace

from streamclf.corpus.label_sets import WITHDRAWN, is_set, joined, members
from streamclf.topology.messages import Relabel, Settle

FORMAT = 3
TRUSTED = 0
"""The serial number of an opinion that a person accepted: it precedes every anchor."""
OTHER_KIND = (
    "it gives a text several labels or none, and the live model gives each text one. To make the topology "
    "multi-label, run `streamclf feedback accept --sets`. Otherwise send one label, or run "
    "`streamclf feedback retract --sets`"
)
_KEPT_OPINIONS = 8
_KEPT_SOURCES = 20


class Opinion(Struct, frozen=True, omit_defaults=True, gc=False):
    label: str
    annotator: str | None
    time: float
    serial: int
    """Rises in the order in which the trainer took opinions in."""
    aside: str | None = None
    """Why the gate set it aside."""
    corpus: bool = False
    """Whether it is a row of a corpus."""


class SpotCheck(Struct, frozen=True, gc=False):
    """What the live model said of a document that was drawn at random."""

    label: str | None
    review: bool
    time: float


class FirstAnswer(Struct, frozen=True, array_like=True, gc=False):
    """What the live model said of a text when its first label came."""

    label: str | None
    confidence: float
    margin: float
    review: bool
    recipe: str
    examples: int
    """How many that model had."""


class Example(Struct, frozen=True, omit_defaults=True, gc=False):
    format: int
    text: str
    label: str | None
    """That of the latest opinion that is not set aside."""
    opinions: tuple[Opinion, ...]
    audit: SpotCheck | None = field(default_factory=lambda: None)  # a factory, so that null is written
    first_answer: FirstAnswer | None = None
    sources: tuple[str, ...] = ()
    """The latest documents whose results were given its label."""
    revision: int = 0
    """That of the latest of those results."""

    @classmethod
    def of(cls, text: str, opinions: Iterable[Opinion], audit: SpotCheck | None) -> Self | None:
        return cls(1, text, None, (), audit).with_opinions(opinions)

    def with_opinions(self, opinions: Iterable[Opinion]) -> Self | None:
        """None where no label is left. A withdrawal that counts takes all that came before it."""
        kept = tuple(opinions)
        for place in reversed(range(len(kept))):
            if kept[place].label == WITHDRAWN and not kept[place].aside:
                return self.with_opinions(kept[place + 1 :])
        if len(kept) > _KEPT_OPINIONS:
            # The first stays, as the label to go back to if all that followed is retracted,
            # and so does the one that counts, however many after it were set aside.
            counting = next((opinion for opinion in reversed(kept) if opinion.aside is None), None)
            spare = next(place for place in range(1, len(kept)) if kept[place] is not counting)
            return self.with_opinions(kept[:spare] + kept[spare + 1 :])
        label = next((opinion.label for opinion in reversed(kept) if opinion.aside is None), None)
        said = {opinion.label for opinion in kept}
        number = 3 if WITHDRAWN in said else 2 if any(map(is_set, said)) else 1
        return replace(self, format=number, label=label, opinions=kept) if said - {WITHDRAWN} else None

    def with_source(self, source: str) -> Self:
        others = (known for known in self.sources if known != source)
        return replace(self, sources=(*others, source)[-_KEPT_SOURCES:])

    def opinion(self, through: int | None = None) -> Opinion | None:
        """The one that counts, or that counted when serial numbers had reached `through`."""
        for opinion in reversed(self.opinions):
            if opinion.aside is None and (through is None or opinion.serial <= through):
                return opinion
        return None


def key_of(text: str) -> str:
    return hashlib.sha256(text.strip().encode()).hexdigest()[:32]


def with_opinion(
    example: Example | None, text: str, opinion: Opinion, audit: SpotCheck | None, late: bool
) -> Example | None:
    """A `late` opinion had to wait for its document, and does not overrule those given after it."""
    if example is None:
        return Example.of(text.strip(), [opinion], audit)
    said = opinion.label, opinion.annotator
    # An annotator's new word replaces what they had set aside, so that is never accepted later by mistake.
    opinions = [o for o in example.opinions if not (o.aside and o.annotator == opinion.annotator)]
    place = sum(earlier.time <= opinion.time for earlier in opinions) if late else len(opinions)
    earlier = [o for o in opinions[:place] if not o.aside]
    if opinion.corpus:
        # A corpus that is taught again says nothing new, whatever was said of its rows since.
        own = [o for o in earlier if o.annotator == opinion.annotator]
        earlier = [o for o in own if o.corpus] or own[:1]
    if not (earlier and (earlier[-1].label, earlier[-1].annotator) == said):
        opinions.insert(place, opinion)
    return replace(example, audit=example.audit or audit).with_opinions(opinions)


def set_aside(example: Example, serials: Container[int], reason: str) -> Example | None:
    return example.with_opinions(
        replace(opinion, aside=opinion.aside or reason) if opinion.serial in serials else opinion
        for opinion in example.opinions
    )


def revised(example: Example, command: Relabel | Settle) -> Example | None:
    """The example after an operator's command; None where it is deleted."""
    opinions = list(example.opinions)
    if isinstance(command, Settle):
        if command.command == "retract":
            opinions = [opinion for opinion in opinions if not matches(opinion, command)]
        else:
            opinions = [
                replace(opinion, aside=None, serial=TRUSTED)
                if opinion.aside and matches(opinion, command)
                else opinion
                for opinion in opinions
            ]
    else:
        if example.label and not _relabelled(example.label, command):
            return None
        opinions = [replace(o, label=label) for o in opinions if (label := _relabelled(o.label, command))]
        if (audit := example.audit) and audit.label and (label := _relabelled(audit.label, command)):
            example = replace(example, audit=replace(audit, label=label))
        if (first := example.first_answer) and first.label and (label := _relabelled(first.label, command)):
            example = replace(example, first_answer=replace(first, label=label))
    return example.with_opinions(opinions)


def _relabelled(answer: str, command: Relabel) -> str | None:
    """None where all of its labels are dropped."""
    kept = [label for label in members(answer) if label not in command.labels]
    if len(kept) == len(members(answer)):
        return answer
    return joined([*kept, command.to]) if command.to else joined(kept) if kept else None


def matches(opinion: Opinion, command: Settle) -> bool:
    return (
        command.annotator in (None, opinion.annotator)
        and not (command.unnamed and opinion.annotator)
        and (is_set(opinion.label) or not command.sets)
        and (command.since is None or opinion.time >= command.since.timestamp())
        and (command.until is None or opinion.time <= command.until.timestamp())
        and (opinion.aside is not None or not command.set_aside_only)
    )
