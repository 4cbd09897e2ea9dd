"""What the trainer records with a model: how its review threshold was set, and what it would change."""

from pydantic import BaseModel


class Shift(BaseModel):
    """Right or confident answers that would go from one label to another."""

    before: str
    after: str | None
    count: int
    examples: list[str]
    """Keys in the examples topic, so that the models topic holds no text."""


class Judgement(BaseModel):
    serial: int = 0
    """The model has the feedback up to this serial number."""
    threshold: str | None = None
    """The evidence that the review threshold rests on, in words."""
    guesses: str | None = None
    """The fingerprint of the guesses that it had."""
    guessed: int = 0
    """How many documents of the pool it learned from."""
    set_aside: int = 0
    """How many labels were set aside on its account."""
    shifts: list[Shift] = []
    """Of a model that the gate stopped."""
