"""Print the documents of one label as they come, until Ctrl-C. The workers need --label-topics.

python examples/consume_label.py 体育
"""

import json
import sys
from contextlib import closing, suppress

from confluent_kafka import Consumer

import streamclf

label = sys.argv[1]
with streamclf.Client() as client:
    settings, topics = client.settings, client.status().label_topics
if label not in topics:
    sys.exit(f"{label} has no topic; these labels do: {' '.join(topics) or 'none'}")

consumer = Consumer(
    {
        **settings.kafka_properties,
        "bootstrap.servers": settings.brokers,
        "group.id": f"{topics[label]}.example",
        "auto.offset.reset": "earliest",
    }
)
revisions = {}
with closing(consumer), suppress(KeyboardInterrupt):
    consumer.subscribe([topics[label]])
    while True:
        message = consumer.poll(1)
        if message and message.error():
            print(message.error().str(), file=sys.stderr)
        elif message:
            result = json.loads(message.value())
            # Delivery is at least once. A repeat has the same revision, and a correction a higher one.
            document, revision = (result["id"], result["source"]), result.get("revision", 0)
            if revision > revisions.get(document, -1):
                revisions[document] = revision
                print(repr(result["id"]), result["confidence"], result["by"], flush=True)
