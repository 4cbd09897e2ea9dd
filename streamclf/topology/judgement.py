"""What the trainer records with a model: how its review threshold was set, and what it would change."""

from pydantic import BaseModel


class Judgement(BaseModel):
    threshold: str | None = None
    """The evidence that the review threshold rests on, in words."""
