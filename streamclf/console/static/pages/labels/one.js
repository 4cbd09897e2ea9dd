// One label: its figures, the ways to change it, and its examples.

import { get, insist, newReceipt, post, repeat } from "../../parts/api.js";
import { askLabel } from "../../parts/choosing.js";
import { act, annotator, askName, complain, toast } from "../../parts/dialogs.js";
import { button, empty, fill, h, own } from "../../parts/dom.js";
import { follow } from "../../parts/follow.js";
import { number, percent, t, when } from "../../parts/language.js";
import { pagedTable, search, who } from "../../parts/listing.js";
import { marked, named } from "../../parts/reading.js";
import { levels } from "../../parts/search.js";
import { labelLink, weakBadge } from "./list.js";

const field = (title, control) => h("label.field", h("span", title), control);
const nameInput = (value, more) => h("input", { value, maxlength: 200, required: true, pattern: ".*\\S.*", ...more });
const changed = ({ examples, applied }) => (applied ? t.changed(number(examples)) : t.waits);

/** `asked` gives what to send once the person has agreed, with the `child` if it is the parent that changes. */
function relabel(call, words, body, asked) {
  const send = async () => {
    const [{ child, ...change }, here] = [asked(), location.hash];
    const answer = await post(call, change);
    if (answer.applied && location.hash === here) location.replace(labelLink(child ? `${answer.to} > ${child}` : answer.to));
    return answer;
  };
  return act({ title: words.title, why: [h("p", words.why), body], go: words.go, kind: "form" }, send, changed);
}

function rename({ name }) {
  const input = nameInput(name);
  relabel("rename", t.labels.rename, field(t.labels.rename.field, input), () => ({ label: name, to: input.value.trim() }));
}

function merge({ name }, all) {
  const others = all.map((other) => other.name).filter((other) => other !== name);
  const options = ["", ...others.sort((a, b) => a.localeCompare(b, t.locale))].map((value) => h("option", { value }, value));
  const select = h("select", { required: true }, options);
  relabel("merge", t.labels.merge, field(t.labels.merge.field(own(name)), select), () => ({ label: name, to: select.value }));
}

function reparent({ name }, all) {
  const words = t.labels.parent;
  const [parent, child = name] = levels(name);
  const parents = all.map((other) => levels(other.name)[0]).filter(Boolean);
  const siblings = parents.filter((other) => other === parent).length - 1;
  const input = nameInput(parent, { required: !parent, pattern: null, list: "parents" });
  const together = h("input", { type: "checkbox", onchange: () => (input.required = together.checked) });
  const body = [
    field(words.field, input),
    h("datalist", { id: "parents" }, [...new Set(parents)].map((value) => h("option", { value }))),
    siblings > 0 && h("label.tickbox", together, words.together(number(siblings))),
  ];
  relabel("rename", words, body, () => {
    const to = input.value.trim();
    return together.checked ? { label: parent, to, child } : { label: name, to: to ? `${to} > ${child}` : child };
  });
}

function describe({ name, keywords, description }) {
  const words = t.labels.describe;
  const phrases = h("textarea.lines", { rows: 3 }, keywords.join(t.comma));
  const sentence = h("textarea.lines", { rows: 2 }, description);
  const why = [h("p", words.why), field(words.keywords, phrases), field(words.description, sentence)];
  const send = () => post("describe", { labels: [{ label: name, keywords: phrases.value, description: sentence.value }] });
  act({ title: words.title, why, go: words.go, kind: "form" }, send, ({ applied }) => (applied ? t.start.saved : t.waits));
}

function remove({ name, examples }) {
  const send = async () => {
    const answer = await post("drop", { label: name });
    location.replace("#labels");
    return answer;
  };
  act({ ...t.labels.drop, why: t.labels.drop.why(number(examples)), kind: "form" }, send, changed);
}

async function mend(key) {
  const by = annotator() ?? (await askName());
  const reading = by && (await get("example", { key }));
  const label = reading && (await askLabel(t.try.correct, reading, reading.given, h("div.whole", marked(reading))));
  if (!label) return;
  const asked = { key, label, shown: reading.given, annotator: by, receipt: newReceipt() };
  toast(t.try.saved(named((await insist("rule-on", asked, () => {})).label)));
}

export function oneLabel(root, name, signal) {
  const words = t.labels;
  const top = h("section.panel.label");
  const query = search(words.findExample, () => examples.show(0));
  const row = ({ key, text, labels, annotator: by, time }) =>
    h(
      "tr",
      h("td.wraps", own(text), labels.length > 1 && h("p.note", named(labels))),
      h("td.set", who(by)),
      h("td.note", when(1000 * time)),
      h("td.actions", button(words.mend, () => mend(key).catch(complain))),
    );
  const load = (offset) => post("examples", { label: name, query: query.value, offset });
  const examples = pagedTable(load, words.exampleColumns, row, words.noExamples);
  const page = h("div.stack", top, h("section.panel", h("header", h("h2", words.examples), h("span.note"), query), examples.element));

  function draw({ labels }) {
    const label = labels.find((each) => each.name === name);
    if (!label) return void fill(root, h("section.panel", empty(own(name), words.gone, h("a.button", { href: "#labels" }, words.all))));
    const { scores, keywords, description } = label;
    const figures = [number(label.examples), ...[scores?.precision, scores?.recall, scores?.f1].map((share) => percent(share))];
    const ways = [[words.rename, rename], [words.merge, labels.length > 1 && merge], [words.parent, reparent], [words.describe, describe], [words.drop, remove]];
    fill(
      top,
      h("header", h("h2", own(name)), h("span.note", label.weak && weakBadge()), ways.map(([{ open }, way]) => way && button(open, () => way(label, labels)))),
      h("dl.figures", figures.map((value, at) => h("div", h("dt", words.columns[at + 1].slice(1)), h("dd", value)))),
      label.weak && h("p.note", words.weakWhy),
      description && h("p.note", own(description)),
      keywords.length > 0 && h("p.note.chips", words.describe.keywords, keywords.map((word) => h("mark", { "--strength": 0.2 }, own(word)))),
    );
    if (!page.isConnected) fill(root, page);
  }

  follow(root, () => get("labels"), draw, 1000, signal);
  // The rest of the page says when the console cannot be reached.
  repeat(() => document.hidden || examples.show(undefined, () => {}), 2000, signal);
}
