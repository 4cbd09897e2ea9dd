import json
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamclf.model.predictions import Predictions
from streamclf.model.results import Result, read_review
from streamclf.topology.codec.encoder import as_review, with_text
from streamclf.topology.codec.json_results import ResultRenderer

TEXT = st.text(st.characters(codec="utf-8"), max_size=8)
ROW = st.fixed_dictionaries(
    {
        "id": TEXT,
        "meta": st.none() | st.dictionaries(TEXT, TEXT, max_size=2),
        "top": st.lists(
            st.tuples(st.integers(0, 3), st.floats(0, 1, width=32)), max_size=3, unique_by=lambda x: x[0]
        ),
        "reason": st.sampled_from([None, "uncertain", "unfamiliar"]),
        "human": st.booleans(),
        "partition": st.integers(0, 2**31 - 1),
        "offset": st.integers(0, 2**63 - 1),
    }
)


@given(st.lists(TEXT, min_size=4, max_size=4, unique=True), st.lists(ROW, max_size=5))
def test_the_compiled_writer_agrees_with_the_schema(labels, rows):
    answers = Predictions(labels, len(rows))
    answers.top[:], answers.top_scores[:] = -1, 0
    for number, row in enumerate(rows):
        answers.review[number], answers.human[number] = bool(row["reason"]), row["human"]
        answers.unfamiliar[number] = row["reason"] == "unfamiliar"
        for rank, (label, score) in enumerate(row["top"]):
            answers.top[number, rank], answers.top_scores[number, rank] = label, score
    written = ResultRenderer(SimpleNamespace(version="v1", labels=labels), "in").render(
        [row["id"] for row in rows],
        [json.dumps(row["meta"], indent=1).encode() for row in rows],
        answers,
        *(np.array([row[name] for row in rows], np.int64) for name in ("partition", "offset")),
    )
    for row, value in zip(rows, written, strict=True):
        scores = {labels[label]: score for label, score in row["top"]}
        expected = Result(
            id=row["id"],
            label=next(iter(scores), None),
            confidence=next(iter(scores.values()), 0),
            review=bool(row["reason"]),
            review_reason=row["reason"],
            scores=scores,
            by="human" if row["human"] else "model",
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
        review = read_review(as_review(with_text(value, row["id"]), row["id"][:2], True))
        assert (review.text, review.excerpt, review.sampled) == (row["id"], row["id"][:2], True)
