"""A comparison in words, as a table, and as one HTML page that needs no script and no other file."""

import json
from collections.abc import Iterable

from streamclf.cli import plots
from streamclf.cli.plots import text
from streamclf.learning.comparison import Comparison, Outcome

OPENING = (
    '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="generator" content="streamclf">\n'
)
HEADERS = ("Recipe", "Accuracy", "Macro F1", "Precision at 95%", "Training", "Documents/s", "Model")
FEW_TESTED = 200
SHOWN_CONFUSIONS = 8

_STYLE = """
:root { color-scheme: light dark; --ink: #1d2329; --soft: #5d6873; --line: #dde2e7; --paper: #fff }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6eaee; --soft: #9aa6b2; --line: #39424b; --paper: #15191d } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 1080px; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin: 0 } h2 { font-size: 1.15rem; margin: 2rem 0 .4rem }
p, figcaption { color: var(--soft); margin: .4rem 0 }
.wide { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
.wide > table { width: 100%; margin-top: 1rem; white-space: nowrap }
th, td { padding: .35rem .7rem; border-bottom: 1px solid var(--line); text-align: left }
thead th { color: var(--soft); font-weight: 500 } .wide :is(th, td) + * { text-align: right }
i { display: inline-block; width: .7em; height: .7em; border-radius: 50%; margin-right: .5em }
.row { display: flex; flex-wrap: wrap; gap: 1rem 2rem; align-items: flex-start }
figure { flex: 1 1 420px; margin: 0 } figure svg { width: 100% }
svg text { fill: var(--ink); font-size: 12px } svg .soft { fill: var(--soft) }
svg line { stroke: var(--line) }
details { border-top: 1px solid var(--line); padding: .6rem 0 } summary { cursor: pointer; font-weight: 600 }
pre { white-space: pre-wrap; color: var(--soft); font-size: 12px }
"""


def ranked(comparison: Comparison) -> list[Outcome]:
    return sorted(comparison.recipes, key=lambda outcome: -outcome.accuracy)


def summary(comparison: Comparison) -> str:
    return (
        f"Trained on {comparison.train_examples:,} examples and tested on {comparison.test_examples:,}, "
        f"with {comparison.labels:,} labels. Times are CPU time on one core."
    )


def remarks(comparison: Comparison) -> list[str]:
    found = [f"{name} was left out: {cause}" for name, cause in comparison.failures.items()]
    if comparison.repeated:
        found.append(f"{comparison.repeated:,} test texts are training texts too, which flatters the figures")
    if comparison.test_examples < FEW_TESTED:
        found.append("with so few test texts, a lead of several points may be chance")
    return found


def cells(outcome: Outcome) -> tuple[str, ...]:
    return (
        outcome.recipe,
        *(f"{share:.1%}" for share in (outcome.accuracy, outcome.macro_f1, outcome.precision_at_95)),
        f"{outcome.train_seconds:,.2f} s",
        f"{float(f'{outcome.documents_per_second:.3g}'):,.0f}",
        f"{outcome.model_bytes / 1e6:.1f} MB",
    )


def _row(values: Iterable[object], tag: str = "td") -> str:
    return "".join(f"<{tag}>{text(value)}</{tag}>" for value in values)


def _dot(colour: str) -> str:
    return f'<i style="background:{colour}"></i>'


def _toml(outcome: Outcome) -> str:
    def inline(options: dict[str, object]) -> str:
        stated = ((key, value) for key, value in options.items() if value is not None)
        return ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in stated)

    return "\n".join(text(f"{slot} = {{ {inline(options)} }}") for slot, options in outcome.parts.items())


def _details(outcome: Outcome, colour: str, is_open: bool) -> str:
    confusions = "".join(
        f"<tr>{_row((each.true, each.predicted or plots.NO_ANSWER, f'{each.count:,}'))}</tr>"
        for each in outcome.evaluation.confusions[:SHOWN_CONFUSIONS]
    )
    head = f"<thead><tr>{_row(('True label', 'Answered', 'Times'), 'th')}</tr></thead>"
    return f"""<details{" open" * is_open}><summary>{_dot(colour)}{text(outcome.recipe)}</summary>
<p>It answered {outcome.answered:.1%} of the texts. Its confidence was off by
{outcome.calibration_error * 100:.1f} points on average.</p>
<div class="row"><div class="wide">{plots.confusion_matrix(outcome.evaluation)}</div>
{f"<table>{head}{confusions}</table>" if confusions else "<p>It made no mistake.</p>"}</div>
<pre>{_toml(outcome)}</pre></details>"""


def page(comparison: Comparison, corpus: str) -> str:
    coloured = list(zip(ranked(comparison), plots.colours(), strict=False))
    rows = "\n".join(
        f"<tr><th>{_dot(colour)}{text(outcome.recipe)}</th>{_row(cells(outcome)[1:])}</tr>"
        for outcome, colour in coloured
    )
    notes = "".join(f"<p>Note: {text(remark)}.</p>" for remark in remarks(comparison))
    details = "\n".join(_details(*each, is_open=not i) for i, each in enumerate(coloured))
    return f"""{OPENING}<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Recipes compared on {text(corpus)}</title>
<style>{_STYLE}</style>
<h1>Recipes compared on {text(corpus)}</h1>
<p>{summary(comparison)}</p>{notes}
<div class="wide"><table id="figures"><thead><tr>{_row(HEADERS, "th")}</tr></thead>
{rows}
</table></div>
<div class="row">
<figure><h2>Accuracy and speed</h2>{plots.accuracy_and_speed(coloured)}
<figcaption>Up and to the right is better.</figcaption></figure>
<figure><h2>Precision when answering the surest</h2>{plots.precision_curves(coloured)}
<figcaption>How often a recipe is right if people take its least confident texts.</figcaption></figure>
</div>
<h2>Confusion matrices</h2>
<p>A row is a true label and a column an answer. Colour is the share of the row.
Point at a cell for its count. Under each matrix is its recipe, ready to save as TOML.</p>
{details}
</html>
"""
