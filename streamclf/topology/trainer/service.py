"""The trainer: keeps the examples topic, and retrains when it has changed. One is active; others stand by."""

import asyncio
import logging
import os
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from streamclf.errors import TrainingError
from streamclf.kafka.batches import Batch, BatchConsumer
from streamclf.topology.examples import Example, set_aside
from streamclf.topology.registry import Catalogue, Point, Registry
from streamclf.topology.runtime.service import Service, Task
from streamclf.topology.settings import Settings
from streamclf.topology.status import State
from streamclf.topology.trainer.feedback import FeedbackHandler
from streamclf.topology.trainer.retraining import Retraining, Round
from streamclf.topology.training_set import Summary, summarise

log = logging.getLogger(__name__)

# A burst of feedback is left to end before training starts, but not for longer than this.
_QUIET_SECONDS = 0.3
_LONGEST_BURST_SECONDS = 2.0
_NICENESS = 10


@dataclass(frozen=True)
class _Snapshot:
    feedback: FeedbackHandler
    examples: dict[str, Example]
    serial: int
    changes: int
    catalogue: Catalogue


class Trainer(Service):
    """Only the batch loop touches the training set; training gets a snapshot and a thread of its own."""

    role = "trainer"
    exclusive = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.feedback_topic, settings.trainers_group)
        self._retraining = Retraining(settings)
        self._feedback: FeedbackHandler | None = None
        self._term = -1
        self._trained: tuple[FeedbackHandler, int] | None = None
        self._marked = ""
        self._summarised: tuple[FeedbackHandler, int] | None = None
        self._summary: Summary | None = None
        self._fed_at = 0.0
        self._behind_since: float | None = None
        self._train_at = 0.0
        self._note: str | None = None
        # Where workers share the machine, they come first.
        os.nice(_NICENESS)

    def connected(self) -> None:
        self._registry = Registry(self.topology, self.publisher)

    def tasks(self) -> list[Task]:
        return [
            (0.1, self._retrain),
            (1.0, lambda: self.batch_loop.call(self._maintain)),
            (0.5, self._summarise),
        ]

    def source(self) -> BatchConsumer:
        self._current()
        return self.consumer

    def process(self, batch: Batch) -> int:
        feedback = self._current()
        assert feedback
        done = feedback.take(batch.messages)
        self._fed_at = time.monotonic()
        return done

    def condition(self) -> tuple[State, str | None]:
        if self._feedback and self.consumer.active:
            return "running", self._note
        return ("standby", None) if self.consumer.joined else ("starting", "joining the trainers' group")

    def details(self) -> dict[str, Any]:
        feedback = self._feedback
        if not (feedback and self.consumer.active):
            return {}
        return {"training": self._summary, "waiting_feedback": len(feedback.pending.messages)}

    def _current(self) -> FeedbackHandler | None:
        """Each term starts from what Kafka has: another trainer may have written, or our writes been lost."""
        if self._term != self.consumer.term:
            self._feedback = self._summary = None
            if self.consumer.active:
                feedback = FeedbackHandler(self.topology, self.publisher, self.decoder, self.metrics)
                feedback.live_version = self._registry.catalogue().live
                self._feedback = feedback
                log.info("active, with %d examples", len(feedback.training_set.examples))
            elif self.consumer.joined:
                log.info("standing by: another trainer is active")
            self._term = self.consumer.term
        return self._feedback

    def _maintain(self) -> None:
        if feedback := self._current():
            feedback.training_set.repair()
            catalogue = self._registry.catalogue()
            feedback.live_version = catalogue.live
            if self._marked != catalogue.trained.fingerprint:
                # A trainer that we replaced may still have published its last round.
                self._marked, self._trained = catalogue.trained.fingerprint, None
            feedback.retry_pending()
            self.metrics.waiting.set(len(feedback.pending.messages))

    async def _summarise(self) -> None:
        feedback, started = self._feedback, time.monotonic()
        if not feedback or self._summarised == (mark := (feedback, feedback.training_set.changes)):
            return
        examples = await self.batch_loop.call(lambda: list(feedback.training_set.examples.values()))
        if examples is not None:
            self._summary = summary = await asyncio.to_thread(summarise, examples)
            self._summarised = mark
            self.metrics.examples.set(summary.examples)
            self.metrics.set_aside.set(sum(group.count for group in summary.set_aside))
            if summary.live_accuracy:
                self.metrics.live_accuracy.set(summary.live_accuracy.value)
            await asyncio.sleep(10 * (time.monotonic() - started))

    async def _retrain(self) -> None:
        if self._note:
            self.retries.say("training", self._note)
        if not self._is_due() or not (snapshot := await self.batch_loop.call(self._snapshot)):
            return
        started, self._behind_since = time.monotonic(), None
        try:
            outcome = await self.off_loop(
                self._retraining.run,
                snapshot.examples,
                snapshot.serial,
                snapshot.catalogue,
                self._registry.load,
            )
        except TrainingError as error:
            self._note = f"cannot train yet: {error}"
            self._trained = snapshot.feedback, snapshot.changes
            return
        if outcome is None:
            newest = next(iter(snapshot.catalogue.versions), None)
            self._note = newest.reason if newest and newest.verdict == "held" else None
        else:
            took = time.monotonic() - started
            self.metrics.training_seconds.observe(took)
            # It rests for as long as it worked, so that constant feedback costs half a core at most.
            interval = 0 if outcome.verdict == "refused" else self.settings.retrain_interval
            self._train_at = started + max(interval, 2 * took)
            if not await self.batch_loop.call(lambda: self._conclude(snapshot, outcome)):
                return
        self._trained = snapshot.feedback, snapshot.changes

    def _is_due(self) -> bool:
        feedback, now = self._feedback, time.monotonic()
        if not feedback or self._trained == (feedback, feedback.training_set.changes):
            return False
        self._behind_since = self._behind_since or now
        settled = now - self._fed_at > _QUIET_SECONDS or now - self._behind_since > _LONGEST_BURST_SECONDS
        return settled and now >= self._train_at

    def _snapshot(self) -> _Snapshot | None:
        if not (feedback := self._current()):
            return None
        # A model never holds an example that Kafka does not.
        self.publisher.flush()
        known = feedback.training_set
        return _Snapshot(
            feedback, dict(known.examples), known.serial, known.changes, self._registry.catalogue()
        )

    def _conclude(self, snapshot: _Snapshot, outcome: Round) -> bool:
        """False where the round is out of date: another trainer took over, or a person chose a model."""
        registry, model, scores = self._registry, outcome.candidate.model, outcome.candidate.scores()

        def still_ours() -> bool:
            return (
                self._current() is snapshot.feedback
                and self.consumer.confirm_membership()
                and registry.catalogue().pointer == snapshot.catalogue.pointer
            )

        if not still_ours():
            return False
        registry.store(model, outcome.verdict, outcome.reason, scores, outcome.anchor)
        if not still_ours():
            return False
        point, self._note = None, None
        if outcome.verdict == "passed":
            registry.point_at(model.version)
            if scores:
                point = Point(time=datetime.now(UTC), examples=model.examples, accuracy=scores.accuracy)
        elif outcome.verdict == "refused":
            reason = f"model {model.version} was refused: {outcome.reason}"
            snapshot.feedback.training_set.revise(
                lambda example: set_aside(example, outcome.suspect, outcome.anchor, snapshot.serial, reason)
            )
            self.publisher.flush()
        else:
            self._note = outcome.reason
        # Last, so that a trainer that dies before this line does the round again.
        if outcome.verdict != "refused":
            registry.mark_trained(outcome.fingerprint, point)
            self._marked = outcome.fingerprint
        self.metrics.candidates.labels(outcome.verdict).inc()
        say = log.info if outcome.verdict == "passed" else log.warning
        say(
            "model %s, of %d examples, %s: %s", model.version, model.examples, outcome.verdict, outcome.reason
        )
        return True
