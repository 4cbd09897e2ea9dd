"""The trainer's rounds without Kafka, for tests and benchmarks of the gate and the threshold."""

import time

from msgspec.structs import replace

from streamclf.corpus.label_sets import joined
from streamclf.topology.examples import Opinion, key_of, set_aside, with_opinion
from streamclf.topology.registry import Catalogue, Live, Manifest, Trained
from streamclf.topology.settings import Settings
from streamclf.topology.trainer.evidence import first_answers
from streamclf.topology.trainer.guesser import Guesser
from streamclf.topology.trainer.retraining import Retraining, Snapshot


class Loop:
    def __init__(self):
        self.examples, self.sample, self.serial, self.clock = {}, {}, time.time_ns() // 1000, 0.0
        self.catalogue = Catalogue(versions=[], pointer=None, hold=None, trained=Trained())
        self.retraining, self.live = Retraining(Settings()), None
        self.descriptions, self.guesser, self.forgotten = (), Guesser(Settings()), frozenset()

    def stream(self, texts):
        self.sample |= {key_of(text): text for text in texts}
        return self

    def teach(self, pairs, annotator, pause=1.0):
        pairs, self.clock = list(pairs), self.clock + pause
        answers = first_answers(self.live, [text for text, _ in pairs]) if self.live else [None] * len(pairs)
        for (text, label), answer in zip(pairs, answers, strict=True):
            self.serial, self.clock = self.serial + 1, self.clock + 1e-5
            before = self.examples.get(key := key_of(text))
            after = with_opinion(
                before, text, Opinion(joined(label), annotator, self.clock, self.serial), None, False
            )
            self.examples[key] = after if before else replace(after, first_answer=answer)
        return self

    def guess(self):
        self.guesser.refresh(self.examples, self.serial, self.descriptions, self.sample, self.forgotten)
        return self

    def train(self):
        hints = self.descriptions, self.guesser.latest, self.forgotten
        snapshot = Snapshot(self.examples, self.serial, self.catalogue, self.sample, None, *hints)
        outcome = self.retraining.run(snapshot, lambda _: self.live)
        if outcome is None:
            return None
        if outcome.verdict == "passed":
            self.live = outcome.model
            live = Manifest.model_construct(
                version="v", verdict="passed", anchor=outcome.anchor, judgement=outcome.judgement
            )
            self.catalogue = self.catalogue.model_copy(
                update={"versions": [live], "pointer": Live(version="v")}
            )
        self.examples = {key: set_aside(each, outcome.aside, "worse") for key, each in self.examples.items()}
        return outcome

    def settle(self):
        """Train until a model passes, and give every verdict."""
        verdicts = [self.train().verdict]
        while verdicts[-1] != "passed":
            assert len(verdicts) < 10
            verdicts.append(self.train().verdict)
        return verdicts

    def aside(self):
        """How many labels of each annotator are set aside."""
        names = [o.annotator for example in self.examples.values() for o in example.opinions if o.aside]
        return {name: names.count(name) for name in set(names)}
