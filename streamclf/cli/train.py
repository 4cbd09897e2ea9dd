"""`streamclf train`"""

import time
from itertools import compress, tee
from pathlib import Path
from typing import Annotated

import typer

from streamclf.cli.corpora import Reading, show_report, with_corpus_flags
from streamclf.cli.output import AsJson, counted, print_json, printable, progress
from streamclf.cli.pools import read_pool
from streamclf.cli.targets import check_target
from streamclf.errors import SettingsError


@with_corpus_flags
def train(
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    corpus: Annotated[
        Path | None, typer.Argument(help="Labelled texts: a table, or a folder for each label.")
    ] = None,
    recipe: Annotated[
        str, typer.Option(help="The training method: a recipe's name, or a TOML file.")
    ] = "default",
    precision: Annotated[
        float, typer.Option(help="The share of answers not flagged for review that should be right.")
    ] = 0.95,
    unlabelled: Annotated[
        Path | None,
        typer.Option(help="More texts to learn from: a table, a folder, or a .txt with one on each line."),
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(help="A sentence-transformers model that helps to label those texts.")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(help="A table of labels, with descriptions and keywords. They need no examples."),
    ] = None,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Train a model on a corpus (a file or folder of labelled texts), and save it."""
    from streamclf.corpus import open_corpus
    from streamclf.corpus.descriptions import read_descriptions
    from streamclf.corpus.label_sets import Given, count_labels, is_set, joined
    from streamclf.learning import fit
    from streamclf.learning.evaluation import describe_weak_labels, score, weak_labels
    from streamclf.learning.pipeline import NOT_SCORED
    from streamclf.model.file import MAGIC

    if not corpus and not labels:
        raise SettingsError("name a corpus to train on, or a table of labels with --labels")
    check_target(output, "model", lambda start: start.startswith(MAGIC))
    started, given = time.perf_counter(), list[str]()
    descriptions = read_descriptions(labels) if labels else []
    pool = read_pool(unlabelled, reading) if unlabelled else None
    with progress("Training") as update:
        examples = open_corpus(corpus, **reading, progress=update) if corpus else None
        for_texts, for_labels = tee(examples or ())
        names: dict[str, str] = {}

        def keep(label: Given) -> Given:
            answer = joined(label)
            given.append(names.setdefault(answer, answer))
            return label

        try:
            model, held_out = fit(
                (example.text for example in for_texts),
                (keep(example.label) for example in for_labels),
                recipe,
                precision=precision,
                unlabelled=pool,
                teacher=teacher,
                descriptions=descriptions,
                # While it reads, the corpus knows better how far it is.
                progress=lambda done, total: update(done, total) if total else None,
            )
        finally:
            if examples:
                show_report(examples.report)
    model.save(output)

    rows = held_out if model.multi_label else held_out[:, None]
    scored = rows[:, 0] != NOT_SCORED
    chosen = ([model.labels[k] for k in row if k >= 0] for row in rows[scored].tolist())
    answered = (row if row or model.multi_label else None for row in chosen)
    result = score(compress(given, scored), answered) if scored.any() else None
    weak = weak_labels(result) if result else {}
    summary = {
        "model": str(output),
        "version": model.version,
        "recipe": model.recipe,
        "examples": model.examples,
        "guessed": model.guessed,
        "labels": list(model.labels),
        "multi_label": model.multi_label,
        "held_out_examples": int(scored.sum()),
        "held_out_accuracy": result.accuracy if result else None,
        "weak_labels": list(weak),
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
    if model.guessed:
        print(f"It also learned from {model.guessed:,} unlabelled texts.")
    elif unlabelled:
        print("The unlabelled texts did not help on held-out examples, and were not used.")
    if bare := len(model.labels) - len(count_labels(names.values())):
        print(f"{counted(bare, 'label')} had no example. Such answers are always flagged for review.")
    if result and model.multi_label:
        sets = counted(sum(map(is_set, given)), "example")
        print(
            f"The model is multi-label, since {sets} had several labels or none.\n"
            f"In cross-validation on {result.examples:,} examples, "
            f"{result.accuracy:.1%} got exactly their labels; micro F1 {result.micro.f1:.1%}."
        )
    elif result:
        print(f"In cross-validation, {result.accuracy:.1%} of {result.examples:,} examples were right.")
    if weak:
        print(printable(f"Weak labels, which need more examples: {describe_weak_labels(weak)}."))
    if model.examples:
        doubted = "Sets of labels with a probability" if model.multi_label else "Answers with a confidence"
        print(f"{doubted} under {model.threshold:.3f} will be flagged for review.")
    print(printable(f"Saved {output}: version {model.version}, {len(model.to_bytes()) / 1e6:.1f} MB."))
