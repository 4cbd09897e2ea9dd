"""The New subjects page. A group is named as any documents are labelled, by the call that Review uses."""

import threading
import time
from collections import OrderedDict
from itertools import islice

from pydantic import BaseModel

from streamclf.console.annotation import GoneError
from streamclf.console.background import Background
from streamclf.console.calls.shapes import EXCERPT_CHARS, Handle, Json, Nothing, excerpt
from streamclf.console.monitor import Monitor
from streamclf.console.queue import remember
from streamclf.errors import SettingsError
from streamclf.topology.client.pool import NewSubject
from streamclf.topology.examples import key_of

_DOCUMENTS_SHOWN = 100
_FRESH_SECONDS = 60
_REMEMBERED = 1000


class Ignoring(BaseModel):
    subject: Handle
    ignored: bool = True


class SubjectCalls:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor, self._client = monitor, monitor.client
        self._found = Background(lambda: self._client.pool.subjects(ignored=True))
        # A page may act on a group that a later look has drawn otherwise.
        self._shown = OrderedDict[str, tuple[list[str], list[str]]]()
        self._lock = threading.Lock()

    def subjects(self, _: Nothing) -> Json:
        status = self._monitor.need_kafka()
        if not self._client.settings.pool_size:
            raise SettingsError("subjects are found in the pool, which pool_size=0 turns off", code="no_pool")
        if not status.model:
            return {"subjects": [], "fresh": True, "model": None}
        traffic = status.topics["documents"].messages.bit_length(), time.monotonic() // _FRESH_SECONDS
        found, fresh = self._found.get((status.model.version, traffic))
        shown = [each for each in map(self._subject, found or ()) if each["documents"] or each["ignored"]]
        return {"subjects": shown, "fresh": fresh, "model": status.model.version}

    def ignore(self, asked: Ignoring) -> Json:
        self._monitor.need_kafka()
        if not (known := self._shown.get(asked.subject)):
            raise GoneError("that group is no longer known; open the page again")
        self._client.marks.ignore(*known, asked.ignored)
        return {}

    def _subject(self, subject: NewSubject) -> Json:
        keys, labelled = subject.keys, self._monitor.filler.labelled
        with self._lock:
            remember(self._shown, name := key_of(" ".join(keys)), (subject.terms, keys), _REMEMBERED)
        open_ = (each for each in subject.documents if not labelled.has_label(each.source, each.key))
        return subject.model_dump(mode="json", include={"terms", "size", "share", "trend"}) | {
            "id": name,
            "ignored": bool(self._client.marks.ignoring(subject.terms, keys)),
            "documents": [
                {"source": x.source, "text": excerpt(x.text), "cut": len(x.text) > EXCERPT_CHARS}
                for x in islice(open_, _DOCUMENTS_SHOWN)
            ],
        }
