"""What the active trainer keeps in the state topic, under keys that start with `trainer/`."""

from typing import TypeVar

import msgspec
from confluent_kafka import Message
from msgspec import Struct

from streamclf.corpus.descriptions import LabelDescription
from streamclf.errors import CorpusError
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.table import Table, WritableTable
from streamclf.topology.topics import Topology

FORMAT = 1
PLACE, RENAMES, DESCRIPTIONS = "trainer/place", "trainer/renames", "trainer/descriptions"
RESTATE, FORGOTTEN = "trainer/restate/", "trainer/forgotten/"
REVISION, WITHDRAWN = "trainer/revision", "trainer/withdrawn/"
DELETED, ANSWERED = "trainer/deleted/", "trainer/answered/"


class StateRecord(Struct, frozen=True, kw_only=True):
    format: int = FORMAT


class FeedbackPlace(StateRecord, frozen=True):
    """How far the feedback is in the examples. A group's offsets would not do: Kafka deletes idle ones."""

    topic_id: str | None = None
    offsets: dict[int, int] = {}
    examples: int = 0
    orphan: str | None = None
    """The model that was live when the examples were found lost."""


class Renames(StateRecord, frozen=True):
    names: dict[str, str] = {}


class Descriptions(StateRecord, frozen=True):
    labels: tuple[LabelDescription, ...] = ()


class Restatement(StateRecord, frozen=True):
    """A document whose latest result has a label that its example no longer has."""

    key: str
    revision: int


class LastRevision(StateRecord, frozen=True):
    """The highest that a result has been given."""

    revision: int = 0


class Tally(StateRecord, frozen=True):
    """How many of a label's examples were withdrawn since a person last accepted withdrawals."""

    count: int = 0


class Deletion(StateRecord, frozen=True):
    """When a text was withdrawn. It is kept while earlier feedback waits, which may turn out to be for it."""

    time: float = 0.0


_KINDS: dict[str, type[StateRecord]] = {
    PLACE: FeedbackPlace,
    RENAMES: Renames,
    DESCRIPTIONS: Descriptions,
    RESTATE: Restatement,
    FORGOTTEN: StateRecord,
    REVISION: LastRevision,
    WITHDRAWN: Tally,
    DELETED: Deletion,
    ANSWERED: StateRecord,
}
_Kind = TypeVar("_Kind", bound=StateRecord)


def _decode(message: Message) -> StateRecord | None:
    key, value = (message.key() or b"").decode(errors="replace"), message.value() or b""
    for prefix, kind in _KINDS.items():
        if key.startswith(prefix):
            try:
                if msgspec.json.decode(value, type=StateRecord).format > FORMAT:
                    raise CorpusError(f"a newer streamclf wrote the record {key}; upgrade this one")
                return msgspec.json.decode(value, type=kind)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                break
    return None


def state_table(topology: Topology) -> Table[StateRecord]:
    return Table(topology.reader, topology.settings.state_topic, _decode)


def writable_state(
    topology: Topology, publisher: Publisher, earlier: WritableTable[StateRecord] | None
) -> WritableTable[StateRecord]:
    topic = topology.settings.state_topic
    return WritableTable(topology.reader, publisher, topic, _decode, msgspec.json.encode, earlier)


def record(state: Table[StateRecord], key: str, kind: type[_Kind]) -> _Kind:
    found = state.rows.get(key)
    return found if isinstance(found, kind) else kind()


def under(state: Table[StateRecord], prefix: str) -> list[str]:
    return [key.removeprefix(prefix) for key in state.rows.copy() if key.startswith(prefix)]
