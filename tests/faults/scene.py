"""A topology of real processes, the traffic through it, and ways to watch it."""

import itertools
import time
import uuid
from contextlib import ExitStack, suppress

from confluent_kafka import TopicPartition

import streamclf
from streamclf.errors import BrokerError, ModelError
from tests.faults.ledger import Examined
from tests.faults.traffic import LABELS, PHRASE, Traffic
from tests.support.news import news
from tests.support.process import Service
from tests.support.topics import Topics, until
from tests.support.training import aside, pooled, settled

CORPUS = 300
UNSEEN = news(100, LABELS, seed=99)


def examined(model):
    answers = model.classify(text for text, _ in UNSEEN).labels
    right = sum(answer == label for answer, (_, label) in zip(answers, UNSEEN, strict=True))
    return Examined(right / len(UNSEEN), lambda text: model.classify([text]).labels[0])


class Scene(ExitStack):
    """The services have the default settings, but for those in `given`."""

    def __init__(self, brokers, folder, seed=0, given=None, **traffic):
        super().__init__()
        self.guessing = set()
        """The versions that learned from the pool."""
        self._given = given or {}
        self.prefix = f"faults-{uuid.uuid4().hex[:8]}"
        self.workers, self.trainers, self.started = [], [], []
        self.topics = Topics(brokers)
        self.client = self.enter_context(streamclf.Client(brokers, prefix=self.prefix))
        self.settings = self.client.settings
        self.client.topology.connect()
        self.traffic = Traffic(self.topics, self.prefix, seed, **traffic)
        self.callback(self.traffic.stop)
        self.corpus = self.traffic.teach(CORPUS)
        self.traffic.flush()
        self._folder = folder
        self._variants = itertools.count()

    def __exit__(self, failure, *rest):
        super().__exit__(failure, *rest)
        for service in self.started if failure else []:
            print(f"--- {service.log}\n{service.said()[-3000:]}")

    def start(self, role, **options):
        log = self._folder / f"{role}-{len(self.started)}.log"
        options = {"brokers": self.settings.brokers, "prefix": self.prefix} | self._given | options
        service = Service(role, log, **options)
        self.started.append(self.enter_context(service))
        (self.workers if role == "worker" else self.trainers).append(service)
        return service

    def kill(self, service):
        self._dismiss(service)
        service.kill()

    def terminate(self, *services):
        for service in services:
            # Until it says so, Python is still importing, and SIGTERM has its default effect.
            self.until_said(service, "starting on")
            self._dismiss(service)
        for service in services:
            service.popen.terminate()
        for service in services:
            if code := service.popen.wait(60):
                raise RuntimeError(f"{service.log} ended with {code} on SIGTERM")

    def _dismiss(self, service):
        service.check_alive()
        (self.workers if service in self.workers else self.trainers).remove(service)

    def new_model(self):
        """One that no call gave before, from examples that the trainer has, so that it may replace it."""
        number = next(self._variants)
        left_out = {number % CORPUS, CORPUS - 1 - number // CORPUS}
        examples = [example for row, example in enumerate(self.corpus) if row not in left_out]
        return streamclf.train(*zip(*examples, strict=True))

    def publish(self):
        self.examine_models()
        model = self.new_model()
        return self.until(lambda: self.client.models.publish(model), "Kafka to take a model")

    def examine_models(self):
        """Note how good each model is that was or may become live. Only the last `keep_models` are there."""

        def examine():
            catalogue, noted = self.client.models.catalogue(), self.traffic.ledger.models
            allowed = {each.version for each in catalogue.versions if each.verdict in ("passed", "published")}
            for version in {catalogue.live, *catalogue.earlier, *allowed} - {None, *noted}:
                # No result may name a model that cannot be loaded.
                with suppress(ModelError):
                    noted[version] = examined(model := self.client.models.load(version))
                    self.guessing |= {version} if model.guessed else set()
            return True

        self.until(examine, "the models")

    def change_rules(self, label):
        """Have a rule give this label, or with None have no rules, and wait until the workers follow."""
        self.traffic.ledger.rules.append(label)
        rules = [streamclf.Rule(label, PHRASE)] if label else []
        stored = self.until(lambda: self.client.rules.set(rules), "Kafka to take the rules")
        version = stored.version if label else None

        def followed():
            beats = [beat for beat in self.client.status().workers if beat.model and beat.rules == version]
            pids = {int(beat.instance.rpartition("-")[2]) for beat in beats if beat.time > stored.time}
            return all(worker.popen.pid in pids for worker in self.workers)

        self.until(followed, "the workers to follow the rules")
        self.traffic.rules_from = len(self.traffic.ledger.rules) - 1

    def publish_damaged(self, chunk):
        """Make a model live whose first chunk is overwritten with `chunk`, or deleted if that is None."""
        model = self.new_model()
        self.client.models.store(model, "published", "to be damaged")
        producer = self.topics.producer()
        producer.produce(self.settings.chunks_topic, chunk, f"chunk/{model.version}/0")
        # Until compaction the sound chunk is still at its offset, so the record of that is blanked.
        producer.produce(self.settings.models_topic, '{"chunks": 1, "written": 0}', f"chunks/{model.version}")
        producer.flush()
        self.client.models.point_at(model.version)  # `promote` would refuse it
        return model.version

    def kill_while_publishing(self, **settings):
        """Start a trainer and kill it at its first chunk. True if its model had not gone live by then."""
        topic = self.settings.chunks_topic
        watcher = self.topics.consumer(topic, {"fetch.wait.max.ms": 1000})
        watcher.assign([TopicPartition(topic, 0, self.until(lambda: self.topics.ends(topic), "its end")[0])])
        trainer, deadline = self.start("trainer", **settings), time.monotonic() + 300
        try:
            while not (
                (message := watcher.poll(1)) and message.value() and message.key().startswith(b"chunk/")
            ):
                trainer.check_alive()
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{trainer.log} published nothing")
            trainer.freeze()
        finally:
            watcher.close()
        self.kill(trainer)
        live = self.until(self.client.models.catalogue, "the models topic").live
        return live != message.key().decode().split("/")[1]

    def until(self, condition, what, seconds=300):
        def check():
            for service in self.workers + self.trainers:
                service.check_alive()
            try:
                return condition()
            except (BrokerError, OSError):
                return False

        return until(check, what, seconds)

    def until_said(self, service, words):
        self.until(lambda: words in service.said(), f"{service.log.name} to say {words!r}")

    def until_members(self, group, count):
        self.until(lambda: self.topics.members(group) == count, f"{count} members in {group}")

    def settle(self):
        """Wait until the workers that run, and no others, share the partitions, and all of those move."""
        self.until_members(self.settings.workers_group, len(self.workers))
        self.until_moving()

    def committed(self):
        ask = (self.settings.workers_group, self.settings.documents_topic)
        return self.until(lambda: self.topics.committed(*ask), "the workers' offsets")

    def until_moving(self):
        before = self.committed()

        def moved():
            now = self.committed()
            return all(now.get(partition, 0) > offset for partition, offset in before.items())

        self.until(moved, "commits on every partition")

    def drain(self):
        self.traffic.flush()
        workers = self.settings.workers_group, self.settings.documents_topic
        self.until(lambda: self.topics.caught_up(*workers), "the workers to catch up")

    def drain_feedback(self):
        trainers = self.settings.trainers_group, self.settings.feedback_topic
        self.until(lambda: self.topics.caught_up(*trainers), "the trainer to catch up")
        self.until(lambda: not self._waiting(), "the trainer to settle feedback that waits for its document")

    def finish_learning(self):
        """Stop the traffic, and wait for a live model that has every correction, and for a pool.

        Returns how many labels are set aside.
        """
        self.traffic.stop()
        # A model that was published last would otherwise stay.
        self.traffic.teach(1)
        self.drain()
        self.drain_feedback()
        settled(self)
        self.until(lambda: pooled(self), "the trainer's pool")
        return sum(aside(self).values())

    def audit(self):
        """Stop the traffic, let everything finish, and check it against the ledger."""
        settings, training_set = self.settings, self.client.training_set
        self.traffic.stop()
        self.drain()
        if not self.trainers:
            self.start("trainer", pool_size=0)
        self.drain_feedback()
        self.examine_models()
        outputs = settings.results_topic, settings.review_topic, settings.dead_letters_topic
        examples = list(training_set.examples())
        set_aside = [(text, opinion.label) for text, opinion in training_set.feedback() if opinion.aside]
        audit = self.traffic.ledger.audit(*map(self.topics.read, outputs), examples, set_aside)
        audit.wrong += [f"a traceback in {s.log}" for s in self.started if '  File "' in s.said()]
        return audit

    def _waiting(self):
        latest = {message.key(): message.value() for message in self.topics.read(self.settings.state_topic)}
        return [key for key, value in latest.items() if value and key.startswith(b"waiting/")]
