"""Noticing that a topic was deleted and made anew, which librdkafka's consumer does not report."""

import time
from concurrent.futures import Future, ThreadPoolExecutor

from streamclf.kafka.cluster import Cluster

_ASK_SECONDS = 0.25


class TopicWatch:
    """For one thread. It asks on another, so that a broker that does not answer holds up no batch."""

    def __init__(self, cluster: Cluster, topic: str) -> None:
        self._cluster, self._topic = cluster, topic
        self._thread = ThreadPoolExecutor(1, "topic-id")
        self._answer: Future[str | None] | None = None
        self._ask_at = 0.0
        self.topic_id: str | None = None

    def begin(self) -> None:
        """Take the topic that has the name now as the one meant."""
        self.topic_id, self._answer = self._cluster.topic_id(self._topic), None

    def recreated(self) -> bool:
        if self._answer and self._answer.done():
            answer, self._answer = self._answer, None
            # The consumer itself reports a missing topic or broker.
            return not answer.exception() and answer.result() != self.topic_id
        if self.topic_id and not self._answer and time.monotonic() > self._ask_at:
            self._answer = self._thread.submit(self._cluster.topic_id, self._topic)
            self._ask_at = time.monotonic() + _ASK_SECONDS
        return False
