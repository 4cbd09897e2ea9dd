"""Who runs in the stream benchmarks, and how each is started on a topic of documents."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import streamclf
from benchmarks import corpora, jobs
from streamclf.kafka import batches, publisher
from streamclf.topology.settings import Settings
from tests.support.paths import ROOT
from tests.support.process import Process, Service

PARTITIONS = Settings().partitions


class Contender(NamedTuple):
    title: str
    module: str | None
    model: str | None
    share: float  # of the full backlog, so that each works for a few seconds
    framework: bool = False


CONTENDERS = {
    "streamclf": Contender("streamclf worker", None, None, 1),
    "faststream": Contender("FastStream + fastText", "faststream_rival", "fastText", 0.25, framework=True),
    "bytewax": Contender("Bytewax + fastText", "bytewax_rival", "fastText", 0.25, framework=True),
    "quix": Contender("Quix Streams + fastText", "quix_rival", "fastText", 0.25, framework=True),
    "faust": Contender("Faust + jieba + scikit-learn", "faust_rival", "scikit-learn", 0.02, framework=True),
    "loop": Contender("No framework: confluent-kafka loop + fastText", "loop", "fastText", 0.25),
    "floor": Contender("The floor: that loop with no classifier", "loop", "nothing", 1),
}


@cache
def trained(corpus):
    return streamclf.train(*corpora.load(corpus, "train"))


@cache
def rivals_python():
    subprocess.run(
        [ROOT / "benchmarks" / "rivals" / "setup"], check=True, env=os.environ | {"PYTHON": sys.executable}
    )
    return ROOT / ".venv-rivals" / "bin" / "python"


@contextmanager
def running(name, corpus, topics, topic, prefix, folder, launcher=(), job="plain", registry=None):
    """The contender's process, reading `topic` and writing `<prefix>.results`."""
    contender, log, brokers = CONTENDERS[name], folder / f"{prefix}.log", topics.config["bootstrap.servers"]
    if contender.module:
        topics.create(f"{prefix}.results", PARTITIONS)
        given = {
            "brokers": brokers,
            "group": f"{prefix}.workers",
            "documents": topic,
            "results": f"{prefix}.results",
            "corpus": corpus,
            "model": contender.model,
            "kind": "nested" if "enrich" in jobs.JOBS[job].settings else job,
            "registry": registry and registry.url,
            "consumer": batches.TUNING,
            "producer": publisher.TUNING,
        }
        module = f"benchmarks.rivals.{contender.module}"
        process = Process([*launcher, rivals_python(), "-m", module, json.dumps(given)], log)
    else:
        with streamclf.Client(brokers, prefix=prefix, documents_topic=topic) as client:
            client.topology.connect()
            client.models.publish(trained(corpus))
        settings = jobs.JOBS[job].settings | (
            {"schema_registry_url": registry.url} if job in jobs.REGISTERED else {}
        )
        process = Service(
            "worker",
            log,
            launcher=launcher,
            brokers=brokers,
            prefix=prefix,
            documents_topic=topic,
            **settings,
        )
    with process:
        yield process
    topics.delete(name for name in topics.names() if name.startswith(f"{prefix}.") and name != topic)
