// The documents that this tab holds and what was done with them. It outlasts a visit to another page.

import { events, insist, newReceipt, post, store } from "../parts/api.js";
import { annotator, complain } from "../parts/dialogs.js";

// The next documents are here before they are wanted, so a key press waits for nothing.
const HELD = 4;
const REMEMBERED = 50;
const session = newReceipt();

export const stack = { cards: [], log: [], saved: 0, skipped: 0, dry: false, waiting: false, changed: () => {} };

// Calls go one at a time, so that an undo cannot overtake the label that it takes back.
let turn = Promise.resolve();
let refilling = null;
let reviewing = false;
const inTurn = (work) =>
  (turn = turn
    .then(work)
    .catch(complain)
    .finally(() => {
      stack.waiting = false;
      stack.changed();
    }));

function waiting() {
  stack.waiting = true;
  for (const entry of stack.log) if (entry.state === "saving") entry.state = "unconfirmed";
  stack.changed();
}

const everySource = (card) => [card, ...card.twins].flatMap(({ sources }) => sources);
export const chosenSources = (card) =>
  [card, ...card.twins.filter(({ ticked }) => ticked)].flatMap(({ sources }) => sources);
const isUnsaved = ({ state }) => ["saving", "unconfirmed", "failed"].includes(state);
const unsaved = () => stack.log.filter(isUnsaved);

/** Renew the leases and ask for more. */
export function refill() {
  return (refilling ??= inTurn(async () => {
    refilling = null;
    if (!annotator()) return;
    const holding = [...stack.cards.flatMap(everySource), ...unsaved().flatMap(({ sources }) => sources)];
    const count = reviewing ? Math.max(0, HELD - stack.cards.length) : 0;
    // With nothing on show, the first document comes by itself, and sooner.
    const asked = stack.cards.length ? count : Math.min(1, count);
    const answer = await post("next", { session, annotator: annotator(), holding, count: asked }).catch(
      () => null,
    );
    if (!answer) return;
    for (const card of stack.cards)
      card.lost = !card.returning && everySource(card).some((s) => answer.lost.includes(s));
    // One label, confirmed on a card from before the model became multi-label, would stand for the whole set.
    const current = stack.cards.filter((card) => card.multi_label === answer.multi_label);
    // The one on show stays, since a key may be on its way down.
    stack.cards = [...current.filter((card, at) => !card.lost || card.stands || at === 0), ...answer.cards];
    Object.assign(stack, { skipped: answer.skipped, dry: answer.cards.length < asked });
    if (answer.cards.length && asked < count) refill();
  }));
}

export function attend(present) {
  reviewing = present;
  if (!present) stack.cards = [];
  refill();
}

function record(entry) {
  const card = stack.cards.shift();
  stack.log.unshift(Object.assign(entry, { card, sources: chosenSources(card), by: annotator() }));
  stack.log = stack.log.filter((one, at) => at < REMEMBERED || isUnsaved(one));
  return entry;
}

export function label(given) {
  if (stack.cards.length) save(record({ label: given, receipt: newReceipt() }));
}

export function save(entry) {
  entry.state = stack.waiting ? "unconfirmed" : "saving";
  stack.changed();
  inTurn(async () => {
    try {
      const { by, label, sources, receipt } = entry;
      const { labels, ...answer } = await insist("label", { annotator: by, label, sources, receipt }, waiting);
      Object.assign(entry, answer, { state: "saved" });
      stack.saved += answer.count;
      store.state.labels = labels;
    } catch (error) {
      entry.state = error.code === "gone" ? "gone" : "failed";
      throw error;
    }
  });
  refill();
}

export function skip() {
  if (!stack.cards.length) return;
  const { by, sources } = record({ state: "skipped" });
  stack.changed();
  inTurn(() => post("skip", { annotator: by, sources }));
  refill();
}

export function showSkipped() {
  stack.log = stack.log.filter(({ state }) => state !== "skipped");
  inTurn(() => post("unskip", { annotator: annotator() }));
  refill();
}

export function undo() {
  const entry = stack.log.shift();
  if (!entry) return;
  const { card, sources } = entry;
  // Twins that were left out may have come round as documents of their own.
  card.twins = card.twins.filter(({ ticked }) => ticked);
  card.returning = true;
  // A set comes back as it was ticked, to be mended.
  if (card.multi_label) card.gave = entry.label;
  stack.cards = [
    card,
    ...stack.cards.filter((other) => !everySource(other).some((s) => sources.includes(s))),
  ];
  stack.changed();
  inTurn(async () => {
    try {
      if (entry.state === "skipped") await post("unskip", { annotator: entry.by, sources });
      const takeBack = () => insist("undo", { session, receipt: entry.receipt }, waiting);
      // Kafka may have taken some of a card's labels before it refused one.
      if (entry.state === "failed") await takeBack().catch(() => {});
      if (entry.state !== "saved") return;
      await takeBack();
      stack.saved -= entry.count;
    } catch (error) {
      // The console has forgotten the label, as after a restart. The card stays, so that it can be replaced.
      if (error.code === "too_old") return void (card.stands = true);
      // The label stands, so the list must go on saying so.
      if (entry.state === "saved") stack.log.unshift(entry);
      if (stack.cards[0] === card) stack.cards.shift();
      throw error;
    } finally {
      card.returning = false;
    }
  });
  refill();
}

// Whoever signs in next must not find these texts. A label that is not yet saved is kept for them to send.
events.addEventListener("locked", () => Object.assign(stack, { cards: [], log: unsaved() }));
addEventListener("beforeunload", (event) => unsaved().length && event.preventDefault());
addEventListener("pagehide", () => {
  if (reviewing && annotator())
    post("next", { session, annotator: annotator(), count: 0 }, { keepalive: true }).catch(() => {});
});
