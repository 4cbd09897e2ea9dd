"""`streamclf serve` beside FastAPI on uvicorn with fastText: requests a second, and latency at half load.

Each server has one core, and the load comes from another. wrk measures the rate. For latency, requests leave
at random moments whatever became of earlier ones, and each is timed from the moment at which it was due.
"""

import argparse
import json
import os
import random
import re
import selectors
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

from benchmarks import corpora
from benchmarks.contenders import rivals_python, trained
from benchmarks.jobs import documents
from tests.support.ports import free_ports
from tests.support.process import Process
from tests.support.topics import until

CONNECTIONS = 32
BODIES = 2000
COLUMNS = ("Single texts", "Batches of 100", "One caller", "Median ms", "p99 ms", "Worst p99", "Accuracy")
SCRIPT = """
local requests, at = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
"""


def bodies(corpus, size):
    document = documents(corpus)
    if size == 1:
        return [document(number) for number in range(BODIES)]
    starts = range(0, BODIES, size)
    return [b"[%b]" % b",".join(map(document, range(start, start + size))) for start in starts]


def post(port, body):
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/classify", body, {"Content-Type": "application/json"}
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)
    except OSError:
        return None


def accuracy(port, corpus):
    labels = corpora.load(corpus, "test")[1]
    results = [result for body in bodies(corpus, 100) for result in post(port, body)]
    return statistics.mean(result["label"] == labels[int(result["id"]) % len(labels)] for result in results)


def rate(port, folder, size, seconds, connections):
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", folder / "post.lua"]
    command += [f"http://127.0.0.1:{port}/classify", "--", folder / f"{size}.jsonl"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in said or "Socket errors" in said:
        sys.exit(f"some requests failed:\n{said}")
    return float(re.search(r"Requests/sec:\s*([\d.]+)", said)[1])


def latencies(port, singles, per_second, seconds):
    """Milliseconds, sorted. A request that finds every connection busy waits, and that counts."""
    head = b"POST /classify HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    requests = [b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body) for body in singles]
    draw, times, total = random.Random(0), [], int(per_second * seconds)
    with selectors.DefaultSelector() as waiting, ExitStack() as held:
        idle = [held.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(128)]
        for connection in idle:
            waiting.register(connection, selectors.EVENT_READ)
        began, sent, due = {}, 0, time.perf_counter()
        while len(times) < total:
            while idle and sent < total and due <= time.perf_counter():
                began[connection := idle.pop()] = due
                connection.sendall(requests[sent % len(requests)])
                sent, due = sent + 1, due + draw.expovariate(per_second)
            for key, _ in waiting.select(0):
                part = key.fileobj.recv(65536)
                if not part or (part.startswith(b"HTTP") and not part.startswith(b"HTTP/1.1 200")):
                    sys.exit(f"a request failed: {part!r}")
                if part.endswith(b"}"):
                    times.append((time.perf_counter() - began[key.fileobj]) * 1000)
                    idle.append(key.fileobj)
    return sorted(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="thucnews_titles")
    parser.add_argument("--seconds", type=int, default=3, help="of each turn")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    corpus, cores = options.corpus, sorted(os.sched_getaffinity(0))
    if not shutil.which("wrk") or len(cores) < 2:
        sys.exit("this benchmark needs two cores and wrk: apt-get install wrk")
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as running:
        folder, (ours, theirs) = Path(temporary), free_ports(2)
        trained(corpus).save(folder / "model")
        (folder / "post.lua").write_text(SCRIPT)
        for size in (1, 100):
            (folder / f"{size}.jsonl").write_bytes(b"\n".join(bodies(corpus, size)))
        servers = {
            "streamclf serve": (ours, [sys.executable, "-m", "streamclf", "serve", "model", "--port"]),
            "FastAPI + fastText": (
                theirs,
                [rivals_python(), "-m", "benchmarks.rivals.fastapi_rival", corpus],
            ),
        }
        singles = bodies(corpus, 1)
        for port, command in servers.values():
            launched = ["taskset", "-c", str(cores[-1]), *command, str(port)]
            process = running.enter_context(Process(launched, folder / f"{port}.log"))
            until(lambda p=process, port=port: p.check_alive() or post(port, singles[0]), "a server", 300)
        os.sched_setaffinity(0, cores[:-1])
        loads = [(1, CONNECTIONS), (100, CONNECTIONS), (1, 1)]
        rates = {name: {load: [] for load in loads} for name in servers}
        for _ in range(options.repeats):
            for size, connections in loads:
                for name, (port, _) in servers.items():
                    rates[name][size, connections].append(
                        rate(port, folder, size, options.seconds, connections)
                    )
        print(f"| {corpus} | {' | '.join(COLUMNS)} |")
        print("|---|--:|--:|--:|--:|--:|--:|--:|")
        medians = {name: [*map(statistics.median, found.values())] for name, found in rates.items()}
        for name, (port, _) in servers.items():
            turns = [
                latencies(port, singles, medians[name][0] / 2, options.seconds)
                for _ in range(options.repeats)
            ]
            middle, slow = ([times[int(len(times) * share)] for times in turns] for share in (0.5, 0.99))
            cells = [f"{each:,.0f}" for each in medians[name]]
            cells += [
                f"{each:.2f}" for each in (statistics.median(middle), statistics.median(slow), max(slow))
            ]
            print(f"| {name} | {' | '.join(cells)} | {accuracy(port, corpus):.1%} |")
        ratios = [f"{a / b:.2f}" for a, b in zip(*medians.values(), strict=True)]
        print(f"| Ratio | {' | '.join(ratios)} | | | | |")


if __name__ == "__main__":
    main()
