"""Documents flow, the model errs, a correction makes a new model. Every answer shown came through Kafka."""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import count
from pathlib import Path
from typing import Protocol

from streamclf.demo.material import Pair, Subject
from streamclf.demo.saver import NARRATOR
from streamclf.demo.stage import Stage
from streamclf.model.results import Result, read_result
from streamclf.topology.examples import key_of
from streamclf.topology.registry import Manifest

_SHOWN = 6
_POOL_SECONDS = 120


class Screen(Protocol):
    def step(self, title: str) -> None: ...

    def say(self, line: str) -> None: ...

    def answer(self, document: str, result: Result, truth: str | None = None) -> None: ...

    def waiting(self, activity: str) -> AbstractContextManager[object]: ...


class Story:
    def __init__(self, stage: Stage, screen: Screen) -> None:
        self._stage = stage
        self._screen = screen
        self._material = stage.material
        self._client = stage.client
        self._saver = stage.saver
        self._ids = (f"doc-{number}" for number in count(1))

    def tell(self) -> None:
        screen, labels = self._screen, self._saver.labels
        if len(labels) < 2:
            return screen.say("What you taught it leaves fewer than two labels, so there is no model yet.")
        screen.step("The trainer makes a first model")
        with screen.waiting("Training. The first run also compiles the classifier, once"):
            model = self._new_model(labels.total())
        assert model
        names = ", ".join(model.labels[:8]) + ", …" * (len(model.labels) > 8)
        screen.say(f"Model {model.version} is live: {model.examples:,} examples of {names}")
        screen.step("Documents go in, labels come out")
        if self._material.subjects:
            self._of_a_new_subject()
        else:
            self._of_held_out_examples()

    def _of_a_new_subject(self) -> None:
        screen, material = self._screen, self._material
        results = self._classify([*material.shown, *material.unlabelled])
        for document, result in zip(material.shown, results, strict=False):
            screen.answer(f"{document.name} (a file)" if isinstance(document, Path) else document, result)
        doubted = sum(result.review for result in results)
        screen.say(f"…and {len(material.unlabelled)} more. It is unsure of {doubted}, which wait for review.")
        found = self._untaught_subject()
        if not found:
            return screen.say(
                "You have taught it every subject that the demo has, so it has no mistake to show."
            )
        subject, wrong = found
        if subject is material.subjects[0]:
            wrong = self._find_in_the_stream(subject) or wrong
        screen.step(f"A mistake: nobody has taught it {subject.label}")
        screen.answer(subject.mistake, wrong, subject.label)
        if self._correct(wrong, (subject.mistake, subject.label), subject.lessons):
            again, similar = self._classify([subject.mistake, subject.similar])
            screen.answer(subject.mistake, again, subject.label)
            screen.say("And a text that nobody labelled:")
            screen.answer(subject.similar, similar, subject.label)

    def _find_in_the_stream(self, subject: Subject) -> Result | None:
        """The answer to the subject's text, from the model that has learned from the stream."""
        screen, stream = self._screen, self._material.stream
        screen.step("More documents come, and the trainer learns from them without labels")
        self._classify(stream)
        with screen.waiting("Learning from the stream"):
            learned = self._new_model(self._saver.labels.total(), from_pool=True)
            found = self._client.pool.subjects() if learned else []
        if not (learned and found):
            return None
        screen.say(
            f"After {len(stream)} more, model {learned.version} is live, and it has noticed something:"
        )
        screen.say(
            f"{found[0].size} documents are on a subject that no label covers: {' '.join(found[0].terms[:6])}"
        )
        return self._classify([subject.mistake])[0]

    def _untaught_subject(self) -> tuple[Subject, Result] | None:
        given = {label for _, label in self._material.examples}
        first = None
        for subject in self._material.subjects:
            keys = map(key_of, [subject.mistake, subject.similar, *subject.lessons])
            if subject.label in self._saver.labels or any(key in self._saver.taught for key in keys):
                continue
            (result,) = self._classify([subject.mistake])
            # A label of the user's own may be their name for this very subject.
            if result.label is None or result.label in given:
                return subject, result
            first = first or (subject, result)
        return first

    def _of_held_out_examples(self) -> None:
        screen, saver = self._screen, self._saver
        held_out = [
            (text, label)
            for text, label in self._material.held_out
            if label in saver.labels and key_of(text) not in saver.taught
        ]
        if not held_out:
            texts = [text for text, _ in self._material.examples[:_SHOWN]]
            for text, result in zip(texts, self._classify(texts), strict=True):
                screen.answer(text, result)
            return screen.say(
                "The corpus has no example to spare for a test, so there is no mistake to show."
            )
        before = dict(zip(held_out, self._classify([text for text, _ in held_out]), strict=True))
        for text, label in held_out[:_SHOWN]:
            screen.answer(text, before[text, label], label)
        wrong = [pair for pair, result in before.items() if result.answer != pair[1]]
        screen.say(f"Right on {len(held_out) - len(wrong)} of {len(held_out)} examples held out of training.")
        if not wrong:
            return screen.say("So there is no mistake to show.")
        text, label = mistake = min(wrong, key=lambda pair: before[pair].confidence)
        screen.step("A mistake")
        screen.answer(text, before[mistake], label)
        if not self._correct(before[mistake], mistake, []):
            return
        shortened = text[: len(text) * 4 // 5].strip() or text
        again, similar = self._classify([text, shortened])
        screen.answer(text, again, label)
        if similar.by == "model":
            screen.say("And the same text without its last fifth, which nobody labelled:")
            screen.answer(shortened, similar, label)

    def _correct(self, wrong: Result, mistake: Pair, lessons: list[str]) -> bool:
        """False where the gate refused the model that came of it."""
        screen, (_, label) = self._screen, mistake
        screen.step("A correction goes to the feedback topic")
        self._saver.expect([mistake, *((text, label) for text in lessons)])
        with self._client.batch() as batch:
            batch.feedback(label, source=wrong.source, annotator=NARRATOR)
            for text in lessons:
                batch.feedback(label, text=text, annotator=NARRATOR)
        more = f", and so are {len(lessons)} more texts" if lessons else ""
        screen.say(f"{wrong.id} is {label}{more}.")
        with screen.waiting("Retraining"):
            model = self._new_model(self._saver.labels.total() + 1 + len(lessons))
        if model is None:
            screen.say("The new model was worse than the live one, so the gate refused it.")
            return False
        screen.say(f"Model {model.version} is live. The worker swapped to it without a restart.")
        screen.step("The same document again")
        return True

    def _new_model(self, examples: int, from_pool: bool = False) -> Manifest | None:
        """The model of that many examples, once the worker answers with it; None if it was refused."""

        # What a user has taught the demo may leave nothing for the pool to add.
        deadline = time.monotonic() + _POOL_SECONDS

        def settled() -> Manifest | None:
            beats, catalogue = self._stage.heartbeats(), self._client.models.catalogue()
            for detail in (beat.detail or "" for beat in beats):
                if detail.startswith("cannot train"):
                    raise self._stage.failure(detail)
                if detail.startswith("cannot load"):
                    raise self._stage.failure(
                        f"{detail}; give the demo a smaller corpus, or use a real Kafka"
                    )
            newest = next(iter(catalogue.versions), None)
            if newest is None or newest.verdict != "passed":
                return newest
            serves = newest.examples >= examples and any(beat.model == newest.version for beat in beats)
            hopeless = time.monotonic() > deadline
            ready = not from_pool or hopeless or (newest.judgement and newest.judgement.guesses)
            return newest if serves and ready else None

        model = self._stage.until(settled, "a model")
        return model if model.verdict == "passed" else None

    def _classify(self, documents: Sequence[str | Path]) -> list[Result]:
        topology, topic = self._client.topology, self._stage.settings.results_topic
        with self._client.batch() as batch:
            ids = [batch.send(document, id=next(self._ids)) for document in documents]

        def answered() -> list[Result] | None:
            if letter := next(self._client.dead_letters.list(), None):
                raise self._stage.failure(f"the document {letter.key} was refused: {letter.message}")
            messages = topology.reader.read(topic, topology.cluster.spans(topic))
            results = [read_result(message.value() or b"") for message in messages]
            by_id = {result.id: result for result in results}
            return [by_id[name] for name in ids] if by_id.keys() >= set(ids) else None

        with self._screen.waiting("Classifying"):
            return self._stage.until(answered, "results")
