"""The faults, and a seeded run through them under load.

A fault returns once its cause is gone, not once the topology has recovered, so the next often lands on
a rebalance or a replay. The seed fixes the order, the victims and the texts; timing is the machine's.
"""

import random
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

import psutil

from tests.faults.ledger import Audit
from tests.faults.scene import Scene
from tests.faults.traffic import LABELS
from tests.support.kafka import Kafka
from tests.support.schema_registry import StandInRegistry

NODES = 3
WORKERS = 2
# Leaders move when a fault says so, and not also every five minutes.
CLUSTER = {"auto.leader.rebalance.enable": "false"}
# Three times as many models meet the faults as with the default.
RETRAIN_INTERVAL = 10
REFUSALS = [{"max.message.bytes": 100}, {"message.timestamp.before.max.ms": 0}]


@dataclass
class Report:
    faults: list = field(default_factory=list)
    takeovers: list = field(default_factory=list)  # seconds from a kill -9 to commits on all its partitions
    cut_publications: int = 0
    replayed: int = 0  # documents that the workers had committed when their offsets were lost
    false_labels: int = 0
    set_aside: int = 0
    guessing_models: int = 0
    audit: Audit = None


def start_all(scene):
    for role in ["trainer"] + ["worker"] * WORKERS:
        scene.start(role)


class Faults:
    def __init__(self, kafka, registry, scene, chance, report):
        self.kafka, self.registry, self.scene = kafka, registry, scene
        self.chance, self.report = chance, report
        self.settings = scene.settings
        self.owed = 0

    def burst(self):
        """Send this fault's share of the documents at once, so that it finds the workers in mid-batch."""
        self.scene.traffic.send(self.owed)
        self.scene.traffic.correct(10)
        self.owed = 0
        time.sleep(self.chance.uniform(0, 0.1))

    def kill_worker(self):
        self.scene.settle()
        self.burst()
        self.scene.kill(self.chance.choice(self.scene.workers))
        killed = time.monotonic()
        self.scene.start("worker")
        time.sleep(1)  # for its last commit to land
        self.scene.until_moving()
        self.report.takeovers.append(time.monotonic() - killed)

    def terminate_worker(self):
        self.burst()
        self.scene.terminate(self.chance.choice(self.scene.workers))
        self.scene.start("worker")

    def freeze_worker(self):
        self.scene.settle()
        self._freeze(self.chance.choice(self.scene.workers), self.settings.workers_group, WORKERS - 1)

    def scale_1_4_1(self):
        for count in (1, 4, 1, WORKERS):
            while len(self.scene.workers) < count:
                self.scene.start("worker")
            while len(self.scene.workers) > count:
                self.scene.terminate(self.chance.choice(self.scene.workers))
            if count == 4:
                self.scene.until_members(self.settings.workers_group, count)
                self.burst()

    def add_partitions(self):
        for topic in (self.settings.documents_topic, self.settings.results_topic):
            self.scene.topics.grow(topic, len(self._leaders(topic)) + 1)
        time.sleep(1.5)
        self.burst()

    def kill_trainer(self):
        self.burst()
        self.scene.kill(self.scene.trainers[0])
        self.scene.start("trainer")

    def kill_publishing_trainer(self):
        self.scene.terminate(self.scene.trainers[0])
        self.burst()
        self.report.cut_publications += self.scene.kill_while_publishing()
        self.scene.start("trainer")

    def freeze_trainer(self):
        [first] = self.scene.trainers
        self.scene.until_said(first, "active")
        standby = self.scene.start("trainer")
        self.scene.until_said(standby, "standing by")
        self._freeze(first, self.settings.trainers_group, 1)
        time.sleep(2)
        self.scene.terminate(self.chance.choice([first, standby]))

    def kill_leader(self):
        topic = self.chance.choice([self.settings.documents_topic, self.settings.results_topic])
        node = self._leaders(topic)[0]
        self.burst()
        self.kafka.kill(node)
        self.scene.until(
            lambda: self.scene.topics.leaders(topic).get(0, -1) not in (node, -1), "a new leader"
        )
        self.kafka.start(node)
        self.scene.until(self.scene.topics.in_sync, "the node to catch up")

    def kill_all_brokers(self):
        self.burst()
        self.kafka.stop()
        self.kafka.start()
        self.scene.until(self.scene.topics.in_sync, "the nodes to catch up")

    def refuse_results(self):
        topic, refusal = self.settings.results_topic, self.chance.choice(REFUSALS)
        usual = dict.fromkeys(refusal) | {"max.message.bytes": self.scene.client.topology.limits[topic]}
        self.scene.settle()
        failures = self._total("streamclf_failures_total")
        self.scene.topics.configure(topic, refusal)
        self.burst()
        self.scene.until(lambda: self._total("streamclf_failures_total") > failures + 1, "refused writes")
        self.scene.topics.configure(topic, usual)

    def damage_model(self):
        version = self.scene.publish_damaged(self.chance.choice([None, b"not a model"]))
        self.burst()
        live = self.scene.client.models.catalogue
        # The trainer may put a sound model in its place before any worker has looked.
        self.scene.until(
            lambda: any(version in worker.said() for worker in self.scene.workers) or live().live != version,
            "a worker to refuse the model",
        )
        self.scene.publish()

    def swap_every_second(self):
        share = self.owed // 5
        for _ in range(5):
            due = time.monotonic() + 1
            self.scene.traffic.send(share)
            self.scene.publish()
            time.sleep(max(0, due - time.monotonic()))

    def cold_start(self):
        self.burst()
        for service in self.scene.workers + self.scene.trainers:
            self.scene.kill(service)
        start_all(self.scene)

    def recreate_topics(self):
        """The documents and feedback topics, once they are read, under services that run or are frozen."""
        scene, connection = self.scene, self.scene.client.topology
        topics = [self.settings.documents_topic, self.settings.feedback_topic]

        def identities():
            return set(map(connection.cluster.topic_id, topics))

        def made_anew():
            # A service that misses them may be the first to make them.
            connection.recheck()
            return identities().isdisjoint(old)

        with scene.traffic.paused():
            scene.drain()
            scene.drain_feedback()
            old = scene.until(identities, "the topics' ids")
            # It never sees its topic missing or short.
            (frozen := self.chance.choice(scene.workers + scene.trainers)).freeze()
            scene.topics.delete(topics)
            scene.until(made_anew, "the topics to be made anew")
        self.burst()
        scene.traffic.flush()
        frozen.thaw()

    def lose_offsets(self):
        """Both groups', as after a week with no service. The workers then answer every document again."""
        self.scene.terminate(*self.scene.workers, *self.scene.trainers)
        self.report.replayed += sum(self.scene.committed().values())
        self.burst()
        for group in (self.settings.workers_group, self.settings.trainers_group):
            self.scene.topics.expire_offsets(group)
        start_all(self.scene)

    def send_unreadable_batch(self):
        self.scene.traffic.send_unreadable_batch()
        self.burst()

    def lose_registry(self):
        """Just as a new schema comes into use."""
        with self.scene.traffic.paused():
            self.scene.traffic.use_new_schema(self.registry)
            self.registry.away = True
        self.burst()
        self.scene.until(
            lambda: any("schema registry" in (w.detail or "") for w in self.scene.client.status().workers),
            "a worker to wait for the registry",
        )
        time.sleep(1)
        self.registry.away = False

    def change_rules(self):
        share, labels = self.owed // 3, [None, f"Legal{len(self.report.faults)}", "Complaint"]
        for label in self.chance.sample(labels, len(labels)):
            self.scene.traffic.send(share)
            self.scene.change_rules(label)
        self.scene.traffic.send(200)

    def stall_files(self):
        """Every parser stands still, and a worker goes while files wait among texts that it has answered."""
        scene = self.scene
        scene.settle()
        scene.until(
            lambda: all(worker.children() for worker in scene.workers) or scene.traffic.send_files(2),
            "a parser on each worker",
        )
        parsers = [parser for worker in scene.workers for parser in worker.children()]
        for parser in parsers:
            parser.suspend()
        scene.traffic.send_files(50)
        self.burst()
        scene.until(lambda: self._total("streamclf_waiting_files") >= 50, "the files to wait")
        time.sleep(1)  # for a commit that names them
        self.chance.choice([scene.terminate, scene.kill])(self.chance.choice(scene.workers))
        for parser in parsers:
            with suppress(psutil.NoSuchProcess):
                parser.resume()
        scene.start("worker")

    def send_ruinous_feedback(self):
        """Two labels swapped, or all moved round. The gate meets it amid the faults that follow."""
        labels = self.chance.sample(LABELS, self.chance.choice([2, len(LABELS)]))
        moves = dict(zip(labels, labels[1:] + labels[:1], strict=True))
        self.report.false_labels += len(self.scene.traffic.mislabel(moves))
        self.burst()

    def _freeze(self, service, group, others):
        self.burst()
        service.freeze()
        self.scene.until_members(group, others)
        time.sleep(2)  # for the others to get ahead of it
        service.thaw()

    def _leaders(self, topic):
        def known():
            leaders = self.scene.topics.leaders(topic)
            return -1 not in leaders.values() and leaders

        return self.scene.until(known, f"leaders for {topic}")

    def _total(self, metric):
        return sum(worker.metric(metric) for worker in self.scene.workers)


KINDS = [name for name in vars(Faults) if not name.startswith("_") and name != "burst"]


def shuffled(count, seed):
    """Every kind once before any comes again."""
    chance = random.Random(seed)
    return [kind for _ in range(0, count, len(KINDS)) for kind in chance.sample(KINDS, len(KINDS))][:count]


def run(folder, kinds, documents, seed, say=print):
    """Put at least that many documents, and these faults, through a topology on a new cluster."""
    report, began = Report(), time.monotonic()
    with ExitStack() as stack:
        kafka = stack.enter_context(Kafka(folder / "kafka", NODES, CLUSTER))
        registry = stack.enter_context(StandInRegistry())
        given = {"schema_registry_url": registry.url, "retrain_interval": RETRAIN_INTERVAL}
        scene = stack.enter_context(Scene(kafka.address, folder, seed, given))
        start_all(scene)
        scene.traffic.use_new_schema(registry)
        scene.traffic.start()
        scene.settle()
        faults = Faults(kafka, registry, scene, random.Random(seed), report)
        for number, kind in enumerate(kinds, 1):
            say(f"{time.monotonic() - began:4.0f} s  fault {number} of {len(kinds)}: {kind}")
            faults.owed = max(0, documents * number // len(kinds) - scene.traffic.sent)
            getattr(faults, kind)()
            scene.examine_models()
            report.faults.append(kind)
        say(f"{time.monotonic() - began:4.0f} s  the audit")
        scene.traffic.send(documents - scene.traffic.sent)
        report.set_aside = scene.finish_learning()
        report.audit, report.guessing_models = scene.audit(), len(scene.guessing)
    return report
