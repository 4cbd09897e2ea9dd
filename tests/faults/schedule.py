"""The faults, and a seeded run through them under load.

A fault returns once its cause is gone, not once the topology has recovered, so the next often lands on
a rebalance or a replay. The seed fixes the order, the victims and the texts; timing is the machine's.
"""

import random
import time
from dataclasses import dataclass, field

from tests.faults.ledger import SpotCheck
from tests.faults.scene import Scene
from tests.support.kafka import Kafka

NODES = 3
WORKERS = 2
REFUSALS = [{"max.message.bytes": 100}, {"message.timestamp.before.max.ms": 0}]


@dataclass
class Report:
    faults: list = field(default_factory=list)
    takeovers: list = field(default_factory=list)  # seconds from a kill -9 to commits on all its partitions
    cut_publications: int = 0
    audit: SpotCheck = None


class Faults:
    def __init__(self, kafka, scene, chance, report):
        self.kafka, self.scene, self.chance, self.report = kafka, scene, chance, report
        self.settings = scene.settings
        self.owed = 0

    def burst(self):
        """Send this fault's share of the documents at once, so that it finds the workers in mid-batch."""
        self.scene.traffic.send(self.owed)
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
            count = len(self.scene.until(lambda topic=topic: self.scene.topics.leaders(topic), topic))
            self.scene.topics.grow(topic, count + 1)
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
        for role in ["trainer"] + ["worker"] * WORKERS:
            self.scene.start(role)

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
    with Kafka(folder / "kafka", NODES) as kafka, Scene(kafka.address, folder, seed) as scene:
        for role in ["trainer"] + ["worker"] * WORKERS:
            scene.start(role)
        scene.traffic.start()
        scene.settle()
        faults = Faults(kafka, scene, random.Random(seed), report)
        for number, kind in enumerate(kinds, 1):
            say(f"{time.monotonic() - began:4.0f} s  fault {number} of {len(kinds)}: {kind}")
            faults.owed = max(0, documents * number // len(kinds) - scene.traffic.sent)
            getattr(faults, kind)()
            report.faults.append(kind)
        scene.traffic.send(documents - scene.traffic.sent)
        report.audit = scene.audit()
    return report
