"""The store, and the embedded broker's limits."""

import random
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamclf
from streamclf.demo import material
from streamclf.demo.saver import Saver
from streamclf.demo.store import Store
from streamclf.errors import CorpusError
from streamclf.kafka.embedded import EmbeddedBroker
from streamclf.topology.examples import Example, Opinion, key_of
from tests.support.news import news

pytestmark = pytest.mark.slow


def example(text, label="a"):
    return Example.of(text, [Opinion(label, "li", 1.5, 7)], None)


def big_examples(count, seed):
    texts = (random.Random(f"{seed} {number}").randbytes(10_000).hex() for number in range(count))
    return {key_of(text): example(text) for text in texts}


@contextmanager
def topology():
    with EmbeddedBroker() as broker, streamclf.Client(broker.address) as client:
        client.topology.connect()
        yield client.topology


def write(topology, examples):
    publisher = topology.publisher()
    for key, value in examples.items():
        publisher.send(topology.settings.examples_topic, key, msgspec.json.encode(value))
    publisher.flush()


@settings(max_examples=20)
@given(st.lists(st.dictionaries(st.sampled_from("abcd"), st.none() | st.text().map(example)), max_size=4))
def test_saves_from_any_number_of_demos_add_up(tmp_path_factory, saves):
    path, expected = tmp_path_factory.mktemp("store") / "new folder" / "store", {}
    for changes in saves:
        Store(path).save(changes)
        expected |= changes
    assert Store(path).load() == expected


def test_format_1_opens_and_a_later_one_is_refused(tmp_path):
    record = (
        '{"format":1,"text":"雨","label":"a","audit":null,'
        '"opinions":[{"label":"a","annotator":"li","time":1.5,"serial":7}]}'
    )
    with closing(sqlite3.connect(tmp_path / "store", isolation_level=None)) as database:
        database.execute("CREATE TABLE taught (key TEXT PRIMARY KEY, record TEXT)")
        database.execute("INSERT INTO taught VALUES ('k', ?), ('gone', NULL)", [record])
        database.execute("PRAGMA user_version = 1")
        assert Store(tmp_path / "store").load() == {"k": example("雨"), "gone": None}
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(CorpusError, match="newer"):
        Store(tmp_path / "store").save({"k": None})


def test_the_store_outlasts_what_the_broker_drops(tmp_path):
    store, taught = Store(tmp_path / "store"), {}
    with topology() as first:
        saver = Saver(first, store, news(2))
        for seed in range(3):
            write(first, more := big_examples(400, seed))
            assert saver.keep() == 400
            taught |= more
        assert any(span.start for span in first.cluster.spans(first.settings.examples_topic).values())
    assert saver.missed == 0 and store.load() == taught

    with topology() as second:
        saver = Saver(second, store, news(2))
        spans = second.cluster.spans(second.settings.examples_topic).values()
        assert saver.unloaded > 0 and sum(end - start for start, end in spans) + saver.unloaded == 1206
        write(second, {"new": example("new")})
        saver.keep()
        assert store.load() == taught | {"new": example("new")}

        write(second, big_examples(1400, "flood"))
        assert saver.keep() == 1400 - saver.missed < 1400


def test_a_save_that_fails_is_made_up_for(tmp_path):
    store = Store(tmp_path / "store")
    with topology() as running:
        saver = Saver(running, store, news(2))
        write(running, {"k": example("text")})
        store.path.unlink()
        store.path.mkdir()
        with pytest.raises(CorpusError, match="cannot keep"):
            saver.keep()
        store.path.rmdir()
        assert saver.keep() == 1
    assert store.load() == {"k": example("text")}


def test_a_big_corpus_is_sampled_to_fit_with_every_label():
    pairs = [(f"{number} {'字' * 1000}", "ab"[number % 4 == 0]) for number in range(6000)]
    pairs += [("rare", "c"), ("x" * 300_000, "a")]
    made = material.from_corpus(Path("-"), pairs)
    used = made.examples + made.held_out
    assert sum(len(text.encode()) for text, _ in used) < material.CORPUS_BYTES
    assert len(used) + made.left_out == len(pairs) and not set(made.examples) & set(made.held_out)
    labels = Counter(label for _, label in made.examples)
    assert labels["c"] == 1 and labels["a"] / labels["b"] == pytest.approx(3, 0.05)
    assert material.from_corpus(Path("-"), pairs[::-1]) == made


def test_each_corpus_has_a_store_which_it_keeps_when_edited(tmp_path):
    paths = [tmp_path / "news.csv", tmp_path / "other" / "news.csv"]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.touch()

    def name(path, each):
        return material.from_corpus(path, news(each)).name

    assert name(paths[0], 2) == name(tmp_path / "other" / ".." / "news.csv", 3) != name(paths[1], 2)
    assert name(Path("-"), 2) != name(Path("-"), 3)


@pytest.mark.parametrize("subject", material.built_in().subjects, ids=lambda subject: subject.label)
def test_each_subject_is_new_and_can_be_learned(subject):
    corpus = material.built_in().examples
    assert subject.label not in {label for _, label in corpus}
    lessons = [(text, subject.label) for text in [subject.mistake, *subject.lessons]]
    model = streamclf.train(*zip(*corpus, *lessons, strict=True))
    assert not model.knows([subject.similar])[0]
    assert list(model.classify([subject.similar]).labels) == [subject.label]
