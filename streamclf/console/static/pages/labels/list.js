// Every label with its examples and scores.

import { get, store } from "../../parts/api.js";
import { act } from "../../parts/dialogs.js";
import { badge, button, empty, fill, h, meter, own, table } from "../../parts/dom.js";
import { follow } from "../../parts/follow.js";
import { number, percent, t } from "../../parts/language.js";
import { search } from "../../parts/listing.js";
import { labelNamer } from "../../parts/naming.js";
import { matching } from "../../parts/search.js";

const ROWS = 500;
// Kept while one label is looked at.
const view = { query: "", order: "examples" };
const ORDERS = {
  examples: () => 0,
  weakest: (a, b) => b.weak - a.weak || (a.scores?.f1 ?? 2) - (b.scores?.f1 ?? 2),
  name: (a, b) => a.name.localeCompare(b.name, t.locale, { numeric: true }),
};

export const labelLink = (name) => `#labels?${new URLSearchParams({ name })}`;
export const weakBadge = () => badge(t.labels.weak, "warn", t.labels.weakWhy);

function row({ name, examples, scores, weak, keywords, rules }) {
  return h(
    "tr",
    h(
      "td.set.lead",
      h("a", { href: labelLink(name) }, own(name)),
      weak && weakBadge(),
      rules > 0 && badge(t.labels.ruled(number(rules))),
    ),
    h("td.number", number(examples)),
    h("td.number", percent(scores?.precision)),
    h("td.number", percent(scores?.recall)),
    h("td.number", scores && meter(scores.f1), percent(scores?.f1)),
    h("td.note.wraps.narrow", keywords.length > 0 && own(keywords.join(t.comma))),
  );
}

export function labelList(root, signal) {
  const words = t.labels;
  const [summary, body] = [h("span.note"), h("div")];
  let labels = [];

  function add() {
    const namer = labelNamer();
    act({ title: words.add, why: namer.element, go: t.start.save, kind: "form" }, namer.save, ({ applied }) => (applied ? t.start.saved : t.waits));
  }

  function redraw() {
    const byName = new Map(labels.map((label) => [label.name, label]));
    const found = matching([...byName.keys()], view.query, store.state.labels).map((name) => byName.get(name));
    const weak = labels.filter((label) => label.weak).length;
    fill(summary, words.summary(number(labels.length), number(weak)));
    if (!labels.length) return void fill(body, empty(words.none, words.noneWhy));
    fill(
      body,
      found.length ? table(words.columns, found.sort(ORDERS[view.order]).slice(0, ROWS).map(row)) : h("p.note.nothing", words.noMatch),
      found.length > ROWS && h("p.note", t.picker.more(number(found.length - ROWS))),
    );
  }

  const set = (name) => (event) => {
    view[name] = event.target.value;
    redraw();
  };
  const orders = Object.keys(ORDERS).map((value) => h("option", { value, selected: value === view.order }, words.orders[value]));
  const page = h(
    "section.panel",
    h(
      "header",
      h("h2", t.pages.labels),
      summary,
      search(words.find, set("query"), view.query),
      h("select", { "aria-label": words.order, onchange: set("order") }, orders),
      button(words.add, add),
    ),
    body,
  );

  function draw(answer) {
    ({ labels } = answer);
    redraw();
    if (!page.isConnected) fill(root, page);
  }

  follow(root, () => get("labels"), draw, 2000, signal);
}
