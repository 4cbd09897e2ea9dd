// One version's scores: by class, and which classes, or sets of them, it takes for which.

import { h, meter, own, panel, table } from "../parts/dom.js";
import { number, percent, t } from "../parts/language.js";
import { named } from "../parts/reading.js";

const MATRIX_CLASSES = 14;
const MISTAKES = 15;

function classes(scores) {
  const row = ([name, { precision, recall, f1, support }]) =>
    h(
      "tr",
      h("td.name", own(name)),
      [percent(precision), percent(recall), [meter(f1), percent(f1)], number(support)].map((cell) =>
        h("td.number", cell),
      ),
    );
  const weakestFirst = Object.entries(scores.classes).sort((a, b) => a[1].f1 - b[1].f1);
  return panel(t.models.classes, t.models.classesNote, table(t.models.classColumns, weakestFirst.map(row)));
}

function matrix(scores) {
  const words = t.models;
  const all = new Map(Object.entries(scores.classes));
  // Confusions come largest first, so with many classes these are the ones most mixed up.
  const confused = scores.confusions.flatMap((one) => [one.true, one.predicted]);
  const kept = new Set(
    [...new Set([...confused, ...all.keys()])].filter((name) => all.has(name)).slice(0, MATRIX_CLASSES),
  );
  const names = [...all.keys()].filter((name) => kept.has(name));
  const counts = new Map(
    scores.confusions.map((one) => [JSON.stringify([one.true, one.predicted]), one.count]),
  );
  const columns = confused.includes(null) ? [...names, null] : names;

  function cell(truth, answer) {
    const { support, recall } = all.get(truth);
    const count =
      truth === answer ? Math.round(support * recall) : (counts.get(JSON.stringify([truth, answer])) ?? 0);
    const title = `${truth} → ${answer ?? t.try.noAnswer}: ${number(count)}`;
    const share = Math.sqrt(count / (support || 1));
    return h(
      truth === answer ? "td.right" : "td.wrong",
      { "--share": share, title },
      count ? number(count) : "",
    );
  }

  const head = h(
    "tr",
    h("td"),
    columns.map((name) =>
      h("th", { scope: "col" }, name === null ? h("bdi.note", t.try.noAnswer) : own(name)),
    ),
  );
  const rows = names.map((truth) =>
    h(
      "tr",
      h("th", { scope: "row" }, own(truth)),
      columns.map((answer) => cell(truth, answer)),
    ),
  );
  const upright = names.some((name) => name.length > 3);
  return panel(
    words.matrix,
    words.matrixNote,
    h(
      "div.scrolls",
      h(upright ? "table.matrix.upright" : "table.matrix", h("thead", head), h("tbody", rows)),
    ),
    all.size > names.length && h("p.note", words.mostConfused(names.length, all.size)),
  );
}

/** A wrong set has no one cell in a matrix of labels. */
function mistakes({ confusions }) {
  const words = t.models;
  const row = (one) =>
    h(
      "tr",
      h("td.set", named(one.true)),
      h("td.set", one.predicted ? named(one.predicted) : h("span.note", t.try.noAnswer)),
      h("td.number", number(one.count)),
    );
  return panel(
    words.mistakes,
    words.mistakesNote,
    confusions.length
      ? table(words.mistakeColumns, confusions.slice(0, MISTAKES).map(row))
      : h("p.note.nothing", words.noMistakes),
  );
}

export function scoresView(scores, multiLabel) {
  return scores
    ? h("div.pair.scores", classes(scores), multiLabel ? mistakes(scores) : matrix(scores))
    : h("section.panel", h("p.note.nothing", t.models.noScores));
}
