"""A request's body as the messages that the documents topic would hold."""

import gzip
import re
import zlib
from io import BytesIO
from operator import itemgetter
from typing import Any

import msgspec
from confluent_kafka import Message

from streamclf.documents.limits import too_large
from streamclf.errors import ExtractionError
from streamclf.topology.codec.json_records import parse_json
from streamclf.topology.messages import is_json

# In place of a topic in each `source`, so that feedback which quotes one cannot label another document.
TOPIC = "request"
MOST_DOCUMENTS = 10_000
COMPRESSIONS = ("gzip", "x-gzip", "deflate")
DAMAGED = (gzip.BadGzipFile, zlib.error, EOFError)
"""What `unpacked` raises for a body that does not fit its compression."""

_BOM = b"\xef\xbb\xbf"
_starts_list = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[").match
# Unless the sender calls it JSON, "[Urgent] ..." is a text.
_starts_documents = re.compile(rb'(?:\xef\xbb\xbf)?\s*\[\s*(?:\{\s*["}]|"|null\s*,|\]\s*$)').match
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode
_encode, _first = msgspec.json.encode, itemgetter(slice(1))


def unpacked(body: bytes, compression: str, most: int) -> bytes:
    if compression == "deflate":
        # Some senders leave out zlib's wrapper, whose first byte ends in 8.
        stream = zlib.decompressobj(zlib.MAX_WBITS if body[:1] and body[0] & 15 == 8 else -zlib.MAX_WBITS)
        body = stream.decompress(body, most + 1)
        if len(body) <= most and not stream.eof:
            raise EOFError
    else:
        body = gzip.GzipFile(fileobj=BytesIO(body)).read(most + 1)
    if len(body) > most:
        raise too_large("the upload", most)
    return body


def is_array(body: bytes, content_type: str) -> bool:
    return bool(_starts_list(body) and ("json" in content_type or _starts_documents(body)))


def as_message(body: bytes, key: bytes | None, content_type: str, text_field: str) -> Message:
    # A topic cannot know that these were meant as JSON, and would read their quotes and escapes as text.
    if "json" in content_type and body[:1] in (b'"', b"{") and not is_json(body):
        if body.startswith(b"{"):
            raise ExtractionError("invalid_message", "the JSON is malformed: its keys need double quotes")
        body = _as_object(body, text_field)
    return Message(TOPIC, 0, 0, key, body)


def array_messages(body: bytes, text_field: str) -> list[Message]:
    """An item's offset is its place in the array. One that is no object is a document's text."""
    body = body.removeprefix(_BOM)
    items: list[Any]
    try:
        items = _split(body)
    except (msgspec.DecodeError, RecursionError):
        # As leniently as a message is read. It gives the error, where there is one.
        items = list(map(_encode, parse_json(b'{"":%b}' % body)[""]))
    if len(items) > MOST_DOCUMENTS:
        raise ExtractionError(
            "too_large", f"the array has over {MOST_DOCUMENTS:,} documents; send it in parts"
        )
    values = list(map(bytes, items))
    if set(map(_first, values)) != {b"{"}:
        values = [_as_object(value, text_field) for value in values]
    return [Message(TOPIC, 0, place, None, value) for place, value in enumerate(values)]


def _as_object(value: bytes, text_field: str) -> bytes:
    return value if value.startswith(b"{") else b"{%b:%b}" % (_encode(text_field), value)
