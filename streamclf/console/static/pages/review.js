// Review: one document at a time, labelled from the keyboard.

import { events, repeat, store } from "../parts/api.js";
import { showWhole } from "../parts/choosing.js";
import { annotator, askName } from "../parts/dialogs.js";
import { badge, button, command, empty, fill, h, own } from "../parts/dom.js";
import { number, t, when } from "../parts/language.js";
import { labelPicker, listen } from "../parts/picker.js";
import { differing, evidence, marked, named, why } from "../parts/reading.js";
import { noModel } from "../parts/stages.js";
import { attend, chosenSources, label, refill, save, showSkipped, skip, stack, undo } from "./stack.js";

const SHORT = 200;
const opening = (card) => card.pieces.map(([words]) => words).join("");

function twinRow(twin, at, card, changed) {
  const toggle = () => {
    twin.ticked = !twin.ticked;
    changed();
  };
  return h(
    "li",
    h(
      "label",
      h("input", { type: "checkbox", checked: twin.ticked, onchange: toggle }),
      h("span", differing(twin.text, opening(card)), twin.cut && "…"),
    ),
    twin.sources.length > 1 && badge(`×${twin.sources.length}`),
    twin.cut && button(t.review.whole, () => showWhole(t.review.twin, twin.sources[0]), "link"),
    h("kbd", `⇧${at + 1}`),
  );
}

function documentView(card, changed) {
  const words = t.review;
  const cause = why(card);
  return [
    h(
      "header",
      card.sampled && badge(words.sampled, "accent", words.sampledWhy),
      cause?.tag ?? (!card.sampled && badge(words.surer, "neutral", words.surerWhy)),
      card.sources.length > 1 && badge(words.copies(card.sources.length)),
      card.lost && !card.stands && badge(words.lost, "bad"),
      h("span.note.id", { title: `${card.id}\n${card.sources[0]}` }, own(card.id)),
      h("span.note", when(1000 * card.time)),
    ),
    card.stands && h("p.banner.warn", words.stands),
    cause && h("p.why.note", cause.says),
    h("div.body", marked(card)),
    h(
      "footer",
      evidence(card),
      card.length > SHORT &&
        button([words.wholeOf(number(card.length)), h("kbd", t.keys.space)], () =>
          showWhole(card.id, card.sources[0]),
        ),
    ),
    card.twins.length > 0 &&
      h(
        "div.twins",
        h("h3", words.twins, h("span.note", words.twinsWhy)),
        h(
          "ul",
          card.twins.map((twin, at) => twinRow(twin, at, card, changed)),
        ),
      ),
  ];
}

function nothing() {
  const { state } = store;
  const words = t.review;
  if (!annotator()) return empty(t.name.title, t.name.why, button(t.name.go, askName, "primary"));
  if (store.offline || state?.away) return empty(words.waiting, t.retrying);
  if (!state || !stack.dry || state.searching || state.loading) return empty(words.looking);
  if (stack.skipped)
    return empty(words.done, words.skipped(stack.skipped), button(words.showSkipped, showSkipped));
  if (state.queued) return empty(words.done, words.withOthers);
  if (!state.model) return noModel();
  if (!state.workers) return empty(words.done, t.noWorker, command("streamclf worker"));
  return empty(words.done, words.doneWhy, command("streamclf send FILE..."));
}

function logRow(entry) {
  const { state, sources } = entry;
  return h(
    `li.${state}`,
    h("span.start", own(opening(entry.card).slice(0, 120).toWellFormed())),
    sources.length > 1 && h("span.note", `×${sources.length}`),
    entry.label && h("strong", named(entry.label)),
    h("span.state", t.review.states[state]),
  );
}

export function review(root, signal) {
  const words = t.review;
  const picker = labelPicker(label);
  const sheet = h("article.panel.sheet");
  const [title, tally, log] = [h("h2"), h("span.note"), h("ol.log")];
  const undoButton = button([h("kbd", "←"), words.undo], undo);
  const skipButton = button([words.skip, h("kbd", "→")], skip);
  const trouble = h("div.trouble", { role: "alert" });
  const choices = h(
    "section.panel.choices",
    trouble,
    h("header", title),
    picker.element,
    h("footer", undoButton, skipButton),
  );
  const history = h("section.panel.history", h("header", h("h2", words.recent), tally), log);
  const keys = h("p.keys");
  fill(root, h("div.desk", h("div.main", sheet, history), h("div.side", choices, keys)));
  const drawn = {};
  const differs = (name, value) => drawn[name] !== (drawn[name] = value);

  function draw() {
    const [card] = stack.cards;
    const isNew = differs("card", card ?? null);
    const view = card ? null : nothing();
    if (
      differs(
        "sheet",
        view?.textContent ?? `${Boolean(card.lost)} ${card.stands} ${card.twins.map(({ ticked }) => ticked)}`,
      ) ||
      isNew
    ) {
      fill(sheet, view ?? documentView(card, draw));
      sheet.dataset.source = card?.sources[0] ?? "";
      fill(title, words.labelAs(card ? chosenSources(card).length : 1));
      picker.input.disabled = skipButton.disabled = !card;
      picker.element.inert = !card;
      if (isNew) {
        picker.show(card, card?.gave);
        fill(
          keys,
          (card?.multi_label ? words.setKeys : words.keys).map(([key, meaning]) => h("span", h("kbd", key), meaning)),
        );
        scrollTo(0, 0);
      }
      picker.focus();
    }
    undoButton.disabled = !stack.log.length;
    if (
      differs(
        "log",
        `${stack.saved} ${stack.waiting} ${stack.log.map(({ state, label, sources }) => state + label + sources)}`,
      )
    ) {
      const shown = stack.log.filter(({ state }, at) => at < 6 || state === "failed");
      fill(log, shown.length ? shown.map(logRow) : h("li.note", words.noRecent));
      const failed = stack.log.filter(({ state }) => state === "failed");
      fill(
        trouble,
        stack.waiting && h("p.banner.warn", words.waitingWhy),
        failed.length > 0 &&
          h("p.banner.bad", h("strong", words.notSaved(failed.length)), button(words.retry, () => failed.reverse().forEach(save), "link")),
      );
      fill(tally, stack.saved > 0 && words.tally(number(stack.saved)));
    }
  }

  function shortcut({ key, code, shiftKey }) {
    const [card] = stack.cards;
    const twin = shiftKey && !/\d/.test(key) && card?.twins[code.replace(/^Digit/, "") - 1];
    const tick = () => {
      twin.ticked = !twin.ticked;
      draw();
    };
    const whole = () => card && showWhole(card.id, card.sources[0]);
    return twin ? tick : { ArrowLeft: undo, ArrowRight: skip, " ": whole }[key];
  }

  stack.changed = draw;
  listen(picker, shortcut, undo, signal);
  events.addEventListener("state", draw, { signal });
  events.addEventListener("named", refill, { signal });
  signal.addEventListener("abort", () => {
    stack.changed = () => {};
    // Leaving gives the documents back to the others. A change of language is no leaving.
    if (location.hash !== "#review") attend(false);
  });
  draw();
  attend(true);
  repeat(refill, 1500, signal);
  if (!annotator()) askName();
}
