// A model's answer: the text with the words that decided marked in it, the labels, and why.

import { badge, h, own, script } from "./dom.js";
import { number, percent, t } from "./language.js";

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

export function evidence({ evidence: spans }) {
  const chip = ({ text, strength }) => h("mark", { "--strength": strength }, own(text));
  const line = (name) =>
    h("p.evidence", h("span.note", t.evidence(own(name))), spans.filter(({ label }) => label === name).map(chip));
  return spans.length > 0 && h("div.grounds", [...new Set(spans.map(({ label }) => label))].map(line));
}

/** A label, or a list of any number of them. Feedback with null withdraws its example. */
export function named(given) {
  if (given === null) return t.feedback.withdrawn;
  const labels = [given].flat();
  return labels.length ? labels.map((label, at) => [at > 0 && h("span.plus", " + "), own(label)]) : t.noLabel;
}

export const parentLine = (parent) =>
  parent &&
  h(
    "p.parent",
    h("span.note", t.parent),
    h("strong", own(parent.label)),
    h("span.score", percent(parent.confidence, 0)),
    parent.review ? badge(t.review.uncertain, "warn") : badge(t.try.sure, "good"),
  );

/** A rule answered, or else the model flags it. Nothing where the model is sure. */
export function why({ model, rule, review_reason: reason, scores, multi_label: multi }) {
  if (rule) return { tag: badge(t.why.rule(number(rule.number)), "accent"), says: t.why.ruled(own(rule.phrase), own(rule.label)) };
  if (!model) return { tag: badge(t.review.varied, "accent"), says: t.why.varied };
  if (!reason) return null;
  const cause = !scores.length ? "unknown" : reason;
  return { tag: badge(t.review[cause], "warn"), says: t.why[multi && cause === "uncertain" ? "uncertainSet" : cause] };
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
