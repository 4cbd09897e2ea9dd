// Choosing a label: a digit highlights its row, typing finds one, and only Enter takes it.
// The row that would make a new label is never highlighted unasked, so that a slip cannot save one.
// For a multi-label model those tick and untick, and Enter with no row highlighted takes all that are ticked.

import { store } from "./api.js";
import { badge, fill, h, meter, own } from "./dom.js";
import { percent, t } from "./language.js";
import { parentLine } from "./reading.js";
import { matching, plain } from "./search.js";
import { tickedSet } from "./ticked.js";

const ROWS = 40;

// Safari ends the composition before it reports the key that ended it, but still gives that key's code as 229.
const composing = (event) => event.isComposing || event.keyCode === 229;

const textOf = (reading) => reading.pieces?.map(([words]) => words).join("");
let latestChoice = () => null;
let kept = null;

/** Call it before the page is built anew. The next picker takes the choice up, if it shows the same text. */
export function keepChoice() {
  kept = latestChoice() ?? kept;
}

/** `choose` is given a label, or for a multi-label model a list of them. */
export function labelPicker(choose) {
  let scores = [];
  let start = [];
  // Only for a multi-label model.
  let ticked = null;
  let known = [];
  let rows = [];
  let active = -1;
  // After "/", digits are searched for like any other character.
  let searching = false;
  // The digits that have just ticked rows, which may turn out to begin a label such as 5G.
  let run = null;
  const input = h("input", {
    role: "combobox",
    "aria-controls": "labels",
    "aria-expanded": "true",
    "aria-label": t.picker.find,
    placeholder: t.picker.find,
    autocomplete: "off",
    spellcheck: "false",
    maxlength: 200,
    oninput: typed,
    oncompositionend: typed,
  });
  const box = h("ul", {
    id: "labels",
    role: "listbox",
    tabindex: -1,
    onmousedown: (event) => event.preventDefault(),
  });
  const [above, rest, below] = [h("div"), h("p.note"), h("div")];
  const typing = () => searching || input.value !== "";
  const numbered = () => !searching && !ticked && /^[1-9]$/.test(input.value);

  function typed(event) {
    const whole = run && !searching && !event.isComposing && run.digits + input.value;
    if (whole && input.value && known.some(({ name }) => plain(name).startsWith(plain(whole)))) {
      ticked.restore(run.before);
      run = null;
      input.value = whole;
    }
    list();
  }

  function list() {
    // A digit means the row that was on show under it.
    if (!numbered()) known = store.state?.labels ?? [];
    const query = numbered() ? "" : plain(input.value);
    const scored = new Map(scores.map(({ label, score }) => [label, score]));
    const offered = [...scored.keys(), ...start, ...known.map(({ name }) => name), ...(ticked?.labels() ?? [])];
    const names = matching([...new Set(offered)], query && input.value, known);
    rows = names.slice(0, ROWS).map((name) => ({ name, score: scored.get(name) }));
    // Two digits are more likely a slip between rows than a new label.
    const creates = query && (searching || /\D/.test(query));
    if (creates && !names.some((name) => plain(name) === query))
      rows.push({ name: input.value.trim(), isNew: true });
    fill(box, rows.map(row));
    fill(rest, names.length > ROWS && t.picker.more(names.length - ROWS), !rows.length && !query && t.picker.none);
    if (rows[0]?.isNew) fill(rest, t.picker.howToCreate);
    box.scrollTop = 0;
    if (numbered()) highlight(input.value <= rows.length ? input.value - 1 : -1);
    else if (query) highlight(names.length ? 0 : -1);
    else highlight(ticked ? -1 : names.indexOf(start[0]));
    if (numbered()) box.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function row({ name, score, isNew }, at) {
    // The second click of a double click would fall on the next document.
    const onclick = (event) => event.detail > 1 || pick(at);
    return h(
      "li",
      { id: `label-${at}`, role: "option", onclick },
      (!typing() || numbered()) && at < 9 ? h("kbd", String(at + 1)) : h("span.gap"),
      ticked && h("span.tick"),
      own(name),
      isNew && badge(t.picker.create, "warn"),
      score != null && [meter(score), h("span.score", percent(score, 0))],
    );
  }

  function highlight(at) {
    active = at;
    [...box.children].forEach((option, place) => {
      option.setAttribute("aria-selected", String(place === at));
      if (ticked) option.setAttribute("aria-checked", String(ticked.labels().includes(rows[place].name)));
    });
    ticked?.draw(at < 0 && !typing());
    input.setAttribute("aria-activedescendant", at < 0 ? "" : `label-${at}`);
  }

  function clear() {
    input.value = "";
    searching = false;
    run = null;
    list();
  }

  function pick(at) {
    const chosen = rows[at];
    run = null;
    if (!chosen) return;
    if (ticked) return ticked.toggle(chosen.name);
    clear();
    choose(chosen.name);
  }

  function enter() {
    if (ticked && active < 0 && !typing()) ticked.save();
    else pick(active);
  }

  function digit(key) {
    if (!ticked) {
      input.value = key;
      return list();
    }
    const { digits = "", before = ticked.state() } = run ?? {};
    if (key === "0") ticked.toggleNone();
    else pick(key - 1);
    run = { digits: digits + key, before };
  }

  /** Returns whether the key was one of the picker's. */
  function press(event) {
    const { key } = event;
    if (composing(event) || event.ctrlKey || event.metaKey || event.altKey) return false;
    if (key === "Enter" || (!typing() && /^[0-9]$/.test(key))) {
      // A key that is held down must not label documents that nobody has read.
      if (!event.repeat) key === "Enter" ? enter() : digit(key);
    } else if (key === "ArrowDown" || key === "ArrowUp") {
      if (!rows.length) return true;
      highlight(key === "ArrowDown" ? (active + 1) % rows.length : (active > 0 ? active : rows.length) - 1);
      box.children[active].scrollIntoView({ block: "nearest" });
    } else if (key === "Escape" || (key === "Backspace" && searching && !input.value)) {
      clear();
    } else if (key === "/" && !typing()) {
      searching = true;
      list();
    } else {
      return false;
    }
    event.preventDefault();
    return true;
  }

  /** It starts at what a person `gave` this text, or else at the model's answer. */
  function show(reading, gave) {
    scores = reading?.scores ?? [];
    start = [gave ?? reading?.labels ?? []].flat();
    // The rows stay where they are, so that a digit unticks what it ticked.
    const changed = () => (typing() ? clear() : highlight(-1));
    ticked = reading?.multi_label ? tickedSet(start, gave?.length === 0, changed, choose) : null;
    box.setAttribute("aria-multiselectable", String(Boolean(ticked)));
    fill(above, parentLine(reading?.parent));
    fill(below, ticked?.element);
    clear();
    latestChoice = () => (reading && element.isConnected ? choice(reading) : null);
    if (!reading) return;
    if (kept?.text === textOf(reading) && kept?.several === Boolean(ticked)) resume(kept);
    kept = null;
  }

  function choice(reading) {
    const [text, several, name] = [textOf(reading), Boolean(ticked), rows[active]?.name];
    return { text, several, name, searching, query: input.value, ticks: ticked?.state() };
  }

  function resume(earlier) {
    [searching, input.value] = [earlier.searching, earlier.query];
    ticked?.restore(earlier.ticks);
    list();
    highlight(rows.findIndex(({ name }) => name === earlier.name));
    box.children[active]?.scrollIntoView({ block: "nearest" });
  }

  // On a touch screen, focus would raise the keyboard over the document.
  const focus = () =>
    matchMedia("(pointer: coarse)").matches || document.querySelector("dialog") || input.focus({ preventScroll: true });

  const element = h("div.picker", above, input, box, rest, below);
  return { element, input, typing: () => typing() && !numbered(), press, show, focus };
}

/** Give the whole page's keys to a picker. `shortcut` returns what any other key does, if anything. */
export function listen(picker, shortcut, undo, signal) {
  function press(event) {
    const { key, target } = event;
    const onControl = target.closest("button, a, summary, [type=checkbox]") && (key === "Enter" || key === " ");
    if (composing(event) || onControl || key === "Tab" || document.querySelector("dialog")) return;
    const chord = event.ctrlKey || event.metaKey;
    if (key.length === 1 && !chord) picker.focus();
    if (picker.press(event) || picker.typing() || event.altKey) return;
    const act = chord ? key === "z" && undo : shortcut(event);
    if (!act) return;
    event.preventDefault();
    if (!event.repeat) act();
  }
  document.addEventListener("keydown", press, { signal });
}
