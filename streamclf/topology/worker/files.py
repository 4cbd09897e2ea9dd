"""Reading files beside the batch loop, so that no text waits for a file, and no other file for a scan."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from confluent_kafka import Message

from streamclf.errors import ExtractionError
from streamclf.kafka.batches import BatchConsumer
from streamclf.kafka.reader import Reader
from streamclf.kafka.source import Source
from streamclf.topology.codec.decoder import DecodedDocument, Decoder
from streamclf.topology.settings import Settings

# For the files that wait, and again for those that were read and are not yet answered.
_MOST_BYTES = 32 * 2**20
_WITHOUT_OCR, _WITH_OCR = range(2)

Outcome = DecodedDocument | Exception


class ReadFile(NamedTuple):
    message: Message
    outcome: Outcome


class FileReader:
    """Files are postponed messages of the consumer. One thread reads them, and hands scans to another.

    A file that finds no room in memory waits as an offset, and is fetched again when its turn comes.
    The methods are for the batch loop's thread.
    """

    def __init__(self, settings: Settings, reader: Reader, consumer: BatchConsumer) -> None:
        self._reader, self._consumer = reader, consumer
        # A decoder each, since an extractor may let its threads take turns.
        self._reads = Decoder(settings).read_without_ocr, Decoder(settings).read
        self._threads = ThreadPoolExecutor(1, "files"), ThreadPoolExecutor(1, "scans")
        self._work = _Work(consumer.term)

    def add(self, messages: list[Message]) -> None:
        work = self._current()
        self._consumer.postpone(map(Source.of, messages))
        self._queue(work, _WITHOUT_OCR, work.keep(messages))

    def take(self) -> list[ReadFile]:
        """Those read since the last call. The caller answers them, and then releases them."""
        read, deleted = self._current().take()
        self._consumer.release(deleted, deleted=True)
        return read

    def _current(self) -> "_Work":
        """Each term starts from what was committed: another worker may have the files by now."""
        if self._work.term != self._consumer.term:
            self._work.drop()
            self._work = _Work(self._consumer.term)
            self._queue(self._work, _WITHOUT_OCR, self._consumer.postponed())
        return self._work

    def _queue(self, work: "_Work", thread: int, sources: list[Source]) -> None:
        if sources:
            self._threads[thread].submit(self._read, work, thread, sources)

    def _read(self, work: "_Work", thread: int, sources: list[Source]) -> None:
        try:
            for message in self._messages(work, sources):
                if work.dropped:
                    return
                if (outcome := self._outcome(thread, message)) is None:
                    self._queue(work, _WITH_OCR, work.keep([message]))
                else:
                    work.finish(ReadFile(message, outcome))
        except Exception as error:
            work.failure = error

    def _messages(self, work: "_Work", sources: list[Source]) -> Iterator[Message]:
        missing = set()
        for source in sources:
            if (message := work.pop(source)) is None:
                missing.add(source)
            else:
                yield message
        if not work.dropped:
            for message in self._reader.pick(list(missing)):
                missing.remove(Source.of(message))
                yield message
            work.lose(missing)

    def _outcome(self, thread: int, message: Message) -> Outcome | None:
        try:
            return self._reads[thread](message)
        except ExtractionError as error:
            return error.detached()
        except Exception as error:
            return error


class _Work:
    """What the threads share during one term of the consumer."""

    def __init__(self, term: int) -> None:
        self.term = term
        self.dropped = False
        self.failure: Exception | None = None
        self._changed = threading.Condition()
        self._kept: dict[Source, Message] = {}
        self._read: list[ReadFile] = []
        self._deleted: list[Source] = []
        self._kept_bytes = self._read_bytes = 0

    def keep(self, messages: list[Message]) -> list[Source]:
        sources = list(map(Source.of, messages))
        with self._changed:
            for source, message in zip(sources, messages, strict=True):
                if self._kept_bytes + len(message) <= _MOST_BYTES:
                    self._kept[source] = message
                    self._kept_bytes += len(message)
        return sources

    def pop(self, source: Source) -> Message | None:
        with self._changed:
            message = self._kept.pop(source, None)
            self._kept_bytes -= 0 if message is None else len(message)
            return message

    def finish(self, file: ReadFile) -> None:
        text = file.outcome.text if isinstance(file.outcome, DecodedDocument) else ""
        with self._changed:
            self._read.append(file)
            self._read_bytes += len(file.message) + len(text)
            self._changed.wait_for(lambda: self._read_bytes <= _MOST_BYTES or self.dropped)

    def lose(self, sources: set[Source]) -> None:
        with self._changed:
            self._deleted += sorted(sources)

    def take(self) -> tuple[list[ReadFile], list[Source]]:
        if self.failure:
            raise self.failure
        with self._changed:
            taken = self._read, self._deleted
            self._read, self._deleted, self._read_bytes = [], [], 0
            self._changed.notify_all()
        return taken

    def drop(self) -> None:
        with self._changed:
            self.dropped = True
            self._kept.clear()
            self._changed.notify_all()
