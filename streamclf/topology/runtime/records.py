"""Single records in the state topic, for writers other than the trainer."""

from typing import TypeVar

import msgspec
from confluent_kafka import Message

from streamclf.errors import BrokerError
from streamclf.kafka.table import Table
from streamclf.topology.topics import Topology

_Record = TypeVar("_Record", bound=msgspec.Struct)


def read_record(topology: Topology, key: str, kind: type[_Record]) -> _Record | None:
    topic = topology.settings.state_topic

    def wanted(message: Message) -> bytes | None:
        return message.value() if message.key() == key.encode() else None

    table = Table(topology.reader, topic, wanted)
    table.refresh()
    try:
        return msgspec.json.decode(table.rows[key], type=kind) if key in table.rows else None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise BrokerError(
            f"the record {key} in {topic} is damaged, or a newer streamclf wrote it; upgrade this one"
        ) from None


def write_record(topology: Topology, key: str, record: msgspec.Struct) -> None:
    publisher = topology.publisher()
    publisher.send(topology.settings.state_topic, key, msgspec.json.encode(record))
    publisher.flush()
