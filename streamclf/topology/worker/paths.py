"""Noticing a wrong name that refuses no message: one of several text fields, or the id's."""

import logging
from contextlib import suppress

from confluent_kafka import Message

from streamclf.corpus.paths import fields_of, value_at
from streamclf.errors import ExtractionError
from streamclf.topology.codec.decoder import Decoder
from streamclf.topology.codec.json_records import parse_json
from streamclf.topology.settings import Settings

log = logging.getLogger(__name__)

_WARN_AFTER, _MOST_LOOKED_AT = 20, 200


class PathCheck:
    """Looks at a worker's first messages, and warns once of each path that none of their documents has."""

    def __init__(self, settings: Settings, decoder: Decoder) -> None:
        self._decoder, self._text_fields = decoder, settings.text_fields
        self._unseen = dict.fromkeys(settings.text_fields, "text_fields") if settings.text_fields[1:] else {}
        if settings.id_field != Settings.model_fields["id_field"].default:
            self._unseen[settings.id_field] = "id_field"
        self._looked_at = self._documents = 0

    def look_at(self, messages: list[Message]) -> None:
        for message in messages:
            if not self._unseen or self._looked_at == _MOST_LOOKED_AT:
                return
            self._looked_at += 1
            with suppress(ExtractionError, RecursionError):
                self._look_into(parse_json(self._decoder.record(message) or b"{}"))

    def _look_into(self, record: dict[str, object]) -> None:
        if all(value_at(record, path) is None for path in self._text_fields):
            return
        self._unseen = {path: name for path, name in self._unseen.items() if value_at(record, path) is None}
        self._documents += 1
        while self._unseen and self._documents == _WARN_AFTER:
            path, setting = self._unseen.popitem()
            log.warning(
                'none of the first %d documents has a value at "%s"; see the setting %s. As for the last, %s',
                *(_WARN_AFTER, path, setting, fields_of(record, [path])),
            )
