"""`streamclf evaluate`"""

from dataclasses import asdict
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.corpora import Reading, show_report, with_corpus_flags
from streamclf.cli.output import AsJson, note, print_json, print_table, progress

if TYPE_CHECKING:
    from streamclf.learning.evaluation import FlaggedEvaluation, Scores, Unflagged

SHOWN = 10


@with_corpus_flags
def evaluate(
    model: Annotated[Path, typer.Argument(help="A model file, as `train` writes it.")],
    corpus: Annotated[Path, typer.Argument(help="Labelled texts that the model was not trained on.")],
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Test a model on labelled texts: its accuracy, each label's scores, and its commonest mistakes."""
    from streamclf.corpus import open_corpus
    from streamclf.learning import evaluation
    from streamclf.model import Model

    loaded = Model.load(model)
    with progress("Evaluating") as update:
        examples = open_corpus(corpus, **reading, progress=update)
        texts, labels = tee(examples)
        result = evaluation.evaluate(loaded, (each.text for each in texts), (each.label for each in labels))
    show_report(examples.report)
    if result.trained_on:
        note(f"{result.trained_on:,} of these texts were training examples, which flatters the figures")
    if strangers := sorted(result.classes.keys() - set(loaded.labels)):
        more = f" and {len(strangers) - SHOWN:,} more" if len(strangers) > SHOWN else ""
        note(f"the model was never taught these labels: {', '.join(strangers[:SHOWN])}{more}")
    if weak := evaluation.weak_labels(result):
        note(f"the accuracy hides weak labels: {evaluation.describe_weak_labels(weak)}")
    if as_json:
        print_json(_as_json(result, loaded.multi_label) | {"weak_labels": list(weak)})
        return
    _show(result, loaded.multi_label)
    if result.parents:
        print("\nParents\n")
        _show(result.parents, loaded.multi_label)


def _as_json(result: "FlaggedEvaluation", multi_label: bool) -> dict[str, object]:
    from streamclf.corpus.label_sets import as_given

    confusions = [
        {"true": as_given(c.true), "predicted": c.predicted and as_given(c.predicted), "count": c.count}
        for c in result.confusions
    ]
    found = asdict(result) | {
        "confusions": confusions,
        "parents": result.parents and _as_json(result.parents, multi_label),
    }
    return found | {"exact_match": result.accuracy} if multi_label else found


def _show(result: "FlaggedEvaluation", multi_label: bool) -> None:
    measure = "Exact match" if multi_label else "Accuracy"
    print(f"{measure} {result.accuracy:.2%} on {result.examples:,} examples")
    if (sure := result.all_unflagged).precision is not None:
        share = sure.answers / result.examples
        print(f"{share:.1%} are not flagged for review, and {sure.precision:.2%} of those are right\n")
    else:
        print("Every answer is flagged for review\n")
    print_table(
        ("Label", "Precision", "Recall", "F1", "Examples", "Unflagged", "Unflagged right"),
        [
            *(_row(name, scores, result.unflagged[name]) for name, scores in result.classes.items()),
            _row("(micro mean)", result.micro, None if multi_label else sure),
            _row("(macro mean)", result.macro, None),
        ],
    )
    if result.confusions:
        print("\nCommonest confusions\n")
        print_table(
            ("True label", "Answered", "Times"),
            ((c.true, c.predicted or "(no answer)", f"{c.count:,}") for c in result.confusions[:SHOWN]),
        )


def _row(name: str, scores: "Scores", sure: "Unflagged | None") -> tuple[str, ...]:
    shares = (f"{share:.1%}" for share in (scores.precision, scores.recall, scores.f1))
    right = f"{sure.precision:.1%}" if sure and sure.precision is not None else "-"
    return name, *shares, f"{scores.support:,}", f"{sure.answers:,}" if sure else "-", right
