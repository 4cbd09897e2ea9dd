// Examples whose label is in doubt, one at a time: Enter confirms it, and any other choice mends it.

import { get, insist, newReceipt, post } from "../../parts/api.js";
import { annotator, askName, complain } from "../../parts/dialogs.js";
import { badge, button, empty, fill, h } from "../../parts/dom.js";
import { follow } from "../../parts/follow.js";
import { number, percent, t, when } from "../../parts/language.js";
import { opinion } from "../../parts/listing.js";
import { labelPicker, listen } from "../../parts/picker.js";
import { marked, named } from "../../parts/reading.js";

export function doubts(root, signal) {
  const words = t.doubts;
  const picker = labelPicker(choose);
  const [sheet, note, outcome] = [h("article.panel.sheet"), h("span.note"), h("p.outcome", { role: "status" })];
  const undoButton = button([h("kbd", "←"), t.review.undo], undo);
  const skipButton = button([t.review.skip, h("kbd", "→")], skip);
  const again = button(words.again, () => post("doubts", { again: true }).then(restart, complain));
  const choices = h("section.panel.choices", h("header", h("h2", t.try.correct)), picker.element, outcome, h("footer", undoButton, skipButton));
  const keys = h("p.keys", words.keys.map(([key, meaning]) => h("span", h("kbd", key), meaning)));
  const page = h("div.stack", h("div.heading", note, again), h("div.desk", h("div.main", sheet), h("div.side", choices, keys)));
  // What was done, oldest first. A skip has no `label`.
  let done = [];
  let [listing, card, busy] = [null, null, false];

  function restart() {
    done = done.filter(({ label }) => label);
    if (!card) step(advance);
    reload();
  }

  function view({ suggested, reading }) {
    return [
      h("header", suggested ? badge(words.suspect, "warn") : badge(words.disputed, "bad")),
      h("p.why.note", suggested ? words.suspectWhy(named(reading.given), named(suggested)) : words.disputedWhy),
      h("div.body", marked(reading)),
      h("footer", h("div", reading.opinions.map(opinion))),
    ];
  }

  function show(next) {
    card = next;
    const { progress, audit } = listing;
    const skipped = done.some(({ label }) => !label);
    const nothing = progress === null ? empty(words.none, skipped ? words.skipped : audit.examples ? words.noneWhy : words.noExamples) : empty(words.auditing(percent(progress, 0)), words.auditingWhy);
    fill(sheet, card ? view(card) : nothing);
    sheet.dataset.key = card?.key ?? "";
    picker.element.inert = skipButton.disabled = !card;
    undoButton.disabled = !done.length;
    // The rows are the suggestion, then what people said, so that a digit reaches each.
    const first = card ? [card.suggested ?? [], card.reading.opinions.flatMap(({ labels }) => labels ?? []).reverse()].flat() : [];
    picker.show(card && { multi_label: card.reading.multi_label, scores: first.map((label) => ({ label })) }, card?.reading.given);
    picker.focus();
  }

  /** One step at a time: keys do nothing until the next example is on show. */
  async function step(work) {
    if (busy) return;
    busy = true;
    try {
      await work(() => fill(outcome, h("span.warn", t.review.states.unconfirmed)));
    } catch (error) {
      fill(outcome);
      complain(error);
    }
    busy = false;
  }

  async function advance() {
    const next = listing.doubts.find(({ key }) => !done.some((past) => past.key === key));
    card = null;
    show(next && { ...next, reading: await get("example", { key: next.key }) });
  }

  function choose(label) {
    step(async (waiting) => {
      const by = card && (annotator() ?? (await askName()));
      if (!by) return;
      const answer = await insist("rule-on", { key: card.key, label, annotator: by, receipt: newReceipt() }, waiting);
      done.push({ ...card, ...answer });
      fill(outcome, h("span.good", (answer.receipt ? words.mended : words.confirmed)(named(answer.label))));
      await advance();
    });
  }

  function skip() {
    step(async () => {
      if (!card) return;
      done.push(card);
      fill(outcome);
      await advance();
    });
  }

  function undo() {
    step(async (waiting) => {
      if (!done.length) return;
      const { label, receipt, ...last } = done.at(-1);
      if (receipt) await insist("undo", { session: "doubts", receipt }, waiting);
      if (label) await insist("reopen", { key: last.key }, waiting);
      done.pop();
      fill(outcome);
      show(last);
    });
  }

  function draw(answer) {
    const { count, audit, progress } = (listing = answer);
    fill(note, progress === null ? words.found(number(count), when(1000 * audit.time), number(audit.examples)) : words.auditing(percent(progress, 0)));
    again.disabled = progress !== null;
    if (!page.isConnected) fill(root, page);
    if (!card) step(advance);
  }

  listen(picker, ({ key }) => ({ ArrowLeft: undo, ArrowRight: skip })[key], undo, signal);
  const reload = follow(root, () => post("doubts", {}), draw, 1000, signal);
}
