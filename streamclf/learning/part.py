"""What the parts of a recipe have in common: in TOML, each is a table with a `name` and its options."""

from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000_000)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Positive = Annotated[float, msgspec.Meta(ge=1e-6, le=1e6)]


class Part(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="name"):
    pass
