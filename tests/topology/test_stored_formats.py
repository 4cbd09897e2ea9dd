"""Records as format 1 wrote them. Later releases must read them whole, so these never change."""

import gzip
import hashlib

import pytest

from streamclf import Model
from streamclf.errors import StreamclfError
from tests.support.paths import ROOT

MODEL = gzip.decompress((ROOT / "tests" / "model" / "format_1.model.gz").read_bytes())
SCORES = {"precision": 0.5, "recall": 0.5, "f1": 0.5, "support": 2}
EXAMPLES = {
    "足球": {
        "format": 1,
        "text": "足球",
        "label": "体育",
        "opinions": [
            {"label": "体育", "annotator": None, "time": 1798864346.5, "serial": 0},
            {
                "label": "财经",
                "annotator": "a1",
                "time": 1798864347.5,
                "serial": 1798864347500000,
                "aside": "worse",
            },
        ],
        "audit": {"label": "体育", "review": False, "time": 1798864346.5},
    },
    "股市": {
        "format": 1,
        "text": "股市",
        "label": "财经",
        "opinions": [{"label": "财经", "annotator": "a2", "time": 1798864348.0, "serial": 1798864348000000}],
        "audit": None,
    },
}


def models_topic(version):
    manifest = {
        "format": 1,
        "version": version,
        "time": "2027-01-02T04:30:00Z",
        "verdict": "passed",
        "reason": "the first model",
        "recipe": "default",
        "examples": 2,
        "labels": ["体育", "财经"],
        "scores": {
            "examples": 2,
            "accuracy": 0.5,
            "micro": SCORES,
            "macro": SCORES,
            "classes": {"体育": SCORES},
            "confusions": [{"true": "财经", "predicted": None, "count": 1}],
            "trained_on": 0,
        },
        "anchor": 1798864348000000,
        "chunks": 2,
        "size": len(MODEL),
        "sha256": hashlib.sha256(MODEL).hexdigest(),
    }
    point = {"time": "2027-01-02T04:30:00Z", "examples": 2, "accuracy": 0.5}
    return {
        f"chunk/{version}/0": MODEL[:1000],
        f"chunk/{version}/1": MODEL[1000:],
        f"manifest/{version}": manifest,
        "live": {"format": 1, "version": "0123456789ab", "earlier": [version]},
        "hold": {"format": 1, "version": version},
        "trained": {"format": 1, "fingerprint": "f" * 32, "curve": [point]},
    }


def test_format_1_of_the_models_topic_opens_whole(topology):
    version = Model.from_bytes(MODEL).version
    records = models_topic(version)
    for key, value in records.items():
        topology.produce("models", value, key=key)
    assert topology.client.models.catalogue().model_dump(mode="json", exclude_unset=True) == {
        "versions": [records[f"manifest/{version}"]],
        "pointer": records["live"],
        "hold": records["hold"],
        "trained": records["trained"],
    }
    assert topology.client.models.load().to_bytes() == MODEL


def test_format_1_of_the_examples_topic_opens_whole(topology):
    for text, record in EXAMPLES.items():
        topology.produce("examples", record, key=hashlib.sha256(text.encode()).hexdigest()[:32])
    training_set = topology.client.training_set
    assert dict(training_set.examples()) == {"足球": "体育", "股市": "财经"}
    summary = training_set.summary()
    assert [(group.annotator, group.reason) for group in summary.set_aside] == [("a1", "worse")]
    assert (summary.live_accuracy.samples, summary.live_accuracy.value) == (1, 1)

    # A trainer finds them under the same keys, and goes on from them.
    topology.start("trainer")
    topology.client.feedback("科技", text="股市")
    topology.until(training_set.catch_up, "the trainer")
    assert dict(training_set.examples()) == {"足球": "体育", "股市": "科技"}


def test_a_newer_format_is_refused_and_never_passed_over(topology):
    topology.produce("examples", {"format": 4}, key="a")
    topology.produce("models", {"format": 3}, key="live")
    for read in (topology.client.training_set.summary, topology.client.models.catalogue):
        with pytest.raises(StreamclfError, match="newer streamclf"):
            read()
