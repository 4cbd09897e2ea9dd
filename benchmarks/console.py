"""The console on Apache Kafka: memory against the review backlog, a key press in Chromium, and each call.

`backlog` fills the review topic and labels by keyboard at eight documents a second, while the console is
still reading it. A key press is timed in the page, from the key's event to the frame that shows the next
document, and to the word Saved. `calls` times each HTTP call on a small and a large input. `pages` opens each
operator's page on 100,000 examples, and times it from the click to its content.
"""

import argparse
import random
import statistics
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import msgspec
import psutil

import streamclf
from benchmarks import corpora
from streamclf.corpus.rules import Rule
from streamclf.topology.messages import EXCERPT_CHARS
from tests.console.pages import chromium, start_console
from tests.support import samples
from tests.support.kafka import Kafka
from tests.support.topology import Topology

BACKLOGS = [("thucnews_titles", 10_000), ("thucnews_titles", 1_000_000), ("zh10", 10_000)]
PRESSES, PACE_MS = 80, 125
TIMER = """() => {
    window.times = {shown: [], saved: []};
    let presses = 0;
    const sheet = document.querySelector(".sheet"), log = document.querySelector(".log");
    const until = (done, kind, since) => requestAnimationFrame(() =>
        done() ? setTimeout(() => times[kind].push(performance.now() - since)) : until(done, kind, since));
    addEventListener("keydown", ({key, timeStamp}) => {
        if (key !== "Enter") return;
        const before = sheet.dataset.source, press = ++presses;
        until(() => ![before, ""].includes(sheet.dataset.source), "shown", timeStamp);
        until(() => log.children[Math.min(presses - press, 5)].className === "saved", "saved", timeStamp);
    }, true);
}"""
OPENER = """([place, signs]) => {
    const began = performance.now();
    location.hash = place;
    const there = (sign) => !document.querySelector(".entry") && document.querySelector(sign);
    const until = (sign, done) =>
        requestAnimationFrame(() => (there(sign) ? done(performance.now() - began) : until(sign, done)));
    return Promise.all(signs.map((sign) => new Promise((done) => until(sign, done))));
}"""


def examples(corpus, count):
    pairs = list(zip(*corpora.load(corpus, "train"), strict=True))
    return random.Random(0).sample(pairs, min(count, len(pairs)))


def fill(topology, corpus, count):
    """Reviews of `count` different texts, each the start of one test text and the end of another."""
    texts, chance = corpora.load(corpus, "test")[0], random.Random(0)
    documents, reviews = (f"{topology.prefix}.{name}" for name in ("documents", "review"))
    producer, stored = topology.topics.producer({"linger.ms": 50}), 0
    for number in range(count):
        first, second = chance.choice(texts), chance.choice(texts)
        text = first[: len(first) // 2] + second[len(second) // 2 :]
        source = f"{documents}/1/{10**9 + number}"
        # The console never fetches a short text, so only long ones need to be there.
        if len(text) >= EXCERPT_CHARS:
            producer.produce(documents, msgspec.json.encode({"text": text}), partition=0)
            source, stored = f"{documents}/0/{stored}", stored + 1
        score = 0.4 + chance.random() / 5
        review = {"id": str(number), "label": "a", "confidence": score, "review": True, "by": "model"}
        review |= {"scores": {"a": score, "b": 0.4}, "model": "0", "source": source, "meta": {}}
        review |= {"excerpt": text[:EXCERPT_CHARS], "sampled": number % 20 == 0}
        producer.produce(reviews, msgspec.json.encode(review))
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()


def peak_megabytes(console):
    status = Path(f"/proc/{console.process.popen.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1000


def spread(times):
    """The median, and the worst."""
    return f"{statistics.median(times):.0f} / {max(times):.0f}"


def backlog(brokers, folder):
    print("| Texts | Reviews | First document, s | All read, s | Peak MB | Next document, ms | Saved, ms |")
    print("|---|---|---|---|---|---|---|")
    with chromium() as browser:
        for corpus, count in BACKLOGS:
            (folder / f"{corpus}{count}").mkdir()
            with Topology(brokers, folder / f"{corpus}{count}") as topology:
                topology.client.models.publish(streamclf.train(*zip(*examples(corpus, 2000), strict=True)))
                fill(topology, corpus, count)
                page = browser.new_page()
                page.add_init_script("localStorage.setItem('streamclf.annotator', 'benchmark')")
                began, console = time.monotonic(), start_console(topology)
                page.goto(console.url)
                page.locator(".sheet .text").wait_for(timeout=120_000)
                first, read = time.monotonic() - began, None
                page.evaluate(TIMER)
                for _ in range(PRESSES):
                    if not (read or console.get("state")["searching"]):
                        read = time.monotonic() - began
                    page.wait_for_timeout(PACE_MS)
                    page.keyboard.type("1\n")
                console.settled()
                read = read or time.monotonic() - began
                page.wait_for_function(f"() => times.saved.length === {PRESSES}")
                times = page.evaluate("times")
                assert page.locator(".log .failed").count() == 0 and len(times["shown"]) == PRESSES
                assert topology.topics.count(f"{topology.prefix}.feedback") >= PRESSES
                print(
                    f"| {corpus} | {count:,} | {first:.1f} | {read:.1f} | {peak_megabytes(console):.0f} "
                    f"| {spread(times['shown'])} | {spread(times['saved'])} |"
                )
                page.close()
                topology.services.clear()


def calls(brokers, folder):
    def timed(name, call, repeats=15):
        times = []
        for _ in range(repeats + 1):
            began = time.perf_counter()
            call()
            times.append(1000 * (time.perf_counter() - began))
        print(f"| {name} | {statistics.median(times[1:]):.0f} |")

    with Topology(brokers, folder, retrain_interval=3600) as topology:
        topology.client.teach(examples("zh10", 2000))
        topology.start("trainer")
        topology.start("worker")
        version = topology.serving().version
        topology.produce("documents", *[b'{"text": ""}'] * 2000, partition=1)
        fill(topology, "thucnews_titles", 10_000)
        console = start_console(topology)
        console.settled(lambda state: state["queued"] > 2000)
        who = {"session": "tab", "annotator": "benchmark"}
        title, article = (
            corpora.load("thucnews_titles", "test")[0][0],
            "\n".join(corpora.load("zh10", "test")[0]),
        )
        article = (article * (10**7 // len(article) + 1))[: 10**7]
        topology.client.send(article[: 10**6], id="book")
        book = next(result.source for result in topology.client.results(timeout=30) if result.id == "book")
        receipts = []

        def take():
            return console.post("next", **who)["cards"][0]["sources"]

        def label():
            receipts.append(
                console.post("label", annotator="benchmark", label="a", sources=taken.pop())["receipt"]
            )

        print("| Call | Median, ms |\n|---|---|")
        timed("The state that every page polls", lambda: console.get("state"))
        timed("The next document, from a full queue", take)
        taken = [card["sources"] for _ in range(2) for card in console.post("next", **who, count=10)["cards"]]
        timed("A label, until Kafka has it", label)
        timed("An undo", lambda: console.post("undo", session="tab", receipt=receipts.pop()))
        timed("The whole text, 1,000,000 characters", lambda: console.get("document", source=book), 3)
        timed("Try: a headline", lambda: console.post("classify", text=title))
        for size in (10**4, 10**6, 10**7):
            data = article[:size].encode()
            timed(f"Try: a TXT file of {size:,} characters", lambda data=data: console.upload(data), 3)
        for kind, data in (("DOCX", samples.docx(title)), ("PDF", samples.pdf(title, pages=200))):
            pages = "1 page" if kind == "DOCX" else "200 pages"
            timed(f"Try: a {kind} of {pages}", lambda data=data: console.upload(data), 3)
        timed("Overview", lambda: console.get("overview"))
        timed(
            "Models, and one version's scores",
            lambda: (console.get("models"), console.get("scores", version=version)),
        )
        timed("A page of 2,000 dead letters", lambda: console.post("dead-letters"), 5)
        process = psutil.Process(console.process.popen.pid)
        print(f"\nIdle, the console uses {process.cpu_percent(5):.0f}% of a core.")
        topology.services.clear()


def pages(brokers, folder):
    # The corpus is smaller, so each headline comes again with another number.
    pairs = enumerate(islice(cycle(examples("thucnews_titles", 100_000)), 100_000))
    taught = [(f"{text} {number}", label) for number, (text, label) in pairs]
    label = taught[0][1]
    with Topology(brokers, folder) as topology, chromium() as browser:
        topology.client.teach(taught, annotator="corpus")
        topology.client.rules.set([Rule(label, ["中国"])])
        topology.produce("documents", *({"text": text} for text in corpora.load("products", "test")[0]))
        topology.produce(
            "documents", *({"text": text} for text in corpora.load("thucnews_titles", "test")[0])
        )
        trainer = topology.start("trainer")
        topology.start("worker")
        topology.serving()
        assert trainer.terminate() == 0
        console = start_console(topology)
        console.settled(lambda state: state["model"] and state["examples"])
        page = browser.new_page()
        page.set_default_timeout(240_000)
        page.add_init_script("localStorage.setItem('streamclf.annotator', 'benchmark')")
        page.goto(f"{console.url}/#try")

        def opened(place, *signs):
            page.evaluate("location.hash = 'try'")
            page.locator("textarea").wait_for()
            return page.evaluate(OPENER, [place, signs])

        print("| Page | Opens, ms | First time complete, ms | Later complete, ms |\n|---|---|---|---|")
        for name, (place, complete) in {
            "Start": ("start", ".steps .done"),
            "Labels": ("labels", "tbody tr"),
            "A label's examples": (f"labels?name={label}", "tbody tr"),
            "Models": ("models", ".matrix"),
            "Rules": ("labels?tab=rules", ".counted"),
            "New subjects": ("subjects", ".subject"),
            "In doubt": ("labels?tab=doubts", ".sheet .text"),
        }.items():
            first, later = (opened(place, "main .panel", complete) for _ in range(2))
            print(f"| {name} | {first[0]:.0f} | {first[1]:.0f} | {later[1]:.0f} |", flush=True)
        began = time.perf_counter()
        console.post("examples", label=label, query="中国")
        print(f"\nA search takes {1000 * (time.perf_counter() - began):.0f} ms.")
        print(f"The console's peak is {peak_megabytes(console):.0f} MB.")
        topology.services.clear()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["backlog", "calls", "pages"])
    part = {"backlog": backlog, "calls": calls, "pages": pages}[parser.parse_args().part]
    with tempfile.TemporaryDirectory() as folder, Kafka(Path(folder) / "kafka") as kafka:
        part(kafka.address, Path(folder))


if __name__ == "__main__":
    main()
