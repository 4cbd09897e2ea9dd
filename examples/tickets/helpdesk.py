"""Stands in for a system of yours: it makes the topic helpdesk.tickets, and writes four tickets to it."""

import os
import sys
from pathlib import Path

from confluent_kafka import KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

TOPIC = "helpdesk.tickets"
config = {"bootstrap.servers": os.environ.get("STREAMCLF_BROKERS", "127.0.0.1:9092")}

admin = AdminClient(config)
try:
    admin.create_topics([NewTopic(TOPIC, num_partitions=2)])[TOPIC].result()
except KafkaException as error:
    if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
        sys.exit(f"cannot create {TOPIC}: {error.args[0].str()}")

failures = []
producer = Producer(config | {"on_delivery": lambda error, _: error and failures.append(error.str())})
tickets = Path(__file__).with_name("tickets.jsonl").read_bytes().splitlines()
for ticket in tickets:
    producer.produce(TOPIC, ticket, key="shop-1")
producer.flush()
if failures:
    sys.exit(f"not delivered: {failures[0]}")
print(f"Wrote {len(tickets)} tickets to {TOPIC}.")
