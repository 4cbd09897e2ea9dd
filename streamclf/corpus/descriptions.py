"""The table that describes labels."""

import msgspec


class LabelDescription(msgspec.Struct, frozen=True, omit_defaults=True):
    """With these, a label needs no example. `precision` is this label's own, in place of the model's."""

    label: str
    description: str = ""
    keywords: tuple[str, ...] = ()
    precision: float | None = None
