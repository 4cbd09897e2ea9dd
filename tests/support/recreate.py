"""Deleting a topic and making it anew, as an operator does to empty it."""

from tests.support.topics import until


def recreate(topics, name, partitions=1):
    topics.delete([name])
    until(lambda: name not in topics.names(), f"{name} to go")
    topics.create(name, partitions)
