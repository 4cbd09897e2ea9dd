"""JSON as pandas and Label Studio write it."""

import json
from collections.abc import Sequence
from typing import Any

from streamclf.corpus.columns import Flaw, Wanted, as_text, listed, matches, never_repeats, plain
from streamclf.errors import CorpusError

# What Label Studio adds to each row of a JSON-MIN or CSV export.
STUDIO_FIELDS = ("annotator", "annotationid", "createdat", "updatedat", "leadtime", "agreement")


def frame_rows(value: Any, wanted: Wanted) -> list[list[str]] | None:
    """The header and rows of a whole table that is one JSON object, in any of pandas' orientations."""
    if type(value) is not dict or not value:
        return None
    inner = list(value.values())
    if type(value.get("columns")) is list and _all(value.get("data"), list):
        rows = [value["columns"], *value["data"]]
    elif "schema" in value and _all(value.get("data"), dict):
        rows = _tabulated(value["data"])
    elif _all(inner, list) and len(value) > 1 and len(set(map(len, inner))) == 1:
        rows = [list(value), *map(list, zip(*inner, strict=True))]
    elif not _all(inner, dict):
        return None
    elif _likeness_to_names(list(inner[0]), wanted) > _likeness_to_names(list(value), wanted):
        rows = _tabulated(inner)
    else:
        rows = [list(value), *([column.get(key) for column in inner] for key in inner[0])]
    return [list(map(as_cell, row)) for row in rows]


def _likeness_to_names(keys: list[str], wanted: Wanted) -> tuple[bool, bool]:
    """One level of keys names the columns, and the other is the index."""
    return bool(matches(keys, "text", next(iter(wanted.text), None))), not all(map(str.isdecimal, keys))


def _all(values: Any, kind: type) -> bool:
    return type(values) is list and all(type(value) is kind for value in values)


def _tabulated(records: list[dict[str, Any]]) -> list[list[Any]]:
    names = list(dict.fromkeys(name for record in records[:100] for name in record))
    return [names, *([record.get(name) for name in names] for record in records)]


def as_cell(value: Any) -> str:
    if type(value) is list and len(value) == 1 and type(value[0]) in (int, float):
        value = [as_text(value[0])]  # or it would pass for the name "[3]"
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=lambda fraction: float(bytes(fraction)))
    return as_text(value) or ""


def _chosen(answer: dict[str, Any]) -> Any:
    return answer.get("choices") or [" > ".join(path) for path in answer.get("taxonomy", ())]


def answered(cell: object) -> object:
    """The labels in a cell that holds Label Studio's choices or taxonomy paths. Other cells are kept."""
    answer = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
    if not isinstance(answer, dict):
        return cell
    try:
        return _chosen(answer) if "taxonomy" in answer else answer.get("choices")
    except TypeError:
        return None


def refuse_imported_label(
    names: Sequence[str], rows: Sequence[Sequence[Any]], wanted: Wanted, file: str
) -> None:
    """JSON-MIN and CSV do not say which fields were imported with a task, and which the annotators gave."""
    keys = [plain(name) for name in names]
    labels = matches(names, "label", None)
    if not (wanted.labelled and labels and {"id", "annotator", "annotationid"} <= set(keys)) or wanted.second:
        return
    label = keys.index("label") if "label" in keys else labels[0]
    texts = [index for name in wanted.text or [None] for index in matches(names, "text", name)]
    # JSON-MIN has a task's data, its id, then the answers. CSV sorts the fields by name.
    answers = range(keys.index("id") + 1 if keys.index("id") < keys.index("annotator") else 0, len(keys))
    if label in answers and not any(index in answers for index in texts):
        return
    for index in answers:
        if index not in (label, *texts) and keys[index] not in ("id", *STUDIO_FIELDS):
            cells = [row[index] for row in rows if row[index] not in (None, "")]
            if cells and not never_repeats(cells):
                raise CorpusError(
                    f"{file}: either of {listed([names[label], names[index]])} could be the annotators' "
                    "answer in this Label Studio export; choose with --label-column"
                )


def is_task(record: Any) -> bool:
    return type(record) is dict and type(record.get("data")) is dict and "annotations" in record


def flattened_task(task: dict[str, Any]) -> dict[str, Any] | Flaw:
    """A task's data, and a field for each question that was answered. A single question is the label."""
    answers: dict[str, Any] = {}
    try:
        done = [each for each in task["annotations"] if not each.get("was_cancelled")]
        for annotation in [each for each in done if each.get("ground_truth")] or done:
            for result in annotation["result"]:
                names = _chosen(result.get("value", {}))
                if names and answers.setdefault(result["from_name"], sorted(names)) != sorted(names):
                    answers[result["from_name"]] = Flaw("has annotations that disagree")
    except (TypeError, KeyError, AttributeError):
        return Flaw("is not a task as Label Studio exports it")
    # A label that was imported with the task is only what the annotators started from.
    data = {name: value for name, value in task["data"].items() if name != "label"}
    label = {"label": next(iter(answers.values()))} if len(answers) == 1 else {}
    return {"id": task.get("id")} | data | answers | label
