"""Seeded documents and corrections from a plain producer, entered in a ledger as Kafka acknowledges them."""

import io
import itertools
import json
import random
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import fastavro

from tests.faults.ledger import Entry, Ledger, unreadable_batch
from tests.support import samples
from tests.support.news import FILLER, WORDS, headline

LABELS = tuple(WORDS)
PHRASE = "律师函"
"""What every rule looks for."""
# One document in this many is of each unusual kind.
EVERY = 1000
BAD = {b'{"text": "cut of': "invalid_message", b'{"text": " "}': "no_text"}
# Corrections come in sittings, since each search for a result that is not there yet reads the whole topic.
SITTING_SECONDS = 4


class Traffic:
    """Sends `rate` documents and `corrections` labels a second, from `start` until `stop`."""

    def __init__(self, topics, prefix, seed, rate=500, corrections=5):
        self.ledger = Ledger()
        self.sent = 0
        self.rules_from = 0
        """Every worker has these of the ledger's rules, or later ones."""
        self._topics, self._prefix, self._rate, self._corrections = topics, prefix, rate, corrections
        self._producer = self._new_producer()
        self._chance = random.Random(seed)
        self._numbers = itertools.count()
        self._lock = threading.RLock()
        self._stopped = threading.Event()
        self._flow = self._avro = None
        self._refusals = []
        self._correctable = deque(maxlen=20)

    def start(self):
        self._flow = ThreadPoolExecutor(1).submit(self._run)

    def stop(self):
        self._stopped.set()
        if self._flow:
            self._flow.result()

    def flush(self):
        with self._lock:
            unsent = self._producer.flush(300)
        if unsent or self._refusals:
            raise RuntimeError(f"the test's own producer failed: {unsent} unsent, {self._refusals[:3]}")

    @contextmanager
    def paused(self):
        """Kafka has all that was sent, and the topics may be made anew meanwhile."""
        with self._lock:
            self.flush()
            yield
            self._producer = self._new_producer()

    def send(self, count):
        with self._lock:
            for _ in range(count):
                self._document()
            self._producer.poll(0)

    def send_files(self, count):
        with self._lock:
            for _ in range(count):
                text, label = self._text()
                self._put(self._file(text), text=text, label=label)

    def send_unreadable_batch(self):
        """A few kilobytes of zstd, which unpack to more than a consumer takes."""
        producer = self._new_producer({"compression.type": "zstd", "message.max.bytes": 10**9})

        def acknowledged(source):
            self.ledger.inputs[unreadable_batch(source)] = Entry(source, reason="corrupt")

        report = partial(self._report, acknowledged)
        producer.produce(f"{self._prefix}.documents", bytes(310 * 2**20), partition=0, on_delivery=report)
        assert producer.flush(300) == 0

    def use_new_schema(self, registry):
        """From now on, a tenth of the documents are Avro records of a schema that no service has seen."""
        fields = [{"name": name, "type": "string"} for name in ("id", "text")]
        with self._lock:
            schema = {"type": "record", "name": f"Document{next(self._numbers)}", "fields": fields}
            # The serializer is asked for the framing alone, since it cannot work while the registry is away.
            self._avro = registry.avro(schema)({"id": "", "text": ""})[:5], fastavro.parse_schema(schema)

    def teach(self, count):
        with self._lock:
            examples = [self._text() for _ in range(count)]
            for text, label in examples:
                self._feedback(text, label, text=text)
        return examples

    def withdraw(self, texts):
        with self._lock:
            for text in texts:
                self._feedback(text, None, text=text)

    def correct(self, count):
        with self._lock:
            for _ in range(count):
                self._correct()

    def mislabel(self, moves):
        """New texts, labelled as `moves` says: of each label, twice as many as are labelled truly."""
        with self._lock:
            annotator, each = f"careless{next(self._numbers)}", 2 * len(self.ledger.labels) // len(LABELS)
            examples = [(self._text(true)[0], false) for _ in range(each) for true, false in moves.items()]
            for text, label in examples:
                self._label(self.ledger.false_labels, text, label, annotator=annotator, text=text)
        return examples

    def _new_producer(self, tuning=None):
        # It hears of added partitions at once, so that documents reach them before the workers do.
        usual = {"topic.metadata.refresh.interval.ms": 1000, "linger.ms": 20}
        return self._topics.producer(usual | {"allow.auto.create.topics": False} | (tuning or {}))

    def _run(self):
        began, sent, corrected = time.monotonic(), 0, 0
        while not self._stopped.wait(0.05):
            elapsed = time.monotonic() - began
            self.send(due := int(elapsed * self._rate) - sent)
            sent += due
            sittings = elapsed // SITTING_SECONDS + 1
            self.correct(due := int(sittings * SITTING_SECONDS * self._corrections) - corrected)
            corrected += due

    def _text(self, label=None):
        label = label or self._chance.choice(LABELS)
        return f"{headline(label, self._chance)} {next(self._numbers)}", label

    def _file(self, text):
        return self._chance.choice([samples.docx, samples.pdf, samples.rtf])(text)

    def _record(self, name, text):
        if not self._avro or self._chance.randrange(10):
            return json.dumps({"id": name, "text": text}, ensure_ascii=False).encode()
        framing, schema = self._avro
        fastavro.schemaless_writer(body := io.BytesIO(), schema, {"id": name, "text": text})
        return framing + body.getvalue()

    def _document(self):
        text, label = self._text()
        match self._chance.randrange(EVERY):
            case 0:
                value, reason = self._chance.choice(list(BAD.items()))
                self._put(value, reason=reason)
            case 1:
                self._put(self._file(text), text=text, label=label)
            case 2:
                self._put(text.encode(), text=text, label=label)
            case 3 | 4 | 5:
                self._put(json.dumps({"text": self._chance.choice(["ⵣⵣⵣ", FILLER])}).encode())
            case draw if draw < EVERY // 20:
                self._put(PHRASE + text, label=label, rules_from=self.rules_from)
            case _:
                self._put(text, label=label)

    def _put(self, content, then=None, **expected):
        """A text goes in a record, and bytes as they are."""
        name = f"d{next(self._numbers)}"
        if isinstance(content, str):
            expected["text"], content = content, self._record(name, content)

        def acknowledged(source):
            self.ledger.inputs[name] = Entry(source, **expected)
            if then:
                then({"id": name, "source": source})

        self.sent += 1
        self._produce("documents", name, content, acknowledged)

    def _correct(self):
        (text, label), how = self._text(), self._chance.choice(["text", "source", "id", "id", "again"])

        def label_it(names):
            # By id it races the result, so the trainer often has to keep it until that is there.
            self._feedback(text, label, **{how: names[how]})

        if how in ("source", "id"):
            self._put(text, label_it, label=label, corrected=True)
        elif how == "again" and self._correctable:
            # Withdrawn and given again, so that a replay out of order shows.
            text, label = self._chance.choice(self._correctable)
            self._feedback(text, self._chance.choice([None, label]), text=text)
        else:
            self._feedback(text, label, text=text)
            self._correctable.append((text, label))

    def _feedback(self, about, label, **naming):
        self._label(self.ledger.labels, about, label, annotator="harness", **naming)

    def _label(self, book, about, label, **fields):
        value = json.dumps({"label": label} | fields).encode()
        self._produce("feedback", "feedback", value, lambda _: book.update({about: label}))

    def _produce(self, topic, key, value, acknowledged):
        report = partial(self._report, acknowledged)
        self._producer.produce(f"{self._prefix}.{topic}", value, key, on_delivery=report)

    def _report(self, acknowledged, error, message):
        if error:
            self._refusals.append(error)
        else:
            acknowledged(f"{message.topic()}/{message.partition()}/{message.offset()}")
