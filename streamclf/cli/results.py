"""The rows that `classify` writes, a batch at a time."""

from collections.abc import Iterable
from typing import IO, Any

import msgspec

from streamclf.cli.wide_table import WideTable
from streamclf.corpus import Input
from streamclf.corpus.columns import WholeRow
from streamclf.corpus.label_sets import parent_of
from streamclf.corpus.source import text_of
from streamclf.corpus.writer import csv_header, csv_lines
from streamclf.errors import ExtractionError
from streamclf.model.classifier import Classifier
from streamclf.model.results import Result, model_results

_BATCH_ROWS = 500
_BATCH_CHARACTERS = 1 << 20
_REFUSALS_NAMED = 5
_NO_META: dict[str, Any] = {}


class Refusal(msgspec.Struct, omit_defaults=True, gc=False):
    id: str
    reason: str
    message: str
    source: str
    meta: Any
    columns: dict[str, Any] | None = None


class ResultWriter:
    def __init__(
        self,
        classifier: Classifier,
        out: IO[bytes],
        *,
        as_csv: bool,
        explain: bool,
        include_text: bool,
        keep_columns: bool,
    ) -> None:
        self._classifier, self._out = classifier, out
        self._as_csv, self._explain, self._include_text = as_csv, explain, include_text
        self._keep_columns, self._has_rules = keep_columns, bool(classifier.rules)
        self._has_parents = any(map(parent_of, classifier.labels))
        self._wide = WideTable(self._columns()) if as_csv and keep_columns else None
        self._encode_lines = msgspec.json.Encoder().encode_lines
        self._batch: list[Input] = []
        self.count = self.refused = 0
        self.first_refusals: list[str] = []

    def write(self, inputs: Iterable[Input]) -> None:
        batch, characters = self._batch, 0
        for item in inputs:
            if item.data is not None:
                item = _extracted(item, item.data)
            batch.append(item)
            characters += len(item.text or "")
            if characters > _BATCH_CHARACTERS or len(batch) >= _BATCH_ROWS:
                self.flush()
                characters = 0
        self.flush()
        if self._wide:
            self._wide.write(self._out)

    def flush(self) -> None:
        if self._batch:
            rows = self._rows(self._batch)
            if self._wide:
                self._wide.add((row.columns or {}, self._cells(row)) for row in rows)
            elif self._as_csv:
                header = b"" if self.count else csv_header(self._columns())
                self._out.write(header + csv_lines(map(self._cells, rows)))
            else:
                self._out.write(self._encode_lines(rows))
            self._out.flush()
            self.count += len(rows)
            self._batch.clear()

    def _rows(self, batch: list[Input]) -> list[Result | Refusal]:
        whole = None
        if self._keep_columns:
            whole = [item.meta if type(item.meta) is WholeRow else WholeRow(item.meta, {}) for item in batch]
            batch = [item._replace(meta=row.meta) for item, row in zip(batch, whole, strict=True)]
        answers = self._classifier.classify([item.text or "" for item in batch])
        documents = [(item.id, item.source, _NO_META if item.meta is None else item.meta) for item in batch]
        rows: list[Result | Refusal] = []
        for item, row in zip(batch, model_results(self._classifier, answers, documents), strict=True):
            if error := item.error:
                rows.append(Refusal(row.id, error.reason, str(error), row.source, row.meta))
                self.refused += 1
                if self.refused <= _REFUSALS_NAMED:
                    self.first_refusals.append(f"{row.source}: {error.reason}: {error}")
                continue
            if self._explain:
                # The model did not decide where a rule did, and the result has that rule's phrase.
                row.explanation = [] if row.rule else self._explanation(item.text or "", row.labels)
            if self._include_text:
                row.text = item.text
            rows.append(row)
        for kept, each in zip(whole or (), rows, strict=False):
            each.columns = kept.columns
        return rows

    def _explanation(self, text: str, labels: Iterable[str | None] | None) -> list[dict[str, Any]]:
        """Where a result has `labels`, each span names the one that it speaks for."""
        return [
            span._asdict() | {"weight": round(span.weight, 4)} | ({"label": label} if label else {})
            for label in ([None] if labels is None else labels)
            for span in self._classifier.model.explain(text, label)
        ]

    def _columns(self) -> list[str]:
        columns = ["id", "label", "confidence", "review", "second_label", "second_score", "by", "model"]
        columns += ["source", "meta", "reason", "message"]
        columns += ["explanation"] * self._explain + ["text"] * self._include_text + ["review_reason"]
        columns += ["rule", "rule_phrase"] * self._has_rules + ["labels"] * self._classifier.multi_label
        return columns + ["parent", "parent_confidence", "parent_review"] * self._has_parents

    def _cells(self, row: Result | Refusal) -> list[object]:
        meta = "" if row.meta is _NO_META else msgspec.json.encode(row.meta).decode()
        if isinstance(row, Refusal):
            refusal: list[object] = [row.id, *[""] * 7, row.source, meta, row.reason, row.message]
            return refusal + [""] * (len(self._columns()) - len(refusal))
        second = [*row.scores.items(), ("", ""), ("", "")][1]
        cells: list[object] = [
            row.id,
            row.label or "",
            row.confidence,
            "true" if row.review else "false",
            *second,
        ]
        cells += [row.by, row.model, row.source, meta, "", ""]
        if self._explain:
            cells.append(" | ".join(span["text"] for span in row.explanation or ()))
        if self._include_text:
            cells.append(row.text)
        cells.append(row.review_reason or "")
        if self._has_rules:
            cells += (row.rule.number, row.rule.phrase) if row.rule else ("", "")
        if row.labels is not None:
            cells.append(" | ".join(row.labels))
        if self._has_parents:
            parent = row.parent
            cells += (parent.label, parent.confidence, str(parent.review).lower()) if parent else ("", "", "")
        return cells


def _extracted(item: Input, data: bytes) -> Input:
    try:
        return item._replace(text=text_of(data), data=None)
    except ExtractionError as error:
        return item._replace(error=error.detached(), data=None)
