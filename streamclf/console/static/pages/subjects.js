// New subjects: groups of documents that no label covers, to name in one step or to wave away.

import { events, get, insist, newReceipt, post, store } from "../parts/api.js";
import { askLabel, showWhole } from "../parts/choosing.js";
import { annotator, askName, complain } from "../parts/dialogs.js";
import { badge, button, empty, fill, h, own } from "../parts/dom.js";
import { follow } from "../parts/follow.js";
import { number, percent, t } from "../parts/language.js";
import { named } from "../parts/reading.js";
import { noModel } from "../parts/stages.js";

// Only documents that are on show get the label.
const SHOWN_AT_ONCE = 20;
// By group: what was unticked, how many are on show, and the label that was saved. It outlasts the page.
const work = new Map();
events.addEventListener("locked", () => work.clear());

function group(subject, touch) {
  const words = t.subjects;
  const { terms, size, share, trend, documents } = subject;
  const [list, footer] = [h("ul.members"), h("footer")];
  if (!work.has(subject.id)) work.set(subject.id, { strays: new Set(), shown: SHOWN_AT_ONCE, saved: null });
  const mine = work.get(subject.id);
  const chosen = () => documents.slice(0, mine.shown).map(({ source }) => source).filter((source) => !mine.strays.has(source));
  const go = button("", teach, "primary");
  const more = button(words.more, () => extend(SHOWN_AT_ONCE), "link");
  const form = h("div.choice", go, button(words.notOurs, () => ignore(true)));

  function count() {
    fill(go, words.label(number(chosen().length)));
    go.disabled = !chosen().length;
  }

  function row({ source, text, cut }) {
    const onchange = () => {
      if (!mine.strays.delete(source)) mine.strays.add(source);
      count();
    };
    return h(
      "li",
      h("label", h("input", { type: "checkbox", checked: !mine.strays.has(source), onchange }), own(text)),
      cut && button(t.review.whole, () => showWhole(source, source), "link"),
    );
  }

  function extend(by) {
    mine.shown += by;
    fill(list, documents.slice(0, mine.shown).map(row));
    more.hidden = mine.shown >= documents.length;
    count();
  }

  /** With an `outcome`, the group is closed and shows only that. */
  function show(outcome, undo) {
    body.hidden = Boolean(outcome);
    fill(footer, outcome ? h("p.outcome", { role: "status" }, outcome, undo && button(t.review.undo, undo, "link")) : form);
  }

  async function change(write, otherwise) {
    const waiting = () => show(h("span.warn", t.review.states.unconfirmed));
    show(h("span", t.review.states.saving));
    try {
      await write(waiting);
    } catch (error) {
      complain(error);
      otherwise();
    }
  }

  async function teach() {
    const by = annotator() ?? (await askName());
    const label = by && (await askLabel(t.review.labelAs(chosen().length), { multi_label: store.state.multi_label }));
    if (!label) return;
    const asked = { annotator: by, label, sources: chosen(), receipt: newReceipt() };
    change(async (waiting) => taught(await insist("label", asked, waiting)), show);
  }

  function taught(answer) {
    mine.saved = answer;
    if (!answer) return show();
    const takeBack = (waiting) => insist("undo", { session: "subjects", receipt: answer.receipt }, waiting).then(() => taught(null));
    show(h("span.good", words.named(number(answer.count), named(answer.label))), () => change(takeBack, () => taught(answer)));
  }

  const settle = (ignored) => (ignored ? show(h("span", words.ignored), () => ignore(false)) : show());
  const ignore = (ignored) =>
    change(() => post("ignore", { subject: subject.id, ignored }).then(() => settle(ignored)), () => settle(!ignored));

  const body = h("div.body", h("p.note", words.untick), list, more);
  extend(0);
  if (mine.saved) taught(mine.saved);
  else settle(subject.ignored);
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
  const page = h("div.stack", h("div.heading", h("h2", t.pages.subjects), h("span.note", words.why), note, again), groups);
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
