"""A training example with the labels that people gave it, and how feedback and commands change it.

This is format 1 of the examples topic. Records never change in place, so a copy of the dictionary that
holds them is a snapshot.
"""

import hashlib
from collections.abc import Iterable
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from streamclf.topology.messages import Relabel, Settle

FORMAT = 1
TRUSTED = 0
"""The serial number of an opinion that a person accepted: it precedes every anchor."""
_KEPT_OPINIONS = 8


class Opinion(Struct, frozen=True, omit_defaults=True, gc=False):
    label: str
    annotator: str | None
    time: float
    serial: int
    """Rises in the order in which the trainer took opinions in."""
    aside: str | None = None
    """Why the gate set it aside."""


class SpotCheck(Struct, frozen=True, gc=False):
    """What the live model said of a document that was drawn at random."""

    label: str | None
    review: bool
    time: float


class Example(Struct, frozen=True, gc=False):
    format: int
    text: str
    label: str | None
    """That of the latest opinion that is not set aside."""
    opinions: tuple[Opinion, ...]
    audit: SpotCheck | None = None

    @classmethod
    def of(cls, text: str, opinions: Iterable[Opinion], audit: SpotCheck | None) -> Self | None:
        kept = tuple(opinions)
        if len(kept) > _KEPT_OPINIONS:
            # The first stays, as the label to go back to if all that followed is retracted.
            kept = (kept[0], *kept[1 - _KEPT_OPINIONS :])
        label = next((opinion.label for opinion in reversed(kept) if opinion.aside is None), None)
        return cls(FORMAT, text, label, kept, audit) if kept else None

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
    opinions = list(example.opinions)
    place = sum(earlier.time <= opinion.time for earlier in opinions) if late else len(opinions)
    last = opinions[place - 1] if place else None
    if not (last and (last.label, last.annotator) == (opinion.label, opinion.annotator)):
        opinions.insert(place, opinion)
    return Example.of(example.text, opinions, example.audit or audit)


def set_aside(
    example: Example, annotator: str | None, after: int, through: int, reason: str
) -> Example | None:
    opinions = (
        replace(opinion, aside=opinion.aside or reason)
        if opinion.annotator == annotator and after < opinion.serial <= through
        else opinion
        for opinion in example.opinions
    )
    return Example.of(example.text, opinions, example.audit)


def revised(example: Example, command: Relabel | Settle) -> Example | None:
    """The example after an operator's command; None where it is deleted."""
    opinions, audit = list(example.opinions), example.audit
    if isinstance(command, Settle):
        if command.command == "retract":
            opinions = [opinion for opinion in opinions if not _matches(opinion, command)]
        else:
            opinions = [
                replace(opinion, aside=None, serial=TRUSTED)
                if opinion.aside and _matches(opinion, command)
                else opinion
                for opinion in opinions
            ]
    elif command.to is None:
        if example.label in command.labels:
            return None
        opinions = [opinion for opinion in opinions if opinion.label not in command.labels]
    else:
        opinions = [replace(o, label=command.to) if o.label in command.labels else o for o in opinions]
        if audit and audit.label in command.labels:
            audit = replace(audit, label=command.to)
    return Example.of(example.text, opinions, audit)


def _matches(opinion: Opinion, command: Settle) -> bool:
    return (
        command.annotator in (None, opinion.annotator)
        and not (command.unnamed and opinion.annotator)
        and (command.since is None or opinion.time >= command.since.timestamp())
        and (command.until is None or opinion.time <= command.until.timestamp())
        and (opinion.aside is not None or not command.set_aside_only)
    )
