"""`streamclf train`"""

import os
import time
from itertools import tee
from pathlib import Path
from typing import Annotated

import typer

from streamclf.cli.corpora import LabelColumn, TextColumn, show_report
from streamclf.cli.output import AsJson, print_json, printable, progress
from streamclf.errors import ModelError


def train(
    corpus: Annotated[Path, typer.Argument(help="Labelled texts: a table, JSON Lines, or a folder a label.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    recipe: Annotated[str, typer.Option(help="A recipe's name, or the path of its TOML file.")] = "default",
    precision: Annotated[
        float, typer.Option(help="The share of answers not flagged for review that should be right.")
    ] = 0.95,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    as_json: AsJson = False,
) -> None:
    """Train a model on a corpus and save it."""
    from streamclf.corpus import open_corpus
    from streamclf.learning import fit

    _check_output(output)
    started, given = time.perf_counter(), list[str]()
    with progress("Training") as update:
        examples = open_corpus(corpus, text_column=text_column, label_column=label_column, progress=update)
        for_texts, for_labels = tee(examples)
        names: dict[str, str] = {}

        def keep(label: str) -> str:
            given.append(names.setdefault(label, label))
            return label

        try:
            model, held_out = fit(
                (example.text for example in for_texts),
                (keep(example.label) for example in for_labels),
                recipe,
                precision=precision,
                # While it reads, the corpus knows better how far it is.
                progress=lambda done, total: update(done, total) if total else None,
            )
        finally:
            show_report(examples.report)
    model.save(output)

    answers = zip(held_out.tolist(), given, strict=True)
    right = sum(index >= 0 and model.labels[index] == label for index, label in answers)
    scored = int((held_out >= -1).sum())
    summary = {
        "model": str(output),
        "version": model.version,
        "recipe": model.recipe,
        "examples": model.examples,
        "labels": list(model.labels),
        "held_out_examples": scored,
        "held_out_accuracy": right / scored if scored else None,
        "threshold": model.threshold,
        "bytes": len(model.to_bytes()),
        "seconds": round(time.perf_counter() - started, 2),
    }
    if as_json:
        print_json(summary)
        return
    print(
        f"Trained on {model.examples:,} examples with {len(model.labels):,} labels in {summary['seconds']} s."
    )
    if scored:
        print(f"Of {scored:,} examples held out in turn, {right / scored:.1%} were answered right.")
    print(f"Answers with a confidence under {model.threshold:.2f} will be flagged for review.")
    print(printable(f"Saved {output}: version {model.version}, {len(model.to_bytes()) / 1e6:.1f} MB."))


def _check_output(output: Path) -> None:
    """Refuse before the long work, and never replace what is not a model, such as the corpus."""
    from streamclf.model.file import MAGIC

    folder = output.resolve().parent
    if output.is_dir():
        raise ModelError(f"{output} is a folder; name the model's file, such as {output / 'news.model'}")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ModelError(f"cannot save the model as {output}: {folder} is not a folder that can be written")
    if output.is_file():
        with output.open("rb") as old:
            if old.read(len(MAGIC)) not in (MAGIC, b""):
                raise ModelError(
                    f"{output} is there already and is not a model; remove it or choose another name"
                )
