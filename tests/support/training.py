"""Waiting for a running trainer's last word on the feedback sent so far."""

from collections import Counter

from streamclf.corpus.label_sets import joined


def settled(topology):
    """The live model, once it is that of the examples that count."""
    client = topology.client

    def check():
        if not client.training_set.catch_up() or not client.models.catalogue().live:
            return None
        examples, model = dict(client.training_set.examples()), client.models.load()
        return (
            model.examples == len(examples)
            and model.classify(examples).answers == [*map(joined, examples.values())]
            and model
        )

    return topology.until(check, "the trainer to settle")


def pooled(topology):
    """How many texts the active trainer says that its pool has."""
    training = topology.client.status().training
    return (training and training.pool) or 0


def taught(topology):
    """The examples that count, once a trainer has taken in all feedback."""
    topology.until(topology.client.training_set.catch_up, "the trainer")
    return dict(topology.client.training_set.examples())


def aside(topology):
    """How many labels of each annotator are set aside."""
    return dict(Counter(o.annotator for _, o in topology.client.training_set.feedback() if o.aside))
