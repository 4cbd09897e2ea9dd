// A text with the words that decided marked in it.

import { h, own, script } from "./dom.js";
import { t } from "./language.js";

export function marked({ pieces, length }) {
  const start = pieces
    .slice(0, 50)
    .map(([words]) => words.slice(0, 500))
    .join("");
  const text = h(length <= 120 ? "div.text.short" : "div.text", { lang: script(start), dir: "auto" });
  for (const [words, strength] of pieces)
    text.append(strength ? h("mark", { "--strength": strength }, words) : words);
  return text;
}

export function evidence({ evidence: spans, scores, taught }) {
  if (!spans.length) return null;
  const chips = spans.map(({ text, strength }) => h("mark", { "--strength": strength }, own(text)));
  return h("p.evidence", h("span.note", t.evidence(own(taught ?? scores[0].label))), chips);
}

/** `text`, with whatever `other` lacks underlined, so that a changed word cannot be missed. */
export function differing(text, other) {
  const units = (words) =>
    words.match(/[\p{Script=Latin}\p{Script=Cyrillic}\p{N}\u0f40-\u0fbc]+|[^]/gu) ?? [];
  const [ours, theirs] = [units(text), units(other)];
  const pair = (list, at) => `${list[at - 1] ?? ""}\n${list[at] ?? ""}`;
  const known = new Set(Array.from({ length: theirs.length + 1 }, (_, at) => pair(theirs, at)));
  const parts = ours.map((unit, at) =>
    known.has(pair(ours, at)) || known.has(pair(ours, at + 1)) ? unit : h("ins", unit),
  );
  return h("span", { lang: script(text), dir: "auto" }, parts);
}
