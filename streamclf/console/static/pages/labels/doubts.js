// Examples whose label is in doubt, one at a time: Enter confirms it, and any other choice mends it.

import { events, get, insist, newReceipt, post } from "../../parts/api.js";
import { annotator, askName, complain } from "../../parts/dialogs.js";
import { badge, button, empty, fill, h } from "../../parts/dom.js";
import { follow } from "../../parts/follow.js";
import { number, percent, t, when } from "../../parts/language.js";
import { opinion } from "../../parts/listing.js";
import { labelPicker, listen } from "../../parts/picker.js";
import { marked, named } from "../../parts/reading.js";

// The next examples are here before they are wanted, so that no key waits for Kafka.
const HELD = 4;
// What was done, oldest first, outlasts a visit to another page. A skip has no `label`.
let done = [];
events.addEventListener("locked", () => (done = []));
// Writes go one at a time, so that an undo cannot overtake what it takes back.
let turn = Promise.resolve();

const sameSet = (a, b) => JSON.stringify([a].flat().sort()) === JSON.stringify([b].flat().sort());

export function doubts(root, signal) {
  const words = t.doubts;
  const picker = labelPicker(choose);
  const [sheet, note, outcome, keys] = [h("article.panel.sheet"), h("span.note"), h("p.outcome", { role: "status" }), h("p.keys")];
  const undoButton = button([h("kbd", "←"), t.review.undo], undo);
  const skipButton = button([t.review.skip, h("kbd", "→")], skip);
  const again = button(words.again, () => post("doubts", { again: true }).then(restart, complain));
  const choices = h("section.panel.choices", h("header", h("h2", t.try.correct)), picker.element, outcome, h("footer", undoButton, skipButton));
  const page = h("div.stack.doubts", h("div.heading", note, again), h("div.desk", h("div.main", sheet), h("div.side", choices, keys)));
  let [listing, cards, shown, fetching] = [null, [], undefined, false];
  const inTurn = (work) => (turn = turn.then(work).catch(complain).finally(draw));
  const waiting = () => fill(outcome, h("span.warn", t.review.states.unconfirmed));
  const unseen = () => listing.doubts.find(({ key }) => ![...done, ...cards].some((other) => other.key === key));

  function restart() {
    done = done.filter(({ label }) => label);
    reload();
  }

  async function refill() {
    if (fetching) return;
    fetching = true;
    for (let next; cards.length < HELD && !signal.aborted && (next = unseen()); draw()) {
      const reading = await get("example", { key: next.key }).catch(() => null);
      if (!reading) break;
      cards.push({ ...next, reading });
    }
    fetching = false;
  }

  /** The rows are the suggestion, then what people said, so that a digit reaches each. */
  function offer({ suggested, reading }, labels) {
    const first = [suggested ?? [], reading.opinions.flatMap((each) => each.labels ?? []).reverse()].flat();
    picker.show({ multi_label: reading.multi_label, pieces: reading.pieces, scores: first.map((label) => ({ label })) }, labels);
    picker.focus();
  }

  const suggest = () => cards[0]?.suggested && offer(cards[0], cards[0].suggested);

  function view({ suggested, reading, stands }) {
    const why = suggested ? words.suspectWhy(named(reading.given), named(suggested)) : words.disputedWhy;
    return [
      h("header", suggested ? badge(words.suspect, "warn") : badge(words.disputed, "bad")),
      stands ? h("p.banner.warn", t.review.stands) : h("p.why.note", why),
      h("div.body", marked(reading)),
      h("footer", h("div", reading.opinions.map(opinion)), suggested && button([words.suggest, h("kbd", "=")], suggest)),
    ];
  }

  function nothing() {
    const { progress, audit } = listing;
    if (progress !== null) return empty(words.auditing(percent(progress, 0)), words.auditingWhy);
    if (unseen()) return empty(t.review.looking);
    return empty(words.none, done.some(({ label }) => !label) ? words.skipped : audit.examples ? words.noneWhy : words.noExamples);
  }

  function draw() {
    const [card] = cards;
    undoButton.disabled = !done.length;
    if (!card) fill(sheet, nothing());
    if (shown === (shown = card ?? null)) return;
    picker.element.inert = skipButton.disabled = !card;
    fill(keys, (card?.reading.multi_label ? words.setKeys : words.keys).map(([key, meaning]) => h("span", h("kbd", key), meaning)));
    if (!card) return picker.show(null);
    fill(sheet, view(card));
    offer(card, card.reading.given);
  }

  function leave(entry) {
    done.push(Object.assign(entry, cards.shift()));
    draw();
    refill();
    return entry;
  }

  async function choose(label) {
    const [card] = cards;
    if (!card || !(annotator() ?? (await askName())) || card !== cards[0]) return;
    const asked = { key: card.key, label, shown: card.reading.given, annotator: annotator(), receipt: newReceipt() };
    const entry = leave({ label });
    fill(outcome, h("span", t.review.states.saving));
    inTurn(async () => {
      try {
        Object.assign(entry, await insist("rule-on", asked, waiting), { saved: true });
        fill(outcome, h("span.good", (sameSet(entry.label, asked.shown) ? words.confirmed : words.mended)(named(entry.label))));
      } catch (error) {
        // It comes round again, as it is by then, if it is still in doubt.
        done = done.filter((other) => other !== entry);
        fill(outcome, h("span.bad", t.review.states.failed));
        throw error;
      }
    });
  }

  function skip() {
    if (cards.length) leave({});
  }

  function undo() {
    const entry = done.pop();
    if (!entry) return;
    const card = { key: entry.key, suggested: entry.suggested, reading: entry.reading };
    cards.unshift(card);
    draw();
    inTurn(async () => {
      if (!entry.saved) return;
      await insist("reopen", { key: entry.key }, waiting);
      try {
        if (entry.receipt) await insist("undo", { session: "doubts", receipt: entry.receipt }, waiting);
        fill(outcome, h("span", words.undone));
      } catch (error) {
        // The correction stands, so the card must show it.
        const [reading, stands] = [await get("example", { key: entry.key }), error.code === "too_old"];
        cards = cards.map((other) => (other === card ? { ...card, reading, stands } : other));
        fill(outcome, h("span.bad", t.try.notUndone));
        if (!stands) throw error;
      }
    });
  }

  function listed(answer) {
    const { count, audit, progress } = (listing = answer);
    fill(note, progress === null ? words.found(number(count), when(1000 * audit.time), number(audit.examples)) : words.auditing(percent(progress, 0)));
    again.disabled = progress !== null;
    // The one on show stays, since a key may be on its way down.
    cards = cards.filter(({ key }, at) => at === 0 || answer.doubts.some((doubt) => doubt.key === key));
    if (!page.isConnected) fill(root, page);
    draw();
    refill();
  }

  const shortcuts = { ArrowLeft: undo, ArrowRight: skip, "=": suggest, " ": () => sheet.querySelector(".body")?.scrollBy(0, 200) };
  listen(picker, ({ key }) => shortcuts[key], undo, signal);
  events.addEventListener("state", () => listing && refill(), { signal });
  const reload = follow(root, () => post("doubts", {}), listed, 1000, signal);
}
