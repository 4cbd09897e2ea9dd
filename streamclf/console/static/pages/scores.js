// One version's scores: by class, and which classes, or sets of them, it takes for which.

import { h, meter, own, panel, table } from "../parts/dom.js";
import { number, percent, t } from "../parts/language.js";
import { named } from "../parts/reading.js";

const MATRIX_CLASSES = 12;
const MISTAKES = 15;
const OTHERS = Symbol("others");
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

function classes(scores) {
  const row = ([name, { precision, recall, f1, support }]) =>
    h(
      "tr",
      h("td.set", own(name)),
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
  // The labels that are not shown share a row and a column, so that every mistake is in some cell.
  const place = (name) => (name === null || kept.has(name) ? name : OTHERS);
  const rest = all.size > names.length ? [OTHERS] : [];
  const columns = [...names, ...rest, ...(confused.includes(null) ? [null] : [])];
  const caption = (name) => (name === null ? t.try.noAnswer : name === OTHERS ? words.otherLabels(all.size - names.length) : name);
  const heading = (name, scope) => h("th", { scope }, typeof name === "string" ? own(name) : h("bdi.note", caption(name)));

  function cell(truth, answer) {
    const row = [...all].filter(([name]) => place(name) === truth).map(([, one]) => one);
    const right = truth === answer && truth !== OTHERS;
    const wrong = scores.confusions.filter((one) => place(one.true) === truth && place(one.predicted) === answer);
    const count = right ? Math.round(row[0].support * row[0].recall) : sum(wrong.map((one) => one.count));
    const title = `${caption(truth)} → ${caption(answer)}: ${number(count)}`;
    const share = Math.sqrt(count / (sum(row.map(({ support }) => support)) || 1));
    return h(
      right ? "td.right" : "td.wrong",
      { "--share": share, title },
      count ? number(count) : "",
    );
  }

  const head = h(
    "tr",
    h("td"),
    columns.map((name) => heading(name, "col")),
  );
  const rows = [...names, ...rest].map((truth) =>
    h(
      "tr",
      heading(truth, "row"),
      columns.map((answer) => cell(truth, answer)),
    ),
  );
  const upright = rest.length > 0 || names.some((name) => name.length > 3);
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
