"""Each process's memory over a long, light run, and the same audit as the fault run.

Documents, files and corrections come all the while, the trainer keeps its pool, and the models and the rules
keep changing. The training set grows by design with each new text, so labels come slowly here.
"""

import argparse
import itertools
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.faults.scene import Scene
from tests.faults.schedule import RETRAIN_INTERVAL
from tests.support.kafka import Kafka

TURN_SECONDS = 2
FILES_A_TURN = 5
# Of each round of turns, the first publish a model each. In the others, the trainer's own are live.
ROUND, PUBLISHING = 15, 5
STRETCHES = 5
# The first stretch is warm-up. From the second to the last, more than this is growth and not noise.
TOLERANCE = 0.02


def soak(scene, services, seconds):
    """Each service's megabytes, turn by turn."""
    samples, end = {name: [] for name in services}, time.monotonic() + seconds
    for turn in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
        due = time.monotonic() + TURN_SECONDS
        scene.publish() if turn % ROUND < PUBLISHING else scene.examine_models()
        scene.change_rules(f"Legal{turn % 3}" if turn % 3 else None)
        scene.traffic.send_files(FILES_A_TURN)
        time.sleep(max(0, due - time.monotonic()))
        for name, service in services.items():
            samples[name].append(service.heap_megabytes())
    return samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rate", type=int, default=500, help="documents a second")
    args = parser.parse_args()

    given = {"retrain_interval": RETRAIN_INTERVAL}
    with (
        tempfile.TemporaryDirectory() as folder,
        Kafka(folder) as kafka,
        Scene(kafka.address, Path(folder), given=given, rate=args.rate, corrections=0.5) as scene,
    ):
        services = {name: scene.start(name.split()[0]) for name in ("worker 1", "worker 2", "trainer")}
        # The pool is full from the start, so that its filling is not taken for a leak.
        scene.traffic.send(scene.settings.pool_size)
        scene.traffic.start()
        scene.settle()
        samples = soak(scene, services, 60 * args.minutes)
        scene.finish_learning()
        audit = scene.audit()
        trained = services["trainer"].metric("streamclf_training_duration_seconds_count")

    step, problems = args.minutes / STRETCHES, audit.problems
    titles = " | ".join(f"{number * step:g}-{(number + 1) * step:g} min" for number in range(STRETCHES))
    print(f"| Median MB, with parsers | {titles} | Growth |\n|---|{'--:|' * (STRETCHES + 1)}")
    for name, megabytes in samples.items():
        size = len(megabytes) // STRETCHES
        medians = [statistics.median(megabytes[n * size : (n + 1) * size]) for n in range(STRETCHES)]
        growth = medians[-1] / medians[1] - 1
        print(f"| {name} | {' | '.join(f'{median:.1f}' for median in medians)} | {growth:+.1%} |")
        if growth > TOLERANCE:
            problems.append(f"the memory of {name} grew by {growth:.1%}")
    print(
        f"\n{audit.inputs:,} documents, {len(audit.lost)} lost, {len(audit.wrong)} wrong, {audit.repeats} "
        f"repeats; {len(samples['trainer'])} changes of the rules; {audit.models} models, of which "
        f"{len(scene.guessing)} learned from the pool; {trained:.0f} rounds of training."
    )
    if problems:
        sys.exit("\n".join(problems[:30]))


if __name__ == "__main__":
    main()
