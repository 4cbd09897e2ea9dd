"""Messages to results, with the worker's decoder and encoder."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from confluent_kafka import Message

from streamclf.errors import ExtractionError
from streamclf.model.classifier import Classifier
from streamclf.model.predictions import Predictions
from streamclf.topology.codec.batch_decoder import BatchDecoder, Columns
from streamclf.topology.codec.decoder import Decoder
from streamclf.topology.codec.encoder import Encoder
from streamclf.topology.settings import Settings

Answer = bytes | ExtractionError | None
"""A result's JSON, why there is none, or None for a document that takes longer to read."""


class Answerer(threading.local):
    """Each thread that uses it gets buffers and a parser process of its own."""

    def __init__(self, settings: Settings, count: Callable[[Predictions], None]) -> None:
        self._settings, self._count = settings, count
        self._decoder = Decoder(settings)
        self._batch_decoder = BatchDecoder(settings, self._decoder)
        self._encoding: tuple[Classifier, Encoder] | None = None

    def texts(self, classifier: Classifier, messages: list[Message]) -> list[Answer]:
        """Files are left unanswered."""
        documents = self._batch_decoder.read(messages)
        if len(documents.rows) == len(messages):
            return list(self._results(classifier, documents, messages))
        refused = {id(message): error for message, error in documents.refused}
        answers: list[Answer] = [refused.get(id(message)) for message in messages]
        read = [messages[row] for row in documents.rows]
        for row, result in zip(documents.rows, self._results(classifier, documents, read), strict=True):
            answers[row] = result
        return answers

    def file(self, classifier: Classifier, message: Message, ocr: bool) -> Answer:
        """Without `ocr`, a scan is left unanswered."""
        try:
            document = self._decoder.read(message) if ocr else self._decoder.read_without_ocr(message)
        except ExtractionError as error:
            return error.detached()
        if document is None:
            return None
        columns = Columns(range(1), [document.id], [document.text], [document.meta])
        return self._results(classifier, columns, [message])[0]

    def _results(
        self, classifier: Classifier, documents: Columns, messages: list[Message]
    ) -> Sequence[bytes]:
        if not self._encoding or self._encoding[0] is not classifier:
            self._encoding = classifier, Encoder(self._settings, classifier)
        answers = classifier.classify(documents.texts)
        self._count(answers)
        places: Any = map(Message.offset, messages)
        offsets = np.fromiter(places, np.int64, len(messages))
        return self._encoding[1].results(documents, answers, np.zeros(len(offsets), np.int64), offsets)
