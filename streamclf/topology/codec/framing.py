"""How a Schema Registry's serializers say which schema wrote a message."""

import re
from uuid import UUID

from confluent_kafka import Message

from streamclf.kafka.headers import headers_of

SCHEMA_HEADER = "__value_schema_id"
PREFIX_BYTES, _GUID_BYTES = 5, 17

SchemaKey = int | UUID

# A zero byte, then a 32-bit id. Big-endian UTF-16 has no second zero in that place, and UTF-32 has its mark.
_has_prefix = re.compile(rb"\0\0[^\xfe]..", re.DOTALL).match


def frame_of(message: Message) -> tuple[SchemaKey, bytes] | None:
    """The schema and the payload. A header may stand in for the value's prefix, and name a GUID."""
    value = message.value()
    if value is None:
        return None
    for name, data in headers_of(message):
        if name == SCHEMA_HEADER and data:
            if data[0] == 1 and len(data) >= _GUID_BYTES:
                return UUID(bytes=data[1:_GUID_BYTES]), data[_GUID_BYTES:] + value
            value = data + value
    return (int.from_bytes(value[:PREFIX_BYTES]), value[PREFIX_BYTES:]) if _has_prefix(value) else None
