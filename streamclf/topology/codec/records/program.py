"""A schema as a short program, which one compiled pass runs over a batch to write its JSON."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.topology.codec.packed import Packed
from streamclf.topology.codec.records import kernel as op
from streamclf.topology.codec.records.read_paths import ReadPaths
from streamclf.topology.codec.records.spellers import Speller

Part = Callable[[], None]
"""Adds some steps to the program."""


class Program:
    """Steps are added, then it is finished, and then threads may run it.

    With `zigzag`, sizes and choices are stored as signed numbers.
    """

    def __init__(self, zigzag: bool, max_bytes: int) -> None:
        self._zigzag, self._max_bytes = zigzag, max_bytes
        self._steps: list[list[int]] = []
        self._literals = bytearray()
        self._spellers: list[Speller] = []
        self._calls: list[tuple[int, Hashable, Part]] = []

    def add(self, action: int, first: int = 0, second: int = 0) -> int:
        self._steps.append([action, first, second])
        return len(self._steps) - 1

    def land(self, jump: int) -> None:
        """Have that step jump to the one that is added next."""
        self._steps[jump][1] = len(self._steps)

    def literal(self, text: bytes) -> None:
        self.add(op.LITERAL, len(self._literals), len(text))
        self._literals += text

    def gap(self, size: int, spell: Speller, wanted: ReadPaths) -> None:
        """A value that Python must spell. One that nobody reads is written as null."""
        if not wanted:
            self.add(op.SKIP, size)
            return self.literal(b"null")
        if spell not in self._spellers:
            self._spellers.append(spell)
        self.add(op.LEAVE_GAP, size, self._spellers.index(spell))

    def choice(self, branches: Sequence[Part]) -> None:
        self.add(op.CHOOSE, len(branches))
        exits = []
        for jump, branch in [(self.add(op.JUMP), branch) for branch in branches]:
            self.land(jump)
            branch()
            exits.append(self.add(op.JUMP))
        for jump in exits:
            self.land(jump)

    def call(self, name: Hashable, part: Part) -> None:
        """A part that is added once for each name, so that it may call itself."""
        self._calls.append((self.add(op.CALL), name, part))

    def finish(self) -> None:
        self.add(op.RETURN)
        starts: dict[Hashable, int] = {}
        for call, name, part in self._calls:  # it grows as parts call others
            if name not in starts:
                starts[name] = len(self._steps)
                part()
                self.add(op.RETURN)
            self._steps[call][1] = starts[name]
        self._code = (
            np.array(self._steps, np.int64),
            np.frombuffer(bytes(self._literals), np.uint8),
            self._zigzag,
        )

    def run(self, payloads: Sequence[bytes]) -> tuple[Packed, Array]:
        """Each one's JSON, which is empty where its outcome is not WRITTEN."""
        given = Packed.of(payloads)
        # A text within the limit may have doubled by its escapes, and stand in a change event twice.
        text, ends, gaps, outcomes = op.transcode(
            self._code, given, 4 * self._max_bytes + len(self._literals)
        )
        if not len(gaps):
            return Packed(text.tobytes(), ends[0]), outcomes
        spelled = [
            spell(given.data, own[:, 1], own[:, 2]) + b"\0" if len(own := gaps[gaps[:, 0] == number]) else b""
            for number, spell in enumerate(self._spellers)
        ]
        return op.filled_in(text, ends, gaps, Packed.of(spelled)), outcomes
