"""JSON as pandas and Label Studio write it."""

import json
from typing import Any

from streamclf.corpus.columns import Flaw, as_text


def frame_rows(value: Any) -> list[list[str]] | None:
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
    elif all(map(str.isdecimal, value)) and not all(map(str.isdecimal, inner[0])):
        rows = _tabulated(inner)
    else:
        rows = [list(value), *([column.get(key) for column in inner] for key in inner[0])]
    return [list(map(as_cell, row)) for row in rows]


def _all(values: Any, kind: type) -> bool:
    return type(values) is list and all(type(value) is kind for value in values)


def _tabulated(records: list[dict[str, Any]]) -> list[list[Any]]:
    names = list(dict.fromkeys(name for record in records[:100] for name in record))
    return [names, *([record.get(name) for name in names] for record in records)]


def as_cell(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else as_text(value) or ""


def is_task(record: Any) -> bool:
    return type(record) is dict and type(record.get("data")) is dict and "annotations" in record


def flattened_task(task: dict[str, Any]) -> dict[str, Any] | Flaw:
    """A task's data, and a field for each question that was answered. A single question is the label."""
    answers: dict[str, Any] = {}
    try:
        done = [each for each in task["annotations"] if not each.get("was_cancelled")]
        for annotation in [each for each in done if each.get("ground_truth")] or done:
            for result in annotation["result"]:
                value = result.get("value", {})
                names = value.get("choices") or [" > ".join(path) for path in value.get("taxonomy", ())]
                if names and answers.setdefault(result["from_name"], sorted(names)) != sorted(names):
                    answers[result["from_name"]] = Flaw("has annotations that disagree")
    except (TypeError, KeyError, AttributeError):
        return Flaw("is not a task as Label Studio exports it")
    # A label that was imported with the task is only what the annotators started from.
    data = {name: value for name, value in task["data"].items() if name != "label"}
    label = {"label": next(iter(answers.values()))} if len(answers) == 1 else {}
    return {"id": task.get("id")} | data | answers | label
