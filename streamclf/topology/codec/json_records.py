"""One JSON message at a time: parsing it, and telling what it is."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec

from streamclf.errors import ExtractionError
from streamclf.model.results import Result

MAX_DEPTH = 100
_START_BYTES = 1024
UNSENT = "__debezium_unavailable_value"
"""What Debezium writes for a long value that an update left as it was."""
# A fraction stays as it was written: 1.10 is not 1.1, and 20 digits do not fit a float.
_decode = msgspec.json.Decoder(float_hook=msgspec.Raw).decode
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_RESULT_FIELDS = {field.name for field in msgspec.structs.fields(Result) if field.required}
_SURROGATE = re.compile("[\ud800-\udfff]")

is_json_in_a_string = re.compile(rb'\s*"\{(?:\s|\\[nrt])*\\"[^"]*\\"(?:\s|\\[nrt])*:').match


def as_utf8(value: bytes) -> bytes:
    """What may be JSON in UTF-16 or UTF-32, as Windows programs write it, in UTF-8. The rest as it is."""
    encoding = json.detect_encoding(value)
    # Three zeros start a schema registry's prefix.
    if encoding.startswith("utf-8") or value.startswith(b"\0\0\0"):
        return value
    opens = value[:_START_BYTES].decode(encoding, "replace").lstrip().startswith(("{", "[", '"'))
    return value.decode(encoding, "replace").encode() if opens else value


def parse_json(value: bytes) -> dict[str, Any]:
    return parse_record(value)[0]


def parse_record(value: bytes) -> tuple[dict[str, Any], bytes]:
    """A JSON object as programs really write it: with a BOM, raw line breaks, NaN, or half an emoji.

    Also gives it as valid JSON.
    """
    try:
        try:
            given = _decode(value)
        except msgspec.DecodeError:
            given = _decode(value := _mended(value))
    except UnicodeDecodeError:
        raise not_utf8() from None
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        raise ExtractionError(
            "invalid_message", f"the JSON is cut off or malformed: {error}", code="bad_json"
        ) from None
    if not isinstance(given, dict):
        raise ExtractionError("invalid_message", "the JSON is not an object")
    level = [given.get("meta")]
    for _ in range(MAX_DEPTH):
        lists = [
            item.values() if isinstance(item, dict) else item
            for item in level
            if isinstance(item, dict | list)
        ]
        if not (level := [inner for items in lists for inner in items]):
            return given, value
    raise too_deep()


def without_field(record: bytes, name: str) -> bytes:
    """A valid JSON object, less a null or an earlier result under that name. Another value is refused.

    The other values keep their bytes, and it ends with its brace.
    """
    fields = _decode_fields(record)
    if name not in fields:
        return record.rstrip()
    if (own := _decode(fields.pop(name))) is not None and not _is_result(own):
        raise ExtractionError(
            "invalid_message",
            f'the record has a field "{name}" of its own, which the result would replace; '
            "give the setting enrich another name",
            code="enrich_taken",
            field=name,
        )
    return msgspec.json.encode(fields)


def _is_result(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() >= _RESULT_FIELDS


def unescaped(value: bytes) -> bytes:
    """A text that went through a JSON serializer, which may have made each of its letters an escape."""
    if value.startswith(b'"') and b"\\" in value:
        with suppress(ValueError):
            return _SURROGATE.sub("?", json.loads(value.decode())).encode()
    return value


def not_utf8() -> ExtractionError:
    return ExtractionError(
        "invalid_message",
        "the message is not UTF-8, as JSON and a record's text must be; a file goes in content_base64",
        code="not_utf8",
    )


def too_deep() -> ExtractionError:
    return ExtractionError(
        "invalid_message", f"the JSON is nested more than {MAX_DEPTH} deep", code="too_deep"
    )


def _mended(value: bytes) -> bytes:
    lenient = json.loads(
        value.decode("utf-8-sig"), strict=False, parse_float=msgspec.Raw, parse_int=msgspec.Raw
    )
    return msgspec.json.encode(_without_surrogates(lenient))


def _without_surrogates(value: Any) -> Any:
    if isinstance(value, dict):
        return {_without_surrogates(name): _without_surrogates(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_without_surrogates, value))
    return _SURROGATE.sub("?", value) if isinstance(value, str) else value
