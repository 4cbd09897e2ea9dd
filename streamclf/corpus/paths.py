"""Dotted paths into nested JSON records, for messages and files alike."""

import difflib
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

_MOST_PATHS, _LISTED_CHARS = 1000, 600


def value_at(record: Any, path: str) -> Any:
    """None where there is nothing. A key that really has a dot wins, the longest first.

    In a list, a number picks an item, and a name is looked for in every item.
    """
    if type(record) is list:
        index, dot, rest = path.partition(".")
        if index.isdecimal():
            item = record[int(index)] if int(index) < len(record) else None
            return value_at(item, rest) if dot else item
        return [found for item in record if (found := value_at(item, path)) is not None] or None
    if type(record) is not dict:
        return None
    found, cut = record.get(path), len(path)
    while found is None and (cut := path.rfind(".", 0, cut)) >= 0:
        found = value_at(record.get(path[:cut]), path[cut + 1 :])
    return found


def has_path(record: Any, path: str) -> bool:
    """Even if it leads to a null."""
    return value_at(record, path) is not None or path in paths_in(record)


def text_pieces(value: Any) -> Iterator[str]:
    """Of a string, a number, or lists of those. A null gives none, and anything else raises TypeError."""
    if type(value) is str:
        yield value
    elif type(value) is list:
        for item in value:
            yield from text_pieces(item)
    elif type(value) is msgspec.Raw:
        yield bytes(value).decode()
    elif type(value) in (int, float):
        yield str(value)
    elif value is not None:
        raise TypeError("true or false" if type(value) is bool else "an object")


def is_deletion(record: Any) -> bool:
    """Whether it is Debezium's delete, nested or flattened, its truncate, or a tombstone with a schema."""
    if type(record) is not dict:
        return False
    event = record["payload"] if record.keys() == {"schema", "payload"} else record
    if not isinstance(event, dict):
        return event is None
    return event.get("__deleted") in ("true", True) or (
        event.get("op") in ("d", "t") and "source" in event and event.get("after") is None
    )


def fields_of(record: dict[str, Any], wanted: Sequence[str]) -> str:
    """Words that list a record's fields, with those inside the wanted ones, or most like them, first."""
    paths = paths_in(record)
    near = [path for name in wanted for path in paths if path.startswith(f"{name}.")]
    near += [path for name in wanted for path in difflib.get_close_matches(name, paths, 5, 0.4)]
    listed = ", ".join(dict.fromkeys(near + paths))
    if len(listed) > _LISTED_CHARS:
        listed = listed[:_LISTED_CHARS].rpartition(", ")[0] + " and more"
    return f"its fields are {listed}" if paths else "it has no fields"


def paths_in(record: Any) -> list[str]:
    """The paths that lead to its values, the shallowest first. A list's first item stands for all."""
    paths: list[str] = []
    left = deque([("", record)])
    while left and len(paths) < _MOST_PATHS:
        path, value = left.popleft()
        if type(value) is list and value:
            left.appendleft((path, value[0]))
        elif type(value) is dict and value:
            left += ((f"{path}.{name[:100]}" if path else name[:100], inner) for name, inner in value.items())
        elif path:
            paths.append(path)
    return paths
