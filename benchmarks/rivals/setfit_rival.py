"""SetFit on the teacher's encoder, with the 200 labels of the first shuffle in benchmarks/pool.py.

Run it in a venv that has setfit: python -m benchmarks.rivals.setfit_rival CORPUS [STEPS]
"""

import random
import sys
import tempfile
import time

import torch
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

from benchmarks.corpora import load

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TESTED = 1500


def main(name, steps=100):
    torch.set_num_threads(1)
    pairs = list(zip(*load(name, "train"), strict=True))
    random.Random(0).shuffle(pairs)
    texts, labels = zip(*pairs[:200], strict=True)
    model, started = SetFitModel.from_pretrained(ENCODER), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        options = TrainingArguments(folder, max_steps=int(steps), save_strategy="no", report_to="none")
        Trainer(model, options, Dataset.from_dict({"text": texts, "label": labels})).train()
    trained = time.process_time()
    texts, labels = zip(
        *random.Random(0).sample(list(zip(*load(name, "test"), strict=True)), TESTED), strict=True
    )
    right = sum(answer == label for answer, label in zip(model.predict(list(texts)), labels, strict=True))
    each = (time.process_time() - trained) / TESTED
    print(f"| {name} | {right / TESTED:.1%} | {trained - started:.0f} s | {1e6 * each:,.0f} µs |")


if __name__ == "__main__":
    main(*sys.argv[1:])
