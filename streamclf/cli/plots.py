"""The plots of the comparison report, as inline SVG."""

import html
import math
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

from streamclf.cli.output import printable
from streamclf.learning.comparison import Outcome
from streamclf.learning.evaluation import Evaluation

Coloured = Sequence[tuple[Outcome, str]]

NO_ANSWER = "(no answer)"
MOST_LABELS = 80  # in a matrix
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 520, 340, 44, 500, 14, 296
_LETTER, _LINE = 7, 14  # pixels
_RIGHT_COLOUR, _WRONG_COLOUR = "#2b7bba", "#d9482b"


def text(value: object) -> str:
    return html.escape(printable(value))


def colours() -> Iterator[str]:
    return cycle(("#2b7bba", "#e08a00", "#1a9e77", "#d9482b", "#9467bd", "#8c6d4f", "#e377c2", "#7f8c98"))


@dataclass(frozen=True)
class _Axis:
    title: str
    ticks: dict[float, str]
    start: int
    end: int

    def __call__(self, value: float) -> float:
        low, high = min(self.ticks), max(self.ticks)
        return round(self.start + (value - low) / (high - low) * (self.end - self.start), 1)


def _shares(title: str, values: Sequence[float]) -> _Axis:
    low, high = 100 * min(values), 100 * max(values)
    step = next(step for step in (1, 2, 5, 10, 20) if high - low <= 6 * step)
    last = max(math.ceil(high / step), 1)
    ticks = range(min(math.floor(low / step), last - 1) * step, last * step + 1, step)
    return _Axis(title, {tick / 100: f"{tick}%" for tick in ticks}, _BOTTOM, _TOP)


def _chart(x: _Axis, y: _Axis, marks: list[str]) -> str:
    grid = [
        f'<line x1="{x(at)}" x2="{x(at)}" y1="{_TOP}" y2="{_BOTTOM}"/>'
        f'<text class="soft" x="{x(at)}" y="{_BOTTOM + 18}" text-anchor="middle">{name}</text>'
        for at, name in x.ticks.items()
    ] + [
        f'<line x1="{_LEFT}" x2="{_RIGHT}" y1="{y(at)}" y2="{y(at)}"/>'
        f'<text class="soft" x="{_LEFT - 8}" y="{y(at) + 4}" text-anchor="end">{name}</text>'
        for at, name in y.ticks.items()
    ]
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{y.title} by {x.title.lower()}">'
        f'{"".join(grid + marks)}<text class="soft" x="{(_LEFT + _RIGHT) // 2}" y="{_HEIGHT - 4}" '
        f'text-anchor="middle">{x.title}</text></svg>'
    )


def _width(label: str) -> int:
    return sum(_LETTER * (1 + (unicodedata.east_asian_width(letter) in "WF")) for letter in label)


def _short(label: str, pixels: int) -> str:
    kept = label = printable(label)
    while _width(kept := kept[:pixels]) > pixels:
        kept = kept[:-1]
    return label if kept == label else kept + "…"


def accuracy_and_speed(outcomes: Coloured) -> str:
    logs = [math.log10(outcome.documents_per_second) for outcome, _ in outcomes]
    powers = range(math.floor(min(logs)), math.floor(max(logs)) + 2)
    names = {float(n): f"{10 ** (n % 3)}{' kMG'[n // 3]}" if 0 <= n < 12 else f"1e{n}" for n in powers}
    x = _Axis("Documents a second", names, _LEFT, _RIGHT)
    y = _shares("Accuracy", [outcome.accuracy for outcome, _ in outcomes])
    marks, taken = [], list[tuple[float, float, float]]()
    for (outcome, colour), log in zip(outcomes, logs, strict=True):
        name, across, up = _short(outcome.recipe, 150), x(log), y(outcome.accuracy)
        start = across + 9 if across + 9 + _width(name) < _WIDTH else across - 9 - _width(name)
        end, line = start + _width(name), up
        # A name moves down until it is clear of those before it.
        while any(start < right and left < end and abs(line - at) < _LINE for left, right, at in taken):
            line += 2
        taken.append((start, end, line))
        place = f'x="{start}"' if start > across else f'x="{end}" text-anchor="end"'
        marks.append(
            f'<circle cx="{across}" cy="{up}" r="5.5" fill="{colour}"><title>{text(outcome.recipe)}</title>'
            f'</circle><text {place} y="{line + 4}" style="fill:{colour}">{text(name)}</text>'
        )
    return _chart(x, y, marks)


def precision_curves(outcomes: Coloured) -> str:
    x = _Axis("Share of the texts that is answered", {n: f"{n}%" for n in range(20, 101, 20)}, _LEFT, _RIGHT)
    curves = [{at: value for at, value in each.precision.items() if at >= 20} for each, _ in outcomes]
    y = _shares("Precision", [value for curve in curves for value in curve.values()])
    marks = [
        f'<polyline points="{" ".join(f"{x(at)},{y(value)}" for at, value in curve.items())}" fill="none" '
        f'stroke="{colour}" stroke-width="2.2"><title>{text(outcome.recipe)}</title></polyline>'
        for (outcome, colour), curve in zip(outcomes, curves, strict=True)
    ]
    return _chart(x, y, marks)


def confusion_matrix(evaluation: Evaluation) -> str:
    """Of many labels, those with the most mistakes have a row and a column, and the others share a column."""
    mistakes = Counter[str]()
    for each in evaluation.confusions:
        mistakes[each.true] += each.count
    labels = sorted(sorted(evaluation.classes, key=lambda label: -mistakes[label])[:MOST_LABELS])
    place = {label: i for i, label in enumerate(labels)}
    columns = [*labels, NO_ANSWER, "(other labels)"][
        : len(labels) + 1 + (len(evaluation.classes) > len(labels))
    ]
    counts = Counter({(i, i): evaluation.classes[name].support - mistakes[name] for name, i in place.items()})
    for each in evaluation.confusions:
        if each.true in place:
            column = len(labels) if each.predicted is None else place.get(each.predicted, len(labels) + 1)
            counts[place[each.true], column] += each.count

    names = [_short(name, 170) for name in columns]
    margin = max(map(_width, names)) + 12
    cell = max(11, min(40, (1000 - margin) // len(columns)))
    turn = -60 if cell >= 18 else -90
    font = f'style="font-size:{min(cell - 1, 12)}px"'
    marks = []
    for i, (label, name) in enumerate(zip(columns, names, strict=True)):
        middle, content = margin + i * cell + cell // 2 + 4, f"<title>{text(label)}</title>{text(name)}"
        marks.append(
            f'<text {font} transform="translate({middle} {margin - 6}) rotate({turn})">{content}</text>'
        )
        if i < len(labels):
            marks.append(f'<text {font} x="{margin - 6}" y="{middle}" text-anchor="end">{content}</text>')
    right, bottom = margin + len(columns) * cell, margin + len(labels) * cell
    marks += [
        f'<line x1="{x}" x2="{x}" y1="{margin}" y2="{bottom}"/>' for x in range(margin, right + 1, cell)
    ]
    marks += [
        f'<line x1="{margin}" x2="{right}" y1="{y}" y2="{y}"/>' for y in range(margin, bottom + 1, cell)
    ]
    for (row, column), count in (+counts).items():
        x, y, support = margin + column * cell, margin + row * cell, evaluation.classes[labels[row]].support
        colour = _RIGHT_COLOUR if row == column else _WRONG_COLOUR
        number = f'<text x="{x + cell // 2}" y="{y + cell // 2 + 4}" text-anchor="middle">{count}</text>'
        marks.append(
            f"<g><title>{text(labels[row])} → {text(columns[column])}: {count:,} of {support:,}</title>"
            f'<rect x="{x}" y="{y}" width="{cell}" height="{cell}" fill="{colour}" '
            f'fill-opacity="{0.08 + 0.67 * math.sqrt(count / support):.2f}"/>'
            f"{number if cell >= max(18, _LETTER * len(str(count))) else ''}</g>"
        )
    size = f'width="{right + margin // 2}" height="{bottom + 2}"'
    return f'<svg class="matrix" {size} role="img" aria-label="Confusion matrix">{"".join(marks)}</svg>'
