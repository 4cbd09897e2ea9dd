"""Writing documents and feedback in the forms that the services read."""

import base64
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from pydantic import ValidationError

from streamclf.corpus.label_sets import Given
from streamclf.documents.limits import too_large
from streamclf.errors import ExtractionError, RequestError
from streamclf.kafka.headers import Headers
from streamclf.topology.messages import (
    COMMAND_HEADER,
    CORPUS_HEADER,
    LAST_ROW,
    MAX_ID_CHARS,
    MORE_ROWS,
    AnyCommand,
    Feedback,
    describe,
    is_json,
)
from streamclf.topology.topics import Topology


class Sender:
    """For one thread. Kafka has the messages only once `flush` returns."""

    def __init__(self, topology: Topology) -> None:
        self._topology, self._settings = topology, topology.settings
        self._publisher = topology.publisher(patience=10.0)
        self.flush = self._publisher.flush

    def send(
        self, document: str | bytes | os.PathLike[str], *, id: str | None = None, meta: Any = None
    ) -> str:
        """A text, a file's bytes, or a file's path. Returns the id: by default the path, or a new one."""
        settings = self._settings
        if isinstance(document, os.PathLike):
            path = Path(document)
            self._check_size(path.stat().st_size)
            document, id = path.read_bytes(), id or str(path)
        name = uuid.uuid4().hex if id is None or id == "" else str(id)
        fields: dict[str, Any] = {settings.id_field: name}
        if isinstance(document, str):
            fields[settings.text_fields[0]] = document
        elif not isinstance(document, bytes | bytearray):
            raise TypeError(f"a document is a str, bytes or a Path, not {type(document).__name__}")
        elif meta is not None or is_json(document) or len(name.encode()) > MAX_ID_CHARS // 2:
            fields["content_base64"] = base64.b64encode(document).decode()
        if meta is not None:
            fields["meta"] = meta
        try:
            if 4 * len(document) > settings.max_document_bytes:
                self._check_size(len(document.encode() if isinstance(document, str) else document))
            value = msgspec.json.encode(fields) if len(fields) > 1 or isinstance(document, str) else document
        except (TypeError, UnicodeEncodeError, RecursionError) as error:
            raise RequestError(f"the document {name!r} cannot be written as JSON: {error}") from None
        self._put(settings.documents_topic, name, bytes(value))
        return name

    def send_record(self, record: bytes, *, key: str) -> None:
        """A JSON object as it stands, for `id_field` and `text_fields` to read."""
        self._put(self._settings.documents_topic, key, record)

    def feedback(
        self,
        label: Given | None,
        *,
        text: str | None = None,
        source: str | None = None,
        id: str | None = None,
        annotator: str | None = None,
    ) -> None:
        """Label a document, named by its text, a result's source, or its id. None withdraws the example."""
        value = self._feedback(label, text=text, source=source, id=id, annotator=annotator)
        self._put(self._settings.feedback_topic, "feedback", value)

    @contextmanager
    def corpus(self, annotator: str | None) -> Iterator[Callable[[str, Given], None]]:
        """Gives a function that takes a text and its label. The trainer is told which row is the last."""
        topic, waiting = self._settings.feedback_topic, list[bytes]()

        def send(mark: bytes) -> None:
            while waiting:
                self._put(topic, "feedback", waiting.pop(), [(CORPUS_HEADER, mark)])

        def add(text: str, label: Given) -> None:
            value = self._feedback(label, text=text, annotator=annotator)
            self._check_room(topic, "feedback", value, [(CORPUS_HEADER, MORE_ROWS)])
            send(MORE_ROWS)
            waiting.append(value)

        try:
            yield add
        finally:
            send(LAST_ROW)

    def command(self, command: AnyCommand) -> None:
        value = command.model_dump_json().encode()
        self._put(self._settings.feedback_topic, "feedback", value, [(COMMAND_HEADER, b"1")])

    def _feedback(self, label: Given | None, **about: str | None) -> bytes:
        name = "labels" if isinstance(label, list | tuple | set | frozenset) else "label"
        fields = {name: label} | {key: value for key, value in about.items() if value is not None}
        try:
            return Feedback.model_validate(fields).model_dump_json(exclude_unset=True).encode()
        except ValidationError as error:
            raise RequestError(f"that is not valid feedback: {describe(error)}") from None

    def _put(self, topic: str, key: str, value: bytes, headers: Headers = ()) -> None:
        # All feedback shares one key, which keeps it in order even where its topic has several partitions.
        if not self._publisher.offer(topic, key, value, headers):
            raise self._too_large(topic, value)

    def _check_room(self, topic: str, key: str, value: bytes, headers: Headers) -> None:
        if not self._publisher.fits(topic, key, value, headers):
            raise self._too_large(topic, value)

    def _too_large(self, topic: str, value: bytes) -> ExtractionError:
        room, limit = self._publisher.room(topic), self._topology.limits[topic]
        cap = self._topology.cluster.most_bytes
        if cap and cap < (limit or len(value)):
            cause = f"the setting kafka.message.max.bytes allows {cap / 2**20:.1f} MB"
        else:
            takes = f"{room / 2**20:.1f} MB" if limit else "less"
            cause = f"the topic {topic} takes {takes}; raise its max.message.bytes, if the cluster allows it"
        return ExtractionError(
            "too_large", f"the message is {len(value) / 2**20:.1f} MB, and {cause}", code="over_topic_limit"
        )

    def _check_size(self, size: int) -> None:
        if size > self._settings.max_document_bytes:
            raise too_large("the document", self._settings.max_document_bytes)
