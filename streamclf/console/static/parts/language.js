// The reader's language, and numbers and times as that language writes them.

import { h } from "./dom.js";
import en from "../words/en.js";
import zh from "../words/zh.js";

const preferred = navigator.languages.find((name) => /^(zh|bo|en)\b/i.test(name)) ?? "en";
export let language = localStorage.getItem("streamclf.language") ?? (/^en/i.test(preferred) ? "en" : "zh");
export let t = language === "zh" ? zh : en;

export function switchLanguage() {
  language = language === "zh" ? "en" : "zh";
  t = language === "zh" ? zh : en;
  localStorage.setItem("streamclf.language", language);
}

export const number = (value, digits = 0) =>
  value.toLocaleString(t.locale, { maximumFractionDigits: digits });

export const compact = (value) =>
  value.toLocaleString(t.locale, { notation: "compact", maximumSignificantDigits: 3 });

export const percent = (share, digits = 1) => (share == null ? "–" : `${(100 * share).toFixed(digits)}%`);

export const points = (change) => `${change <= -0.0005 ? "−" : "+"}${Math.abs(100 * change).toFixed(1)}`;

export function bytes(size) {
  const step = size >= 2 ** 20 ? 2 : size >= 2 ** 10 ? 1 : 0;
  return `${number(size / 1024 ** step, 1)} ${["B", "KB", "MB"][step]}`;
}

export const clock = (time) => new Date(time).toLocaleTimeString(t.locale, { hourCycle: "h23" });

/** The time alone for today, and the date too for other days. */
export function when(time) {
  const date = new Date(time);
  if (date.toDateString() === new Date().toDateString()) return clock(date);
  return `${date.toLocaleDateString(t.locale, { month: "short", day: "numeric" })} ${clock(date).slice(0, 5)}`;
}

/** The services' own words, folded away, where the page is in another language. */
export const original = (message) =>
  message && t.original && h("details.original", h("summary", t.original), h("span", { lang: "en" }, message));

/** Verdicts and states are stored as English clauses, by this release or an earlier one. */
export function translated(sentence) {
  const clauses = sentence.replace(/^model \w+ was \w+: |^cannot train yet: /, "").split("; ");
  if (!t.original) return clauses.join("; ");
  const known = clauses.flatMap((clause) => {
    const rule = t.sentences.find(([pattern]) => pattern.test(clause));
    return rule ? [clause.replace(...rule)] : [];
  });
  return [known.join("；"), known.length < clauses.length && original(sentence)];
}

/** An error's headline and advice, from its code and values. */
export function explained({ code, reason, values, message }) {
  const known = [code, reason, "failed"].find((name) => Object.hasOwn(t.errors, name));
  return [t.errors[known], t.advice[known]?.(values ?? {}, { bytes, number }) ?? message];
}
