"""Where a new group of workers begins: the setting `start_from`.

The place is decided once and kept in the state topic. Kafka's own `auto.offset.reset=latest` decides anew
whenever a partition has no commit, and so skips documents after an early crash, in an added partition, and
once an idle group's offsets have expired.
"""

import logging
from typing import Literal

import msgspec

from streamclf.kafka.positions import Start
from streamclf.topology.runtime.records import read_record, write_record
from streamclf.topology.settings import parse_time
from streamclf.topology.topics import Topology

log = logging.getLogger(__name__)


class _StartRecord(msgspec.Struct):
    format: Literal[1]
    topic_id: str | None
    offsets: dict[int, int]


def workers_start(topology: Topology, awaited: bool) -> Start:
    """`awaited` says that the topic was made while this worker waited, so all that it holds is new."""
    settings = topology.settings
    if settings.start_from == "earliest":
        return Start()
    key = f"start/{settings.workers_group}/{settings.documents_topic}/{settings.start_from}"
    # In this order, the offsets of workers that start together all precede the first record. Any may stay.
    proposed = _proposal(topology, awaited)
    if not (record := read_record(topology, key, _StartRecord)):
        write_record(topology, key, record := proposed)
        log.info("start_from=%s: the group begins at the offsets %s", settings.start_from, record.offsets)
    return Start(record.topic_id, record.offsets)


def _proposal(topology: Topology, awaited: bool) -> _StartRecord:
    cluster, settings = topology.cluster, topology.settings
    topic = settings.documents_topic
    topic_id = cluster.topic_id(topic)
    if settings.start_from != "latest":
        spans = cluster.spans_since(topic, parse_time(settings.start_from))
        offsets = {number: span.start for number, span in spans.items()}
    else:
        offsets = {
            number: span.start if awaited else span.end for number, span in cluster.spans(topic).items()
        }
    # A group that has committed is not new, even in the partitions that it has yet to read.
    return _StartRecord(1, topic_id, cluster.committed(topic, settings.workers_group, offsets) or offsets)
