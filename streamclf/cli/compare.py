"""`streamclf compare`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from streamclf.cli.corpora import Reading, show_report, with_corpus_flags
from streamclf.cli.output import AsJson, note, print_json, print_table, printable, progress
from streamclf.cli.targets import check_target


@with_corpus_flags
def compare(
    corpus: Annotated[Path, typer.Argument(help="Labelled texts: a table, JSON Lines, or a folder a label.")],
    recipe: Annotated[
        list[str] | None,
        typer.Option(help="A recipe's name or TOML file; repeat it for several.", show_default="all shipped"),
    ] = None,
    test: Annotated[
        Path | None, typer.Option(help="Test on this other corpus, and train on all of the first.")
    ] = None,
    hold_out: Annotated[float, typer.Option(help="The share of each label's texts to test on.")] = 0.2,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the texts that are held out.")] = 0,
    html: Annotated[Path | None, typer.Option(help="Also write a report, with plots, to this file.")] = None,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Train and test each recipe (training method) on your labelled texts, to see which suits them."""
    from streamclf.cli import report
    from streamclf.corpus import open_corpus
    from streamclf.learning import comparison
    from streamclf.learning.recipes.loader import load_recipe, recipe_names

    if html:
        check_target(html, "report", lambda start: start.startswith(report.OPENING.encode()))
    recipes = [load_recipe(each) for each in dict.fromkeys(recipe or recipe_names())]
    with progress("Comparing") as update:
        corpora = [open_corpus(path, **reading, progress=update) for path in (corpus, test) if path]
        try:
            result = comparison.compare(
                corpora[0], recipes, *corpora[1:], share=hold_out, seed=seed, progress=update
            )
        finally:
            for each in corpora:
                show_report(each.report)
    for remark in report.remarks(result):
        note(remark)
    if as_json:
        print_json(asdict(result))
    else:
        print(f"{report.summary(result)}\n")
        print_table(report.HEADERS, map(report.cells, report.ranked(result)))
    if html:
        html.write_text(report.page(result, corpus.name), "utf-8", "replace")
        note(printable(f"The report is in {html}"))
