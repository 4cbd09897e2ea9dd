"""The trainer: keeps the examples topic, and retrains when it has changed. One is active; others stand by."""

import asyncio
import logging
import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from confluent_kafka import Message

from streamclf.errors import TrainingError
from streamclf.kafka.batches import Batch, BatchConsumer
from streamclf.kafka.source import Source
from streamclf.model import Model
from streamclf.topology.labels import LabelNames
from streamclf.topology.live_model import LiveModel
from streamclf.topology.marks import Marks
from streamclf.topology.registry import Point, Registry
from streamclf.topology.runtime.service import Service, Task
from streamclf.topology.sampling import Trend
from streamclf.topology.settings import Settings
from streamclf.topology.status import State
from streamclf.topology.trainer import state
from streamclf.topology.trainer.evidence import first_answers
from streamclf.topology.trainer.feedback import FeedbackHandler
from streamclf.topology.trainer.guesser import Guessed, Guesser
from streamclf.topology.trainer.pending import FeedbackMessage
from streamclf.topology.trainer.pool import Pool
from streamclf.topology.trainer.retraining import Retraining, Round, Snapshot, passed_serial
from streamclf.topology.trainer.survey import unfamiliar_trend
from streamclf.topology.training_set import Summary, summarise

log = logging.getLogger(__name__)

# A burst of feedback is left to end before training starts, but not for longer than this.
_QUIET_SECONDS = 0.3
_LONGEST_BURST_SECONDS = 2.0
# A corpus is waited for much longer, above all where a model of its first rows would answer a backlog.
_LONGEST_CORPUS_SECONDS, _LONGEST_FIRST_CORPUS_SECONDS = 60.0, 3600.0
_SAVED_REST_SECONDS = 10.0  # idle time counts up to this, so that a few corrections in a row never wait
_COMPACTION_SECONDS = 3600.0
_NICENESS = 10
_POOL_SECONDS = 1.0
_POOL_REST = 4  # times as long as it worked
_LONGEST_POOL_REST_SECONDS = 20.0  # a longer step was waiting for the broker, which is no work
_REASON_CHARS = 500


@dataclass(frozen=True)
class _Job:
    feedback: FeedbackHandler
    changes: int
    snapshot: Snapshot
    offsets: dict[int, int]


def _forgotten(feedback: FeedbackHandler) -> frozenset[str]:
    return frozenset(state.under(feedback.state, state.FORGOTTEN))


class Trainer(Service):
    """Only the batch loop touches the training set; training gets a snapshot and a thread of its own."""

    role = "trainer"
    exclusive = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.feedback_topic, settings.trainers_group)
        # A missing extra or a wrong property stops it now, and not at the first feedback.
        _ = self.decoder.schemas
        self._retraining = Retraining(settings)
        self._feedback: FeedbackHandler | None = None
        self._earlier: FeedbackHandler | None = None
        self._pool: Pool | None = None
        self._guesser = Guesser(settings)
        self._guessing = ThreadPoolExecutor(1, "guesses")
        self._guessed_from: object = None
        self._guesses_used: Guessed | None = None
        self._unfamiliar: Trend | None = None
        self._surveyed: object = None
        self._in_round = False
        """The pool and the guesses wait meanwhile, since their Python code would hold the round up."""
        self._term = -1
        self._trained: tuple[FeedbackHandler, int] | None = None
        self._untrainable = False
        """Whether the latest examples make no model, so that the one before them stays."""
        self._marked = ""
        self._judged: dict[int, int] = {}
        self._passed: int | None = None
        self._chunks_id: str | None = None
        self._summarised: tuple[FeedbackHandler, int] | None = None
        self._summary: Summary | None = None
        self._fed_at = 0.0
        self._behind_since: float | None = None
        self._train_at = self._refresh_at = self._rested_at = self._compact_at = 0.0
        self._note: str | None = None
        # Where workers share the machine, they come first.
        os.nice(_NICENESS)

    def connected(self) -> None:
        self._registry = Registry(self.topology, self.publisher)
        self._live = LiveModel(self._registry, lambda _: None)
        self._marks = Marks(self.topology)

    def tasks(self) -> list[Task]:
        return [
            (0.1, self._retrain),
            (1.0, lambda: self.batch_loop.call(self._maintain)),
            (0.5, self._summarise),
            (0.5, self._sample),
            (0.5, self._guess),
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

    def rehearse(self) -> None:
        good = FeedbackMessage(Message(value='{"text": "试", "label": "a"}'.encode()), Source("", 0, 0), 0.0)
        assert good.as_example() and LabelNames((), {}).meant("a")
        if model := self._live.model:
            first_answers(model, ["试"])

    def condition(self) -> tuple[State, str | None]:
        if self._feedback and self.consumer.active:
            return "running", self._note
        if self.consumer.active:
            return "starting", "reading the examples"
        return ("standby", None) if self.consumer.joined else ("starting", "joining the trainers' group")

    def details(self) -> dict[str, Any]:
        feedback = self._feedback
        if not (feedback and self.consumer.active):
            return {}
        sampled = {"pool": self._pool and len(self._pool.texts), "unfamiliar": self._unfamiliar}
        return {
            "training": self._summary and self._summary.model_copy(update=sampled),
            "waiting_feedback": len(feedback.pending.messages),
            "judged": self._judged,
        }

    def _current(self) -> FeedbackHandler | None:
        """Each term starts from what Kafka has: another trainer may have written, or our writes been lost."""
        if self._term != self.consumer.term:
            self._earlier = self._feedback or self._earlier
            self._feedback = self._summary = self._passed = None
            if self.consumer.active:
                self._repair_chunks()
                self._live.refresh()
                feedback = FeedbackHandler(
                    self.topology, self.publisher, self.decoder, self.metrics, self._live, self._earlier
                )
                self._earlier = feedback
                feedback.begin()
                self._feedback = feedback
                log.info("active, with %d examples", len(feedback.training_set.examples))
            elif self.consumer.joined:
                log.info("standing by: another trainer is active")
            if self.consumer.joined:
                self._earlier = None
            self._term = self.consumer.term
        return self._feedback

    def _maintain(self) -> None:
        if feedback := self._current():
            if time.monotonic() > self._compact_at:
                self.topology.prompt_compaction(self.publisher)
                self._compact_at = time.monotonic() + _COMPACTION_SECONDS
                feedback.older_sources.prune()
            self._repair_chunks()
            self._live.refresh()
            catalogue = self._registry.catalogue()
            newest = catalogue.find(catalogue.pointer.version) if catalogue.pointer else None
            self._passed = passed_serial(newest) if newest else 0
            if self._marked != catalogue.trained.fingerprint:
                # A trainer that we replaced may still have published its last round.
                self._marked, self._trained = catalogue.trained.fingerprint, None
            if retrained := self._trained == (feedback, feedback.training_set.changes):
                self._judged = self.consumer.reached
            # A model from a file never learned a label that is taken back. Ours must be replaced to lose it.
            outdated = self._untrainable and newest is not None and newest.verdict != "published"
            feedback.maintain(retrained and not outdated)
            self.metrics.waiting.set(len(feedback.pending.messages))

    def _repair_chunks(self) -> None:
        identity = self.topology.cluster.topic_id(self.settings.chunks_topic)
        if self._chunks_id not in (None, identity) and self._live.model:
            log.error("%s was made anew; writing the live model back", self.settings.chunks_topic)
            self._registry.restore(self._live.model)
        self._chunks_id = identity

    async def _sample(self) -> None:
        feedback, started = self._feedback, time.monotonic()
        if self._in_round and self._pool and self._pool.filled:
            return
        if feedback and self.settings.pool_size:
            self._pool = self._pool or Pool(self.topology)
            await asyncio.to_thread(self._pool.step, _forgotten(feedback))
            await asyncio.to_thread(self._survey, self._pool)
            rest = min(_POOL_REST * (time.monotonic() - started), _LONGEST_POOL_REST_SECONDS)
            if self._pool.filled:
                await asyncio.sleep(max(rest, _POOL_SECONDS))
            elif self._guesser.latest:  # before the first guesses, a model may be waiting for the pool
                await asyncio.sleep(rest)
        elif self._pool and self.consumer.joined and not self.consumer.active:
            self._pool.close()
            self._pool = None

    def _survey(self, pool: Pool) -> None:
        self._marks.refresh()
        model, ignored = self._live.model, self._marks.ignored_keys
        if model and self._surveyed != (mark := (model.version, pool.changes, ignored)):
            self._unfamiliar, self._surveyed = unfamiliar_trend(pool, model, self._marks), mark
            self.metrics.unfamiliar.set(self._unfamiliar.recent if self._unfamiliar else 0)
            self.metrics.unfamiliar_rising.set(bool(self._unfamiliar and self._unfamiliar.rising))

    async def _guess(self) -> None:
        feedback, pool = self._feedback, self._pool
        if not (feedback and pool and pool.filled) or (passed := self._passed) is None:
            return
        mark = feedback, feedback.training_set.changes, passed, pool.changes
        if self._in_round or mark == self._guessed_from:
            return
        if (examples := await self.batch_loop.call(feedback.training_set.examples.copy)) is not None:
            started = time.monotonic()
            await self._refresh_guesses(
                examples, passed, feedback.descriptions, pool.texts, _forgotten(feedback)
            )
            self._guessed_from = mark
            await asyncio.sleep(_POOL_REST * (time.monotonic() - started))

    async def _refresh_guesses(self, *grounds: Any) -> None:
        await asyncio.get_running_loop().run_in_executor(self._guessing, self._guesser.refresh, *grounds)

    async def _with_guesses(self, job: _Job) -> _Job | None:
        """A model without the guesses that its predecessor had can be ten points worse, so they are made
        first. None while the pool is still being read."""
        snapshot, pool = job.snapshot, self._pool
        if not (self.settings.pool_size and await asyncio.to_thread(snapshot.lacks_guesses)):
            return job
        if not (pool and pool.filled):
            return None
        sample = pool.texts
        await self._refresh_guesses(
            snapshot.examples, snapshot.passed, snapshot.descriptions, sample, snapshot.forgotten
        )
        return replace(job, snapshot=snapshot._replace(sample=sample, guessed=self._guesser.latest))

    async def _summarise(self) -> None:
        feedback = self._feedback
        if not feedback or self._summarised == (mark := (feedback, feedback.training_set.changes)):
            return
        examples = await self.batch_loop.call(lambda: list(feedback.training_set.examples.values()))
        if examples is not None:
            started = time.monotonic()
            summary = await asyncio.to_thread(summarise, examples)
            self._summary, self._summarised = summary.brief(), mark
            self.metrics.examples.set(summary.examples)
            self.metrics.set_aside.set(sum(group.count for group in summary.set_aside))
            if summary.live_accuracy:
                self.metrics.live_accuracy.set(summary.live_accuracy.value)
            await asyncio.sleep(10 * (time.monotonic() - started))

    async def _retrain(self) -> None:
        if self._note:
            self.retries.say("training", self._note)
        if not self._is_due() or not (job := await self.batch_loop.call(self._job)):
            return
        if not (job := await self._with_guesses(job)):
            await asyncio.sleep(_POOL_SECONDS / 2)
            return
        self._in_round = True
        try:
            await self._round(job)
        finally:
            self._in_round = False

    async def _round(self, job: _Job) -> None:
        started, self._behind_since, self._guesses_used = time.monotonic(), None, job.snapshot.guessed
        try:
            outcome = await self.off_loop(self._retraining.run, job.snapshot, self._load)
        except TrainingError as error:
            self._note, self._untrainable = f"cannot train yet: {error}", True
            self._trained = job.feedback, job.changes
            return
        if outcome is None:
            newest = next(iter(job.snapshot.catalogue.versions), None)
            stuck = (
                newest and newest.verdict == "held" and not (newest.judgement and newest.judgement.set_aside)
            )
            self._note = newest.reason if newest and stuck else None
        else:
            took = time.monotonic() - started
            self.metrics.training_seconds.observe(took)
            # Work is owed as much rest, so that constant feedback takes half of the time at most.
            self._rested_at = max(self._rested_at, started - _SAVED_REST_SECONDS) + 2 * took
            interval = 0 if outcome.aside else self.settings.retrain_interval
            self._refresh_at = max(started + interval, self._rested_at)
            # A model that only new guesses asked for makes no correction wait.
            if self._trained != (job.feedback, job.changes):
                self._train_at = self._refresh_at
            if not await self.batch_loop.call(lambda: self._conclude(job, outcome)):
                return
        self._untrainable = not (job.snapshot.examples or job.snapshot.descriptions)
        self._trained = job.feedback, job.changes
        if not (outcome and outcome.aside):  # then another round follows, without what was set aside
            self._judged = job.offsets

    def _load(self, version: str) -> Model:
        model = self._live.model
        return model if model and model.version == version else self._registry.load(version)

    def _is_due(self) -> bool:
        feedback, now = self._feedback, time.monotonic()
        if not feedback:
            return False
        guessed = self._guesser.latest
        if self._trained == (feedback, feedback.training_set.changes):
            return guessed is not self._guesses_used and now >= self._refresh_at
        # Names alone make a poor model, and the pool is only seconds away.
        unguessed = self.settings.pool_size and not (
            guessed and guessed.descriptions == feedback.descriptions
        )
        if unguessed and feedback.descriptions and not (self._live.model or feedback.training_set.examples):
            return False
        self._behind_since = self._behind_since or now
        waited = now - self._behind_since
        if feedback.expects_more:
            settled = waited > (
                _LONGEST_CORPUS_SECONDS if self._live.model else _LONGEST_FIRST_CORPUS_SECONDS
            )
        else:
            settled = now - self._fed_at > _QUIET_SECONDS or waited > _LONGEST_BURST_SECONDS
        return settled and now >= self._train_at

    def _job(self) -> _Job | None:
        # While this waited for its turn, the first rows of a corpus may have come.
        if not (feedback := self._current()) or not self._is_due():
            return None
        # A model never holds an example that Kafka does not.
        self.publisher.flush()
        known, sample = feedback.training_set, self._pool.texts if self._pool else {}
        catalogue, orphan = self._registry.catalogue(), feedback.bookmark.place.orphan
        return _Job(
            feedback,
            known.changes,
            Snapshot(
                dict(known.examples),
                known.serial,
                catalogue,
                sample,
                orphan,
                feedback.descriptions,
                self._guesser.latest,
                _forgotten(feedback),
            ),
            self.consumer.reached,
        )

    def _conclude(self, job: _Job, outcome: Round) -> bool:
        """False where the round is out of date: another trainer took over, or a person chose a model."""
        registry, model, scores = self._registry, outcome.model, outcome.scores

        def still_ours() -> bool:
            return (
                self._current() is job.feedback
                and self.consumer.confirm_membership()
                and registry.catalogue().pointer == job.snapshot.catalogue.pointer
            )

        if not still_ours():
            return False
        registry.store(model, outcome.verdict, outcome.reason, scores, outcome.anchor, outcome.judgement)
        if not still_ours():
            return False
        point, self._note = None, None
        if outcome.verdict == "passed":
            registry.point_at(model.version)
            if registry.catalogue().live == model.version:
                self._live.model = model
            if scores and outcome.fingerprint != self._marked:
                point = Point(time=datetime.now(UTC), examples=model.examples, accuracy=scores.accuracy)
        elif outcome.aside:
            reason = f"model {model.version} was {outcome.verdict}: {outcome.reason}"
            job.feedback.set_aside(outcome.aside, reason[:_REASON_CHARS])
            self.publisher.flush()
        else:
            self._note = outcome.reason
        # Last, so that a trainer that dies before this line does the round again.
        if not outcome.aside:
            registry.mark_trained(outcome.fingerprint, point)
            self._marked = outcome.fingerprint
        self.metrics.candidates.labels(outcome.verdict).inc()
        say = log.info if outcome.verdict == "passed" else log.warning
        say(
            "model %s, of %d examples, %s: %s", model.version, model.examples, outcome.verdict, outcome.reason
        )
        return True
