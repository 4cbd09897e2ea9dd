"""The long fault run: seeded faults on a three-node Apache Kafka, then an audit of every input."""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from tests.faults import schedule

TAKEOVER_SECONDS = 15


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--only", nargs="+", choices=schedule.KINDS, help="run just these, in this order")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    folder, began = Path(tempfile.mkdtemp(prefix="streamclf-faults-")), time.monotonic()
    say = partial(print, file=sys.stderr)
    say(f"Logs are in {folder}, and stay there if anything goes wrong.")
    kinds = args.only or schedule.shuffled(args.faults, args.seed)
    report = schedule.run(folder, kinds, args.documents, args.seed, say)

    audit, takeovers = report.audit, report.takeovers
    repeats = audit.repeats - report.replayed
    rows = {
        "Documents acknowledged": f"{audit.inputs:,}",
        "Texts labelled or withdrawn": f"{audit.corrections:,}",
        "Faults": f"{len(kinds)}: " + ", ".join(f"{n} {kind}" for kind, n in sorted(Counter(kinds).items())),
        "Trainers killed between a model's first chunk and its going live": report.cut_publications,
        "Documents lost": f"{len(audit.lost):,}",
        "Wrong results": f"{len(audit.wrong):,}",
        "Corrections lost": f"{len(audit.lost_corrections):,}",
        "False labels set aside": f"{report.set_aside:,} of {report.false_labels:,}",
        "Models examined": f"{audit.models}, of which {report.guessing_models} learned from the pool",
        "Ruinous models live": len(audit.ruinous_models),
        "Documents answered again after lost offsets": f"{report.replayed:,}",
        "Other repeats": f"{repeats:,} ({repeats / audit.inputs:.2%})",
        "Seconds from kill -9 to commits on all of the worker's partitions": (
            f"median {statistics.median(takeovers):.1f}, longest {max(takeovers):.1f}" if takeovers else "-"
        ),
        "Seconds in all": f"{time.monotonic() - began:.0f}",
    }
    print(f"| Seed {args.seed} | |\n|---|---|")
    for name, value in rows.items():
        print(f"| {name} | {value} |")
    problems = audit.problems + [f"slow: {s:.1f} s to take over" for s in takeovers if s > TAKEOVER_SECONDS]
    if problems:
        sys.exit("\n".join(problems[:30]))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
