"""Finding the document that a feedback message means."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from confluent_kafka import Message

from streamclf.errors import ExtractionError
from streamclf.kafka.cluster import OffsetRange
from streamclf.kafka.source import Source
from streamclf.model.results import Result
from streamclf.topology.codec.decoder import DecodedDocument, Decoder
from streamclf.topology.messages import Feedback
from streamclf.topology.sampling import is_sampled
from streamclf.topology.topics import Topology
from streamclf.topology.trainer.lookup import find_results
from streamclf.topology.trainer.pending import FeedbackMessage

_MOST_FETCHED, _MOST_FETCHED_BYTES = 200, 64 * 2**20


@dataclass
class Resolution:
    received: FeedbackMessage
    source: Source | None = None
    result: Result | None = None
    document: DecodedDocument | ExtractionError | None = None
    original: Message | None = None
    """The document's message."""


class Resolver:
    def __init__(self, topology: Topology, decoder: Decoder) -> None:
        self._topology, self._settings, self._decoder = topology, topology.settings, decoder

    def resolve(self, messages: list[FeedbackMessage], searched: Mapping[int, int]) -> Iterator[Resolution]:
        """In order. A file is read only when its turn comes, so the caller can stop after any of them.

        No result before the offsets `searched` is looked at.
        """
        found = [Resolution(received) for received in messages]
        self._find_sources(found, searched)
        fetched: dict[Source, Message | None] = {}
        for place, each in enumerate(found):
            if each.source and each.source.topic == self._settings.documents_topic:
                if each.source not in fetched:
                    fetched = self._fetch([later.source for later in found[place:] if later.source])
                if (message := fetched[each.source]) is not None:
                    self._read(each, message)
            yield each

    def is_sampled(self, source: Source) -> bool:
        return bool(is_sampled([source.partition], [source.offset], self._settings.sample_rate)[0])

    def why_not(self, unresolved: Resolution) -> str:
        if isinstance(unresolved.document, ExtractionError):
            return f"the message at {unresolved.source} is not a readable document: {unresolved.document}"
        if unresolved.source:
            topic = self._settings.documents_topic
            return f"{topic} does not hold that document at {unresolved.source}; send the text with the label"
        return (
            f"none of the last {self._settings.lookup_depth} results has that id; send the source or the text"
        )

    def results(self, ids: set[str], searched: Mapping[int, int]) -> dict[str, Result]:
        if not ids:
            return {}
        spans = self._topology.cluster.spans(self._settings.results_topic)
        unsearched = {
            n: OffsetRange(max(start, searched.get(n, 0)), end) for n, (start, end) in spans.items()
        }
        return find_results(self._topology, ids, unsearched)

    def _find_sources(self, found: list[Resolution], searched: Mapping[int, int]) -> None:
        by_id = []
        for each in found:
            if isinstance(feedback := each.received.content, Feedback):
                if feedback.source:
                    each.source = Source.parse(feedback.source)
                elif feedback.id:
                    by_id.append((each, feedback.id))
        results = self.results({name for _, name in by_id}, searched)
        for each, name in by_id:
            if result := results.get(name):
                each.result, each.source = result, Source.parse(result.source)

    def _fetch(self, sources: list[Source]) -> dict[Source, Message | None]:
        """The first, and as many of the next as fit. Only the documents topic is open to feedback."""
        ours = [source for source in sources if source.topic == self._settings.documents_topic]
        fetched: dict[Source, Message | None] = dict.fromkeys(ours[:_MOST_FETCHED])
        size = 0
        for message in self._topology.reader.pick(list(fetched)):
            fetched[Source.of(message)], size = message, size + len(message.value() or b"")
            if size > _MOST_FETCHED_BYTES:
                fetched = {source: kept for source, kept in fetched.items() if kept is not None}
                return fetched if ours[0] in fetched else fetched | self._fetch(ours[:1])
        return fetched

    def _read(self, each: Resolution, message: Message) -> None:
        try:
            document = self._decoder.read(message)
        except ExtractionError as error:
            each.document = error.detached()
            return
        # In a topic that was made again, an old result's source is another document's.
        if not each.result or each.result.id == document.id:
            each.document, each.original = document, message
