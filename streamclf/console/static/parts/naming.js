// Naming labels, a line each. Two columns pasted from a spreadsheet read the same way.

import { post } from "./api.js";
import { fill, h, own } from "./dom.js";
import { t } from "./language.js";

const parse = (text) =>
  text
    .split("\n")
    .map((line) => line.match(line.includes("\t") ? /^([^\t]*)\t(.*)$/s : /^([^:：]*).?(.*)$/s))
    .map(([, label, keywords]) => ({ label: label.trim(), keywords: keywords.trim() || null }))
    .filter(({ label }) => label);

export function labelNamer() {
  const words = t.naming;
  const preview = h("div.chips");
  const chip = ({ label, keywords }) => h("span.badge.accent", { title: keywords }, own(label));
  const area = h("textarea.lines", {
    rows: 6,
    required: true,
    placeholder: words.example,
    "aria-label": words.field,
    oninput: () => fill(preview, parse(area.value).map(chip)),
  });
  async function save() {
    const change = await post("describe", { labels: parse(area.value) });
    area.value = "";
    fill(preview);
    return change;
  }
  return { element: h("div.namer", h("p.note", words.how), area, preview), save };
}
