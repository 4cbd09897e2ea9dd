"""Which rule takes each text."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamclf.corpus.rules import Rule, RuleMatch, parse_phrase
from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel
from streamclf.text.features import chunks
from streamclf.text.folding import Folding
from streamclf.text.phrases import PhraseTable, Symbols, find_phrases


class RuleMatcher:
    """`matches` has an entry for each phrase of each rule's `contains`, in order. Threads may share it."""

    def __init__(self, rules: Sequence[Rule], folding: Folding) -> None:
        symbols = Symbols(folding)
        self.matches: list[RuleMatch] = []
        # Where each form is used: the rule, and its place in `matches`, or -1 for an `unless`.
        uses: dict[str, list[tuple[int, int]]] = {}
        for index, rule in enumerate(rules):
            for phrase in rule.contains:
                for form in symbols.forms(*parse_phrase(phrase)):
                    uses.setdefault(form, []).append((index, len(self.matches)))
                self.matches.append(RuleMatch(index + 1, phrase))
            for phrase in rule.unless:
                for form in symbols.forms(*parse_phrase(phrase)):
                    uses.setdefault(form, []).append((index, -1))
        self._phrases, self._count = PhraseTable(symbols, list(uses)), len(rules)
        flat = np.array([use for some in uses.values() for use in some], np.int32).reshape(-1, 2)
        self._uses = np.cumsum([0, *map(len, uses.values())]), flat

    def match(self, texts: Sequence[str]) -> Array:
        """For each text, the first of `matches` that it holds and that no `unless` bars, or -1."""
        matched = np.empty(len(texts), np.int32)
        work = np.empty(len(self._uses[0]), np.int32), np.zeros(self._count, np.int32)
        for first, codes, sizes in chunks(texts):
            scratch = self._phrases.scratch(len(codes))
            _match(codes, sizes, self._phrases.arguments, scratch, *self._uses, work, first, matched)
        return matched


@lean_kernel
def _match(
    codes: Array,
    sizes: Array,
    phrases: Any,
    scratch: Any,
    starts: Array,
    uses: Array,
    work: Any,
    first: int,
    matched: Array,
) -> None:
    """`barred` holds, for each rule, 1 + the last text that had one of its `unless`."""
    phrases_found, barred = work
    start = 0
    for text in range(first, first + len(sizes)):
        count = find_phrases(codes[start : start + sizes[text - first]], phrases, scratch, phrases_found)
        found = phrases_found[:count]
        start += sizes[text - first]
        for phrase in found:
            for use in range(starts[phrase], starts[phrase + 1]):
                if uses[use, 1] < 0:
                    barred[uses[use, 0]] = text + 1
        best = -1
        for phrase in found:
            for use in range(starts[phrase], starts[phrase + 1]):
                if barred[uses[use, 0]] != text + 1 and (best < 0 or uses[use, 1] < best):
                    best = uses[use, 1]
        matched[text] = best
