"""Kafka, through confluent-kafka. Nothing here knows about text."""
