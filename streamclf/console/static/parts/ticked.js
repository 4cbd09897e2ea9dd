// The labels that are ticked for one text. "No label" is a choice of its own, which is never made for anyone.

import { fill, h, own } from "./dom.js";
import { t } from "./language.js";

export function tickedSet(start, startsAtNone, changed, choose) {
  const words = t.picker;
  let ticks = new Set(start);
  let none = startsAtNone;
  const labels = () => (none ? [] : [...ticks]);
  // The second click of a double click would undo the first, or fall on the next document.
  const control = (selector, act, attributes, ...body) =>
    h(selector, { type: "button", onclick: (event) => event.detail > 1 || act(), ...attributes }, body);
  const [chips, hint] = [h("div.chips"), h("p.hint", { role: "status" })];
  const noneButton = control("button.none", toggleNone, {}, h("kbd", "0"), h("span.tick"), t.noLabel);
  const saveButton = control("button.save", save, {});

  function toggle(name) {
    ticks = new Set(labels());
    none = false;
    if (!ticks.delete(name)) ticks.add(name);
    changed();
  }

  function toggleNone() {
    none = !none;
    changed();
  }

  function save() {
    if (none || ticks.size) choose(labels());
    else fill(hint, words.nothingTicked);
  }

  /** `next` is whether Enter would save. */
  function draw(next) {
    const chip = (name) =>
      control("button.chip", () => toggle(name), { title: words.untick }, own(name), h("span", "×"));
    fill(chips, labels().map(chip));
    fill(hint);
    noneButton.setAttribute("aria-pressed", String(none));
    fill(saveButton, none ? words.saveNone : words.save(ticks.size), next && h("kbd", t.keys.enter));
    saveButton.classList.toggle("primary", next && (none || ticks.size > 0));
  }

  const state = () => [ticks, none];
  const restore = (earlier) => ([ticks, none] = earlier);

  return { element: h("div.ticked", chips, hint, noneButton, saveButton), labels, toggle, toggleNone, save, draw, state, restore };
}
