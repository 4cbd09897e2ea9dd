"""Whether what was sent to a topic has been dealt with."""

from collections.abc import Mapping

from streamclf.kafka.cluster import Cluster


class Sent:
    """A busy topic always has some lag, so only what it holds when this is made counts."""

    def __init__(self, cluster: Cluster, topic: str) -> None:
        self._cluster, self._topic = cluster, topic
        self._ends = {number: end for number, (start, end) in cluster.spans(topic).items() if start < end}

    def behind(self, reached: Mapping[int, int]) -> dict[int, int]:
        """The offset reached in each partition where that falls short. Empty once all is dealt with."""
        return {number: at for number, end in self._ends.items() if (at := reached.get(number, 0)) < end}

    def uncommitted(self, group: str) -> dict[int, int]:
        """`behind`, for a group's commits. Where it has no backlog, nothing is left to wait for."""
        backlog = self._cluster.backlog(self._topic, group)
        return self.behind(self._ends | {n: start for n, (start, end) in backlog.items() if start < end})
