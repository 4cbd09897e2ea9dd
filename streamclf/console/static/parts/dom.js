// Every element is made here. Strings become text nodes, so no document or label can be markup.

const SVG = "http://www.w3.org/2000/svg";

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

function build(element, classes, parts) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, parts);
}

/** h("a.quiet", {href, onclick, "--share": 0.5}, ...children). The attributes may be left out. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS(SVG, tag), classes, parts);
}

/** Fonts and line heights follow the text's own script, whatever the page's language. */
export function script(text) {
  const start = text.slice(0, 500);
  if (/\p{Script=Tibetan}/u.test(start)) return "bo";
  if (/[\p{Script=Hiragana}\p{Script=Katakana}]/u.test(start)) return "ja";
  return /\p{Script=Han}/u.test(start) ? "zh-Hans" : "und";
}

/** A label, a name or an id: it cannot reorder the words around it, and may break after an underscore. */
export const own = (text) =>
  h("bdi", { lang: script(text) }, text.split(/(?<=_)/).map((part, at) => [at > 0 && h("wbr"), part]));

export const button = (words, onclick, kind) =>
  h(`button.${kind ?? "plain"}`, { type: "button", onclick }, words);

export const badge = (words, tone = "neutral", title) => h(`span.badge.${tone}`, { title }, words);

export const meter = (share) => h("span.meter", { "--share": share, "aria-hidden": "true" });

export const panel = (title, note, ...body) =>
  h("section.panel", h("header", h("h2", title), note && h("span.note", note)), body);

export function empty(title, advice, ...more) {
  return h("div.empty", h("h2", title), advice && h("p", advice), more);
}

export const command = (line) => h("code.command", line);

/** A heading that starts with # belongs to a column of numbers. */
export function table(headings, rows) {
  const head = headings.map((words) => h(words[0] === "#" ? "th.number" : "th", words.replace(/^#/, "")));
  // On a narrow screen a row becomes a few lines, and each cell shows its own heading.
  for (const row of rows) [...row.cells].forEach((cell, at) => (cell.dataset.heading = head[at].textContent));
  return h("div.scrolls", h("table", h("thead", h("tr", head)), h("tbody", rows)));
}
