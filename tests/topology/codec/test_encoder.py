import json
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from confluent_kafka import Message
from hypothesis import given
from hypothesis import strategies as st

from streamclf.corpus.label_sets import Parent, parent_of
from streamclf.model.predictions import Predictions
from streamclf.model.results import Result, RuleMatch, human_result, read_result, read_review
from streamclf.text.code_points import CodePoints
from streamclf.topology.codec.decoder import Decoder
from streamclf.topology.codec.encoder import encode_revision, keys_and_headers, with_text
from streamclf.topology.codec.json_results import ResultRenderer
from streamclf.topology.codec.json_reviews import render_reviews
from streamclf.topology.codec.packed import Packed
from streamclf.topology.settings import Settings

TEXT = st.text(st.characters(codec="utf-8"), max_size=8)
ROW = st.fixed_dictionaries(
    {
        "id": TEXT,
        "meta": st.none() | st.dictionaries(TEXT, TEXT, max_size=2),
        "top": st.lists(
            st.tuples(st.integers(0, 3), st.floats(0, 1, width=32)), max_size=3, unique_by=lambda x: x[0]
        ),
        "reason": st.sampled_from([None, "uncertain", "unfamiliar"]),
        "by": st.sampled_from(["model", "human", "rule"]),
        "chosen": st.integers(0, 3),
        "parent": st.tuples(st.integers(-1, 3), st.sampled_from([0.0, 0.625, 1.0]), st.booleans()),
        "partition": st.integers(0, 2**31 - 1),
        "offset": st.integers(0, 2**63 - 1),
    }
)


LABELS = st.lists(TEXT | st.tuples(TEXT, TEXT).map(" > ".join), min_size=4, max_size=4, unique=True)


@given(LABELS, st.lists(ROW, max_size=5), st.integers(0, 2**62), st.sampled_from([0, 4]))
def test_the_compiled_writer_agrees_with_the_schema(labels, rows, revision, most):
    rows = [row | {"reason": None} if row["by"] == "rule" else row for row in rows]
    matches = [RuleMatch(number + 1, row["id"] * 25) for number, row in enumerate(rows)]
    answers = Predictions(labels, len(rows), most)
    answers.top[:], answers.top_scores[:] = -1, 0
    for number, row in enumerate(rows):
        answers.review[number], answers.human[number] = bool(row["reason"]), row["by"] == "human"
        answers.matched[number] = number if row["by"] == "rule" else -1
        answers.unfamiliar[number] = row["reason"] == "unfamiliar"
        answers.sizes[number] = min(row["chosen"], len(row["top"]))
        for column, value in zip(answers.parent_columns, row["parent"], strict=True):
            column[number] = value
        for rank, (label, score) in enumerate(row["top"]):
            answers.top[number, rank], answers.top_scores[number, rank] = label, score
    written = ResultRenderer(
        SimpleNamespace(version="v1", labels=labels, matches=matches), "in", revision
    ).render(
        [row["id"] for row in rows],
        [json.dumps(row["meta"], indent=1).encode() for row in rows],
        answers,
        *(np.array([row[name] for row in rows], np.int64) for name in ("partition", "offset")),
    )
    for row, match, value in zip(rows, matches, written, strict=True):
        scores = {labels[label]: score for label, score in row["top"]}
        chosen, (child, *rest) = list(scores)[: row["chosen"] if most else 1], row["parent"]
        parent = parent_of(labels[child]) if child >= 0 else None
        expected = Result(
            id=row["id"],
            label=next(iter(chosen), None),
            confidence=scores[chosen[0]] if chosen else 0,
            labels=chosen if most else None,
            parent=parent and Parent(parent, *rest),
            review=bool(row["reason"]),
            review_reason=row["reason"],
            scores=scores,
            by=row["by"],
            rule=match if row["by"] == "rule" else None,
            revision=revision,
            model="v1",
            source=f"in/{row['partition']}/{row['offset']}",
            meta=row["meta"],
        )
        expected = msgspec.to_builtins(expected)
        found = json.loads(value)
        assert list(found) == list(expected) and list(found["scores"]) == list(scores)
        for name in ("confidence", "scores"):
            assert found.pop(name) == pytest.approx(expected.pop(name), abs=0.000051)
        assert found == expected


LONG = st.builds(
    str.__mul__,
    st.text(st.characters(codec="utf-8") | st.sampled_from('"\\\n\0'), max_size=9),
    st.integers(0, 60),
)


@given(
    st.lists(st.tuples(LONG, st.booleans(), st.booleans()), max_size=5),
    st.sampled_from([list, CodePoints.of]),
)
def test_the_compiled_reviews_agree_with_the_schema(rows, form):
    texts, asked = [text for text, _, _ in rows], np.flatnonzero([asked for _, asked, _ in rows])
    results = Packed.of([with_text(msgspec.json.encode(RESULT), text) for text in texts])
    reviews = render_reviews(results, form(texts), asked, np.array([drawn for *_, drawn in rows], np.bool_))
    assert list(reviews) == reviews[:]
    assert [(each.id, each.text, each.excerpt, each.sampled) for each in map(read_review, reviews)] == [
        (RESULT.id, text, text[:200], drawn) for text, asked, drawn in rows if asked
    ]


ENRICHING = Settings(enrich="topic")
RESULT = msgspec.structs.replace(human_result("k", "甲", None, "in/0/0", 3), meta={})
NUMBERS = b'"n":[1.10,1E400,-0.0,12345678901234567890123,0.1234567890123456789012]'


@pytest.mark.parametrize(
    "value",
    [
        b'{"text":"a",%b}',
        b'{"text":"a",%b}\r\n',
        b'{"topic":%b,"text":"a",%%b}' % msgspec.json.encode(RESULT),
        b'{"text":"a",%b,"topic":null,"\\u0074opic":null}',
        b'\xef\xbb\xbf{"text":"a\nb \\ud83d",%b}',
    ],
)
def test_a_record_keeps_its_numbers_and_gets_the_result_once(value):
    document = Decoder(ENRICHING).read(Message(value=value % NUMBERS))
    enriched = encode_revision(ENRICHING, document, RESULT)
    assert [name for name, _ in json.loads(enriched, object_pairs_hook=list)] == ["text", "n", "topic"]
    assert NUMBERS in enriched and read_result(enriched) == RESULT


def test_a_result_is_read_whatever_number_its_meta_holds():
    document = Decoder(ENRICHING).read(Message(value=b'{"text":"a","meta":{"n":1e400}}'))
    assert read_result(encode_revision(ENRICHING, document, RESULT)).label == RESULT.label


def test_a_result_is_found_whatever_else_looks_like_one():
    other = msgspec.to_builtins(RESULT) | {"id": "other"}
    assert read_result(msgspec.json.encode(other | {"topic": RESULT})) == RESULT
    released = {name: value for name, value in other.items() if name != "revision"} | {"meta": RESULT}
    assert read_result(msgspec.json.encode(released)).id == "other"


def test_a_record_keeps_its_key_and_headers_and_any_other_has_its_id_and_trace():
    trace, own = ("traceparent", b"00-1"), [("tenant", b"a"), ("tenant", None)]
    headers = [trace, *own, ("streamclf.correction", b"true"), ("__value_schema_id", b"\1")]
    messages = [Message(key=b"\xff", headers=headers), Message(), Message(key=b"k", headers=headers)]
    assert keys_and_headers(messages, ["a", "b", "c"], [b"{}", b"{}", b""]) == (
        [b"\xff", None, "c"],
        [[trace, *own], [], [trace]],
    )
    assert keys_and_headers(messages, ["a", "b", "c"], []) == (["a", "b", "c"], [[trace], [], [trace]])
