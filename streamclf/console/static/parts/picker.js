// Choosing a label: Enter takes the highlighted one, a digit its row, and typing finds or creates one.

import { store } from "./api.js";
import { badge, fill, h, meter, script } from "./dom.js";
import { percent, t } from "./language.js";

const ROWS = 40;
const plain = (words) =>
  words
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s'\u200b-\u200f\ufeff]|(?<=\p{L})[_-](?=\p{L})|[\u0f0b-\u0f0d]$/gu, "");

// Safari ends the composition before it reports the key that ended it, but still gives that key's code as 229.
export const composing = (event) => event.isComposing || event.keyCode === 229;

/** Lower is closer; -1 is no match. 体育 answers to 体, tiyu and ty; card_arrival to "arr card". */
function closeness({ name, spelling }, typed) {
  const query = plain(typed);
  const [written, spelled] = [plain(name), plain(spelling)];
  const initials = (spelling.match(/[A-Z]|(?<![A-Za-z])[a-z]/g) ?? []).join("").toLowerCase();
  const begins = written.startsWith(query) || name.startsWith(typed);
  const tests = [written === query, begins, spelled.startsWith(query), initials.startsWith(query)];
  const everyWord = typed.split(/\s+/).every((word) => written.includes(plain(word)));
  return [...tests, written.includes(query), everyWord, spelled.includes(query)].indexOf(true);
}

export function labelPicker(choose) {
  let scores = [];
  let rows = [];
  let active = -1;
  // After "/", digits are typed too, for labels such as 5G.
  let searching = false;
  const input = h("input", {
    role: "combobox",
    "aria-controls": "labels",
    "aria-expanded": "true",
    "aria-label": t.picker.find,
    placeholder: t.picker.find,
    autocomplete: "off",
    spellcheck: "false",
    maxlength: 200,
    oninput: list,
  });
  const box = h("ul", {
    id: "labels",
    role: "listbox",
    tabindex: -1,
    onmousedown: (event) => event.preventDefault(),
  });
  const rest = h("p.note");
  const typing = () => searching || input.value !== "";

  function list() {
    const known = store.state?.labels ?? [];
    const query = plain(input.value);
    const scored = new Map(scores.map(({ label, score }) => [label, score]));
    let names = [...new Set([...scored.keys(), ...known.map(({ name }) => name)])];
    if (query) {
      const spellings = new Map(known.map(({ name, spelling }) => [name, spelling]));
      const ranks = new Map(
        names.map((name) => [name, closeness({ name, spelling: spellings.get(name) ?? "" }, input.value)]),
      );
      const exact = (name) => Number(name === input.value.trim());
      names = names.filter((name) => ranks.get(name) >= 0);
      names.sort((a, b) => ranks.get(a) - ranks.get(b) || exact(b) - exact(a));
    }
    rows = names.slice(0, ROWS).map((name) => ({ name, score: scored.get(name) }));
    if (query && !names.some((name) => plain(name) === query))
      rows.push({ name: input.value.trim(), isNew: true });
    fill(box, rows.map(row));
    fill(rest, names.length > ROWS && t.picker.more(names.length - ROWS), !rows.length && t.picker.none);
    box.scrollTop = 0;
    highlight(query || scores.length ? 0 : -1);
  }

  function row({ name, score, isNew }, at) {
    // The second click of a double click would fall on the next document.
    const onclick = (event) => event.detail > 1 || pick(at);
    return h(
      "li",
      { id: `label-${at}`, role: "option", onclick },
      !typing() && at < 9 ? h("kbd", String(at + 1)) : h("span.gap"),
      h(
        "bdi",
        { lang: script(name) },
        name.split(/(?<=_)/).map((part) => [part, h("wbr")]),
      ),
      isNew && badge(t.picker.create, "warn"),
      score != null && [meter(score), h("span.score", percent(score, 0))],
    );
  }

  function highlight(at) {
    active = at;
    [...box.children].forEach((option, place) => option.setAttribute("aria-selected", String(place === at)));
    input.setAttribute("aria-activedescendant", at < 0 ? "" : `label-${at}`);
  }

  function clear() {
    input.value = "";
    searching = false;
    list();
  }

  function pick(at) {
    const chosen = rows[at];
    if (!chosen) return;
    clear();
    choose(chosen.name);
  }

  /** Returns whether the key was one of the picker's. */
  function press(event) {
    const { key } = event;
    if (composing(event) || event.ctrlKey || event.metaKey || event.altKey) return false;
    if (key === "Enter" || (!typing() && /^[0-9]$/.test(key))) {
      // A key that is held down must not label documents that nobody has read.
      if (!event.repeat) pick(key === "Enter" ? active : key - 1);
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

  function show(given) {
    scores = given;
    clear();
  }

  return { element: h("div.picker", input, box, rest), input, typing, press, show };
}
