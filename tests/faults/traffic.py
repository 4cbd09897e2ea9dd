"""Seeded documents and corrections from a plain producer, entered in a ledger as Kafka acknowledges them."""

import itertools
import json
import random
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.faults.ledger import Entry, Ledger
from tests.support import samples
from tests.support.news import FILLER, WORDS, headline

LABELS = tuple(WORDS)
# One document in this many is of each unusual kind.
EVERY = 1000
BAD = {b'{"text": "cut of': "invalid_message", b'{"text": " "}': "no_text"}


class Traffic:
    """Sends `rate` documents and `corrections` labels a second, from `start` until `stop`."""

    def __init__(self, topics, prefix, seed, rate=500, corrections=10):
        self.ledger = Ledger()
        self._prefix, self._rate, self._corrections = prefix, rate, corrections
        # It hears of added partitions at once, so that documents reach them before the workers do.
        self._producer = topics.producer({"topic.metadata.refresh.interval.ms": 1000, "linger.ms": 20})
        self._chance = random.Random(seed)
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._flow = None
        self._dead_letters = []
        self.sent = 0
        self._correctable = deque(maxlen=20)

    def start(self):
        self._flow = ThreadPoolExecutor(1).submit(self._run)

    def stop(self):
        self._stopped.set()
        if self._flow:
            self._flow.result()

    def flush(self):
        with self._lock:
            unsent = self._producer.flush(120)
        if unsent or self._dead_letters:
            raise RuntimeError(f"the test's own producer failed: {unsent} unsent, {self._refusals[:3]}")

    def send(self, count):
        with self._lock:
            for _ in range(count):
                self._document()
            self._producer.poll(0)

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

    def _run(self):
        began, sent, corrected = time.monotonic(), 0, 0
        while not self._stopped.wait(0.02):
            elapsed = time.monotonic() - began
            self.send(due := int(elapsed * self._rate) - sent)
            sent += due
            while corrected < elapsed * self._corrections:
                corrected += 1
                with self._lock:
                    self._correct()

    def _text(self):
        label = self._chance.choice(LABELS)
        return f"{headline(label, self._chance)} {next(self._numbers)}", label

    def _document(self, corrected=False, then=None):
        (text, label), name = self._text(), f"d{next(self._numbers)}"
        value, reason = json.dumps({"id": name, "text": text}, ensure_ascii=False).encode(), None
        match None if corrected else self._chance.randrange(EVERY):
            case 0:
                value, reason = self._chance.choice(list(BAD.items()))
            case 1:
                value = self._chance.choice([samples.docx, samples.pdf, samples.rtf])(text)
            case 2:
                value = text.encode()
            case 3 | 4 | 5:
                value = json.dumps({"text": self._chance.choice(["ⵣⵣⵣ", FILLER])}).encode()

        def acknowledged(source):
            self.ledger.inputs[source] = Entry(name, reason, corrected)
            if then:
                then(text, label, source)

        self.sent += 1
        self._produce("documents", name, value, acknowledged)
        return name, text, label

    def _correct(self):
        match self._chance.randrange(5):
            case 0:
                text, label = self._text()
                self._feedback(text, label, text=text)
                self._correctable.append((text, label))
            case 1:
                self._document(True, lambda text, label, source: self._feedback(text, label, source=source))
            case 2 | 3:
                # This races its document, so the trainer often has to keep it until the result is there.
                name, text, label = self._document(True)
                self._feedback(text, label, id=name)
            case 4 if self._correctable:
                # Withdrawn and given again, so that a replay out of order shows.
                text, label = self._chance.choice(self._correctable)
                self._feedback(text, self._chance.choice([None, label]), text=text)

    def _feedback(self, about, label, **naming):
        value = json.dumps({"label": label, "annotator": "harness"} | naming).encode()
        self._produce("feedback", "feedback", value, lambda _: self.ledger.labels.update({about: label}))

    def _produce(self, topic, key, value, acknowledged):
        report = partial(self._report, acknowledged)
        self._producer.produce(f"{self._prefix}.{topic}", value, key, on_delivery=report)

    def _report(self, acknowledged, error, message):
        if error:
            self._dead_letters.append(error)
        else:
            acknowledged(f"{message.topic()}/{message.partition()}/{message.offset()}")
