"""What the parts of a recipe have in common: in TOML, each is a table with a `name` and its options."""

from typing import Annotated, ClassVar

import msgspec

Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000_000)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Positive = Annotated[float, msgspec.Meta(ge=1e-6, le=1e6)]


class Part(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="name"):
    uses_labels: ClassVar[bool] = True


class LearnerPart(Part, frozen=True):
    quick: ClassVar[bool] = False
    """Whether it is fast enough to score every example out of fold, and not only what calibration needs."""
    adjustable: ClassVar[bool] = False
    """Whether it takes weights for examples, and has biases that may be moved for rare labels and unfamiliar
    subjects. The published methods are left as they were published."""
    relative: ClassVar[float] = 0.0
    """A text's cosines are all large or all small, which one temperature cannot follow. Divided by this
    power of the best, they were calibrated to about 0.02 in cross-validation; otherwise to 0.10 at worst."""

    @property
    def lowest_score(self) -> float | None:
        """A text whose scores are all under it gets no answer."""
        return None

    @property
    def bags(self) -> bool:
        """Whether what it learns has `out_of_bag` scores that are good enough to calibrate on."""
        return False
