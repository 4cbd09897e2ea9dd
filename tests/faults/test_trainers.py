"""Faults of the trainer, which alone writes the training set."""

from tests.faults.ledger import RUINED_BELOW
from tests.faults.traffic import LABELS
from tests.support.training import aside


def test_a_trainer_that_wakes_after_it_was_replaced_undoes_no_later_feedback(scene):
    settings, first = scene.settings, scene.start("trainer", pool_size=0)
    scene.until_said(first, "active")
    standby = scene.start("trainer")
    scene.until_said(standby, "standing by")

    # It is frozen with these half written, and they are withdrawn while it sleeps.
    first.freeze()
    texts = [text for text, _ in scene.traffic.teach(30_000)]
    scene.traffic.flush()
    first.thaw()
    scene.until(lambda: scene.topics.count(settings.examples_topic) > 2000, "the first examples")
    first.freeze()
    scene.traffic.withdraw(texts)
    scene.traffic.flush()
    scene.until_said(standby, "active, with")
    scene.until(
        lambda: scene.topics.caught_up(settings.trainers_group, settings.feedback_topic), "the standby"
    )

    first.thaw()
    scene.until_members(settings.trainers_group, 2)
    scene.start("worker")
    assert scene.audit().problems[:10] == []


def test_the_trainer_replaces_a_live_model_that_cannot_be_loaded(scene):
    """With no earlier model to fall back on, the workers can do nothing until it has."""
    scene.publish_damaged(b"not a model")
    scene.start("trainer")
    scene.start("worker")
    scene.traffic.send(100)
    assert scene.audit().problems[:10] == []


def test_a_damaged_live_model_lets_no_ruinous_feedback_past_the_gate(scene):
    first = scene.start("trainer", pool_size=0)
    scene.until(lambda: scene.client.models.catalogue().live, "the first model")
    scene.terminate(first)
    scene.publish_damaged(None)
    false = scene.traffic.mislabel({LABELS[0]: LABELS[1], LABELS[1]: LABELS[0]})
    scene.traffic.flush()
    scene.start("trainer", retrain_interval=0)
    scene.until(
        lambda: sum(m.verdict != "published" for m in scene.client.models.catalogue().versions) > 1,
        "a verdict",
    )
    scene.examine_models()
    assert min(model.accuracy for model in scene.traffic.ledger.models.values()) > RUINED_BELOW
    scene.until(lambda: sum(aside(scene).values()) == len(false), "the false labels to be set aside")
