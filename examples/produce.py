"""Send a text, and any files that are named, with a plain Kafka client.

python examples/produce.py [FILE...]
"""

import json
import os
import sys
from pathlib import Path

from confluent_kafka import Producer

brokers = os.environ.get("STREAMCLF_BROKERS", "127.0.0.1:9092")
topic = os.environ.get("STREAMCLF_PREFIX", "streamclf") + ".documents"
failures = []
producer = Producer(
    {
        "bootstrap.servers": brokers,
        "enable.idempotence": True,
        "message.max.bytes": 33 * 2**20,  # the default refuses a file of over 1 MB
        "message.timeout.ms": 30_000,
        "on_delivery": lambda error, _: error and failures.append(error.str()),
    }
)

document = {
    "id": "match-report",
    "text": "主场球队在决赛最后一分钟进球，夺得联赛冠军。",
    "meta": {"site": "a"},
}
producer.produce(topic, json.dumps(document))
for path in map(Path, sys.argv[1:]):
    # A file goes as it is, and the key becomes its id.
    producer.produce(topic, path.read_bytes(), key=path.name)

producer.flush()
if failures:
    sys.exit(f"not delivered: {failures[0]}")
