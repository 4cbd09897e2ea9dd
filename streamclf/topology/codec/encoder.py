"""The encoder: the values of the messages on the results, review and label topics."""

import msgspec
import numpy as np

from streamclf.jit.arrays import Array
from streamclf.model import Model
from streamclf.model.predictions import Predictions
from streamclf.model.results import Result
from streamclf.text.code_points import heads
from streamclf.topology.codec.batch_decoder import Columns
from streamclf.topology.codec.decoder import NO_META, DecodedDocument
from streamclf.topology.codec.json_results import ResultRenderer
from streamclf.topology.messages import EXCERPT_CHARS
from streamclf.topology.settings import Settings

_encode = msgspec.json.encode


class Encoder:
    """For one model's answers. Making it compiles and tries the model, so that no batch waits for that."""

    def __init__(self, settings: Settings, model: Model) -> None:
        self._include_text = settings.include_text
        self._renderer = ResultRenderer(model, settings.documents_topic)
        trial, nowhere = ["试", "test"], np.zeros(2, np.int64)
        self._renderer.render(trial, [NO_META] * 2, model.classify(trial), nowhere, nowhere)

    def results(
        self, documents: Columns, answers: Predictions, partitions: Array, offsets: Array
    ) -> list[bytes]:
        results = self._renderer.render(documents.ids, documents.metas, answers, partitions, offsets)
        return list(map(with_text, results, documents.texts)) if self._include_text else results

    def reviews(self, documents: Columns, results: list[bytes], rows: Array, sampled: Array) -> list[bytes]:
        excerpts = heads(documents.texts, rows, EXCERPT_CHARS)
        return list(map(as_review, map(results.__getitem__, rows.tolist()), excerpts, sampled[rows].tolist()))


def encode_revision(settings: Settings, document: DecodedDocument, revised: Result) -> bytes:
    """A later answer to a document, such as the one that follows a person's label."""
    result = _encode(msgspec.structs.replace(revised, meta=msgspec.Raw(document.meta)))
    return with_text(result, document.text) if settings.include_text else result


def with_text(result: bytes, text: str) -> bytes:
    return b'%b,"text":%b}' % (result[:-1], _encode(text))


def as_review(result: bytes, excerpt: str, sampled: bool) -> bytes:
    return b'%b,"excerpt":%b,"sampled":%b}' % (result[:-1], _encode(excerpt), _encode(sampled))
