"""Whether an article gets the same label in each format as it does as text. Needs the extra `ocr`."""

import random
import textwrap
import time

import streamclf
from benchmarks.corpora import load
from tests.support import samples

ARTICLES, SCANS = 200, 50
# What fits an A4 page at 137 dpi, in 14-point type.
PAGE, COLUMNS, LINES = (1131, 1600), 38, 36


def wrapped(text):
    return [line for paragraph in text.split("\n") for line in textwrap.wrap(paragraph, COLUMNS)]


def ofd(text):
    lines = wrapped(text)
    starts = range(0, len(lines), LINES)
    return samples.ofd_of([samples.ofd_lines("\n".join(lines[at : at + LINES])) for at in starts])


def scan(text):
    return samples.scan("\n".join(wrapped(text)), "JPEG", PAGE)


def main():
    model = streamclf.train(*load("sogou", "train"))
    # XML cannot hold control characters.
    texts = ["".join(c for c in text if c >= " " or c == "\n") for text in load("sogou", "test")[0]]
    random.Random(0).shuffle(texts)
    one_page = [text for text in texts if len(wrapped(text)) <= LINES]
    for build, chosen in (
        *((build, texts[:ARTICLES]) for build in (samples.mail, ofd, samples.pptx)),
        (scan, one_page[:SCANS]),
    ):
        files, started = [build(text) for text in chosen], time.perf_counter()
        read = [streamclf.extract(data) for data in files]
        each = (time.perf_counter() - started) / len(files)
        pairs = zip(model.classify(chosen).labels, model.classify(read).labels, strict=True)
        same = sum(ours == theirs for ours, theirs in pairs)
        print(f"{build.__name__}: {same} of {len(files)} the same; {each * 1000:.1f} ms a file", flush=True)


if __name__ == "__main__":
    main()
