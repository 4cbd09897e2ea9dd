"""Each process's memory over a long, light run with model swaps, and the same audit as the fault run.

The trainer holds the training set, which grows by design with each new text, so labels come slowly here.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.faults.scene import Scene
from tests.support.kafka import Kafka

SAMPLE_SECONDS = 2
STRETCHES = 5
# The first stretch is warm-up. From the second to the last, more than this is growth and not noise.
TOLERANCE = 0.02


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rate", type=int, default=500, help="documents a second")
    args = parser.parse_args()

    with (
        tempfile.TemporaryDirectory() as folder,
        Kafka(folder) as kafka,
        Scene(kafka.address, Path(folder), rate=args.rate, corrections=0.5) as scene,
    ):
        services = {name: scene.start(name.split()[0]) for name in ("worker 1", "worker 2", "trainer")}
        scene.traffic.start()
        scene.settle()
        samples, end = {name: [] for name in services}, time.monotonic() + 60 * args.minutes
        while time.monotonic() < end:
            scene.publish()
            time.sleep(SAMPLE_SECONDS)
            for name, service in services.items():
                samples[name].append(service.megabytes())
        audit = scene.audit()
        swaps = min(worker.said().count("is live") for worker in scene.workers)
        trained = services["trainer"].metric("streamclf_training_duration_seconds_count")

    step, problems = args.minutes / STRETCHES, audit.problems
    titles = " | ".join(f"{number * step:g}-{(number + 1) * step:g} min" for number in range(STRETCHES))
    print(f"| Median MB, with children | {titles} | Growth |\n|---|{'--:|' * (STRETCHES + 1)}")
    for name, megabytes in samples.items():
        size = len(megabytes) // STRETCHES
        medians = [statistics.median(megabytes[n * size : (n + 1) * size]) for n in range(STRETCHES)]
        growth = medians[-1] / medians[1] - 1
        print(f"| {name} | {' | '.join(f'{median:.1f}' for median in medians)} | {growth:+.1%} |")
        if growth > TOLERANCE:
            problems.append(f"the memory of {name} grew by {growth:.1%}")
    print(
        f"\n{audit.inputs:,} documents, {len(audit.lost)} lost, {audit.repeats} repeats; "
        f"{swaps} model swaps on each worker; {trained:.0f} rounds of training."
    )
    if problems:
        sys.exit("\n".join(problems[:30]))


if __name__ == "__main__":
    main()
