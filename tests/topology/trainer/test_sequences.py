"""Random sequences of operations on a real broker, against a plain model of the training set."""

import random

import pytest

from streamclf.topology.codec.decoder import Decoder
from streamclf.topology.live_model import LiveModel
from streamclf.topology.messages import Relabel, Settle
from streamclf.topology.runtime.metrics import Metrics
from streamclf.topology.trainer.feedback import FeedbackHandler

TEXTS, LABELS, PEOPLE = [f"text {n}" for n in range(6)], list("abcde"), ["p", "q"]


class Plain:
    """Each text's history, as [label, annotator, is a corpus row, is set aside]."""

    def __init__(self):
        self.histories, self.renames = {text: [] for text in TEXTS}, {}

    def label(self, text, label, annotator, row):
        label, history = self.renames.get(label, label), self.histories[text]
        history[:] = [entry for entry in history if not (entry[3] and entry[1] == annotator)]
        said = [entry for entry in history if not entry[3]]
        if row:
            own = [entry for entry in said if entry[1] == annotator]
            said = [entry for entry in own if entry[2]] or own[:1]
        if not said or said[-1][:2] != [label, annotator]:
            history.append([label, annotator, row, False])

    def entries(self):
        return [entry for history in self.histories.values() for entry in history]

    def rename(self, old, new):
        for entry in self.entries():
            entry[0] = new if entry[0] == old else entry[0]
        self.renames = {a: new if b == old else b for a, b in self.renames.items()} | {old: new}
        self.renames.pop(new, None)

    def examples(self):
        counting = {text: [e[0] for e in history if not e[3]] for text, history in self.histories.items()}
        return {text: labels[-1] for text, labels in counting.items() if labels}


@pytest.mark.parametrize("seed", range(4))
def test_the_training_set_follows_a_plain_model(apache_kafka, topology, seed):
    chance, plain, client = random.Random(seed), Plain(), topology.client
    cluster, topic, position = client.topology, client.settings.feedback_topic, 0
    cluster.connect()
    publisher = cluster.publisher()

    def start():
        publisher.flush()
        live = LiveModel(client.models, lambda _: None)
        handler = FeedbackHandler(cluster, publisher, Decoder(client.settings), Metrics("trainer"), live)
        handler.begin()
        return handler

    handler = start()
    for _ in range(45):
        text, label, who = chance.choice(TEXTS), chance.choice(LABELS), chance.choice(PEOPLE)
        steps = [
            "teach",
            "correct",
            "withdraw",
            "retract",
            "aside",
            "accept",
            "rename",
            "restart",
            "lose offsets",
        ]
        [step] = chance.choices(steps, [3, 5, 1, 1, 1, 1, 1, 1, 1])
        with client.batch() as batch:
            if step == "teach":
                with batch.corpus(who) as add:
                    for text in chance.sample(TEXTS, 2):
                        add(text, label := LABELS[(TEXTS.index(text) + chance.randrange(2)) % len(LABELS)])
                        plain.label(text, label, who, True)
            elif step == "correct":
                batch.feedback(label, text=text, annotator=who)
                plain.label(text, label, who, False)
            elif step == "withdraw":
                batch.feedback(None, text=text)
                plain.histories[text] = []
            elif step == "retract":
                batch.command(Settle(command="retract", annotator=who))
                plain.histories = {t: [e for e in h if e[1] != who] for t, h in plain.histories.items()}
            elif step == "rename":
                new = chance.choice([name for name in LABELS if name != label])
                batch.command(Relabel(labels=[label], to=new))
                plain.rename(label, new)
            elif step in ("aside", "accept"):
                opinions = (o for example in handler.training_set.examples.values() for o in example.opinions)
                if step == "aside":
                    handler.set_aside(
                        {o.serial for o in opinions if o.annotator == who and o.serial}, "worse"
                    )
                else:
                    batch.command(Settle(command="accept", annotator=who, set_aside_only=True))
                for entry in plain.entries():
                    if entry[1] == who and len(entry) == 4 and entry[3] != (step == "aside"):
                        entry[3:] = [True] if step == "aside" else [False, "accepted"]
            else:
                handler, position = start(), position * (step == "restart")
        messages = list(cluster.reader.latest(topic, 1000))[position:]
        position += handler.take(messages)
        publisher.flush()
        assert dict(client.training_set.examples()) == plain.examples(), step
