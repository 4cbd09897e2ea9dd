// New subjects: groups of documents that no label covers, to name in one step or to wave away.

import { get, insist, newReceipt, post, store } from "../parts/api.js";
import { annotator, askName, complain } from "../parts/dialogs.js";
import { badge, button, empty, fill, h, own } from "../parts/dom.js";
import { follow } from "../parts/follow.js";
import { number, percent, t } from "../parts/language.js";
import { named } from "../parts/reading.js";
import { noModel } from "../parts/stages.js";

// Only documents that are on show get the label.
const SHOWN_AT_ONCE = 20;

function group(subject, touch) {
  const words = t.subjects;
  const { terms, size, share, trend, documents } = subject;
  const [list, footer] = [h("ul.members"), h("footer")];
  const chosen = () => [...list.querySelectorAll(":checked")].map(({ value }) => value);
  const name = h("input", {
    required: true,
    pattern: ".*\\S.*",
    maxlength: 200,
    list: "known-labels",
    placeholder: words.name,
    "aria-label": words.name,
  });
  const go = h("button.primary");
  const more = button(words.more, extend, "link");
  const form = h("form.inline", { onsubmit: teach }, name, go, button(words.notOurs, () => ignore(true)));

  function count() {
    fill(go, words.label(number(chosen().length)));
    go.disabled = !chosen().length;
  }

  function extend() {
    const row = ({ source, text }) =>
      h("li", h("label", h("input", { type: "checkbox", checked: true, value: source, onchange: count }), own(text)));
    list.append(...documents.slice(list.children.length).slice(0, SHOWN_AT_ONCE).map(row));
    more.hidden = list.children.length >= documents.length;
    count();
  }

  /** With an `outcome`, the group is closed and shows only that. */
  function show(outcome, undo) {
    body.hidden = Boolean(outcome);
    fill(footer, outcome ? h("p.outcome", { role: "status" }, outcome, undo && button(t.review.undo, undo, "link")) : form);
  }

  async function change(work, otherwise) {
    const waiting = () => show(h("span.warn", t.review.states.unconfirmed));
    show(h("span", t.review.states.saving));
    try {
      await work(waiting);
    } catch (error) {
      complain(error);
      otherwise();
    }
  }

  async function teach(event) {
    event.preventDefault();
    const by = annotator() ?? (await askName());
    if (!by) return;
    const label = store.state.multi_label ? [name.value] : name.value;
    const asked = { annotator: by, label, sources: chosen(), receipt: newReceipt() };
    change(async (waiting) => taught(await insist("label", asked, waiting)), show);
  }

  function taught(answer) {
    const takeBack = (waiting) => insist("undo", { session: "subjects", receipt: answer.receipt }, waiting).then(() => show());
    show(h("span.good", words.named(number(answer.count), named(answer.label))), () => change(takeBack, () => taught(answer)));
  }

  const settle = (ignored) => (ignored ? show(h("span", words.ignored), () => ignore(false)) : show());
  const ignore = (ignored) =>
    change(() => post("ignore", { subject: subject.id, ignored }).then(() => settle(ignored)), () => settle(!ignored));

  const body = h("div.body", h("p.note", words.untick), list, more);
  extend();
  settle(subject.ignored);
  return h(
    "section.panel.subject",
    { onclick: touch, oninput: touch },
    h(
      "header",
      h("h2.chips", terms.map((term) => h("mark", { "--strength": 0.3 }, own(term)))),
      trend?.rising && badge(words.rising, "warn", words.trend(percent(trend.recent), percent(trend.earlier))),
      h("span.note", words.size(number(size), percent(share))),
    ),
    body,
    footer,
  );
}

export function subjects(root, signal) {
  const words = t.subjects;
  const [note, groups] = [h("span.note"), h("div.stack")];
  const again = button(words.again, () => show());
  const known = h("datalist", { id: "known-labels" });
  const page = h("div.stack", h("div.heading", h("h2", t.pages.subjects), h("span.note", words.why), note, again), groups, known);
  let latest;
  let touched = false;

  function show() {
    const { subjects: found, fresh } = latest;
    touched = false;
    again.hidden = true;
    const open = found.filter(({ ignored }) => !ignored);
    fill(
      groups,
      !open.length && h("section.panel", fresh ? empty(words.none, words.noneWhy) : empty(words.looking, words.lookingWhy)),
      [...open, ...found.filter(({ ignored }) => ignored)].map((subject) => group(subject, () => (touched = true))),
    );
    fill(known, store.state.labels.map(({ name }) => h("option", { value: name })));
  }

  function draw(answer) {
    if (!answer.model) return void fill(root, h("section.panel", noModel()));
    const outline = (found) => JSON.stringify(found?.subjects.map(({ id }) => id));
    const changed = outline(latest) !== outline(answer) || !answer.subjects.length;
    latest = answer;
    fill(note, !answer.fresh && answer.subjects.length > 0 && words.looking);
    // Someone who has begun on a group keeps it, whatever a later look finds.
    if (touched) again.hidden &&= !changed;
    else if (changed) show();
    if (!page.isConnected) fill(root, page);
  }

  follow(root, () => get("subjects"), draw, 1000, signal);
}
