"""The live rules: one record of the models topic, which readers that know no rules pass over."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from streamclf.corpus.rules import Rule
from streamclf.errors import RuleError
from streamclf.topology.labels import plain
from streamclf.topology.registry import Registry

FORMAT = 1
MOST_BYTES = 900_000  # to pass a broker's default limit on a message
_KEY = "rules"


class _Stored(msgspec.Struct, frozen=True):
    format: int


class RuleSet(_Stored, frozen=True):
    version: str
    """Follows from the rules alone."""
    time: datetime
    rules: tuple[Rule, ...]


def version_of(rules: Sequence[Rule]) -> str:
    return hashlib.sha256(msgspec.json.encode(rules)).hexdigest()[:12]


class RuleStore:
    """`client.rules`"""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def get(self) -> RuleSet | None:
        """None if rules were never set. Cleared ones are an empty set."""
        if (record := self._registry.record(_KEY)) is None:
            return None
        try:
            if msgspec.json.decode(record, type=_Stored).format > FORMAT:
                raise RuleError("a newer streamclf wrote the rules; upgrade this one")
            return msgspec.json.decode(record, type=RuleSet)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise RuleError(
                f"the stored rules are damaged ({error}); run `streamclf rules set` or `rules clear`"
            ) from None

    def rules(self) -> tuple[Rule, ...]:
        return found.rules if (found := self.get()) else ()

    def set(self, rules: Iterable[Rule]) -> RuleSet:
        """Replace all rules. Where any is refused, the old ones stay."""
        rules = tuple(rules)
        if not all(isinstance(rule, Rule) for rule in rules):
            raise TypeError("rules must be a list of Rule, such as read_rules(path) gives")
        if len(written := msgspec.json.encode(rules)) > MOST_BYTES:
            raise RuleError(
                f"the rules take {len(written):,} bytes, and {MOST_BYTES:,} is the most; drop some"
            )
        new = RuleSet(FORMAT, version_of(rules), datetime.now(UTC), rules)
        self._registry.put_record(_KEY, msgspec.json.encode(new))
        return new

    def relabel(self, labels: Iterable[str], to: str) -> int:
        """Have the rules that give any of `labels` give `to`, and say how many those are."""
        former, rules = set(map(plain, labels)), self.rules()
        renamed = [replace(rule, label=to) if plain(rule.label) in former else rule for rule in rules]
        if changed := sum(new != old for new, old in zip(renamed, rules, strict=True)):
            self.set(renamed)
        return changed

    def clear(self) -> None:
        # Not a tombstone, so that a worker can tell cleared rules from a topic that has lost them.
        self.set(())
