"""What the trainer adds to people's labels: guesses, descriptions, and labels' own precisions."""

from collections import Counter

import numpy as np
import pytest

from streamclf.corpus.descriptions import LabelDescription
from streamclf.learning.evaluation import evaluate
from streamclf.learning.pool.mix import fair_sample
from streamclf.topology.examples import key_of
from streamclf.topology.registry import Trained
from streamclf.topology.settings import Settings
from streamclf.topology.trainer.guesser import Guesser, is_reserved
from tests.support.loop import Loop
from tests.support.subjects import tagged, vocabulary, written

POOL, FRESH = written(2000, seed=1)[0], written(2000, seed=2)


def started(sizes, pool=POOL):
    loop = Loop().stream(pool).teach(zip(*written(sizes), strict=True), "first")
    assert loop.train().verdict == "passed"
    return loop


def keywords(label, subject, count=5):
    return LabelDescription(label, keywords=tuple(vocabulary(subject)[:count]))


def test_a_forgotten_document_teaches_no_later_model():
    secret = next(text for text in (f"{text}鬼魅魍魉" for text in POOL) if not is_reserved(key_of(text)))
    loop = started(200, [*POOL, secret]).guess()
    before = loop.train()
    loop.forgotten = frozenset([key_of(secret)])
    assert before.model.guessed and not loop.teach([("新", "s0")], "second").train().model.guessed
    assert loop.guess().train().model.guessed and key_of(secret) not in loop.guesser.latest.pool


def test_guesses_outlast_a_stream_that_has_gone_quiet():
    loop = started(200).guess()
    loop.sample = {}
    assert loop.teach(zip(*written(100, seed=3), strict=True), "second").guess().train().model.guessed


def test_a_restart_on_a_quiet_stream_replaces_no_model_until_there_is_a_pool_again():
    loop = started(200).guess()
    before = loop.train()
    loop.catalogue = loop.catalogue.model_copy(update={"trained": Trained(fingerprint=before.fingerprint)})
    loop.sample, loop.guesser = {}, Guesser(Settings())
    assert before.model.guessed and loop.guess().train() is None
    assert loop.stream(POOL[:20]).guess().train() is None
    assert loop.stream(FRESH[0]).guess().train().model.guessed


def test_reviewing_the_doubtful_texts_does_not_cost_the_guesses():
    """Those are the texts that guesses serve worst, and by themselves they teach a poor model."""
    texts, labels = written(4000, seed=3)
    loop, left = started(150, texts), np.arange(4000)
    for _ in range(6):
        scores = loop.guess().train().model.classify(texts[i] for i in left).top_scores
        doubtful, left = np.split(left[np.argsort(scores[:, 0] - scores[:, 1], kind="stable")], [200])
        assert loop.teach([(texts[i], labels[i]) for i in doubtful], "reviewer").train().model.guessed
    assert loop.guess().train().model.guessed


def test_guessed_sets_are_made_again_for_a_new_label_however_few_its_examples():
    texts, labels = tagged(2000)
    loop = Loop().stream(texts[100:]).teach(zip(texts[:100], labels[:100], strict=True), "first")
    loop.train()
    assert loop.guess().train().model.guessed
    loop.teach([(text, ["new"]) for text in written([0] * 5 + [8], seed=5, own=0.6)[0]], "second").train()
    model = loop.guess().train().model
    assert model.guessed and "new" in model.labels


def test_a_later_label_has_its_share_of_the_fair_examples():
    answers = np.array(["a", "b"] * 100 + ["a"] * 600 + ["new"] * 200)
    fair = fair_sample(np.arange(1000) >= 200, answers.tolist())
    assert Counter(answers[fair].tolist()) == {"a": 100, "b": 100, "new": 40}


def test_an_import_does_not_cost_the_guesses_while_new_ones_are_made():
    loop = started(200).guess()
    loop.train()
    loop.descriptions = keywords("s0", 0), keywords("other", 9)
    outcome = loop.train()
    assert outcome.model.guessed and "other" in outcome.model.labels
    assert outcome.reason == "no new feedback to judge"


def test_described_labels_are_learned_beside_two_taught_ones():
    loop = started([100, 100])
    plain = evaluate(loop.live, *FRESH).accuracy
    loop.descriptions = tuple(keywords(f"s{k}", k) for k in range(5))
    assert evaluate(loop.guess().train().model, *FRESH).accuracy > plain + 0.2


def test_keywords_in_the_wrong_rows_are_left_out_and_precisions_kept():
    loop = started(200)
    plain = evaluate(loop.live, *FRESH).accuracy
    wrong = [keywords(f"s{k}", (k + 1) % 5, 100) for k in range(1, 5)]
    loop.descriptions = (LabelDescription("s0", precision=0.99), *wrong)
    outcome = loop.train()
    assert evaluate(outcome.model, *FRESH).accuracy > plain - 0.02
    assert "descriptions are left out" in outcome.reason and "s0" in outcome.model.calibration.own


@pytest.mark.parametrize("precision", [0.85, 0.99])
def test_a_label_s_own_precision_follows_the_stream(precision):
    texts, labels = written(6000, seed=3)
    loop = started(1000, texts)
    loop.descriptions = (LabelDescription("s0", precision=precision),)
    for part in np.split(np.arange(6000), 2):
        flagged = part[loop.live.classify(texts[i] for i in part).review]
        loop.teach([(texts[i], labels[i]) for i in flagged], "reviewer").settle()
    fresh, true = written(10_000, seed=4)
    out = loop.live.classify(fresh)
    own, right = out.top[:, 0] == 0, np.array(out.labels) == true
    assert right[own & ~out.review].mean() > precision - 0.015 and right[~own & ~out.review].mean() > 0.94
    assert (out.review[own].mean() > out.review[~own].mean()) == (precision > 0.95)
