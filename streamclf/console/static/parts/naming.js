// Naming labels, a line each. Columns pasted from a spreadsheet read the same way.

import { events, post } from "./api.js";
import { fill, h, own } from "./dom.js";
import { t } from "./language.js";

const LONGEST = 200;
// A spreadsheet quotes a cell that has several lines.
const QUOTED_CELL = /(?<=^|\t)"((?:[^"]|"")*)"(?=\t|$)/gm;
const HEADER = /^\s*(labels?|name|category|标签|类别|名称|標籤|類別)\t.*/i;
// Between digits, a colon is part of the name: ISO 9001:2015.
const COLON = /(?<!\d)[:：]|[:：](?!\d)/;

// Kept while other pages are visited.
let draft = "";
events.addEventListener("locked", () => (draft = ""));

function parse(text) {
  const cells = text.replace(QUOTED_CELL, (_, cell) => cell.replaceAll('""', '"').replaceAll("\n", ", "));
  const labels = new Map();
  for (const line of cells.replace(HEADER, "").split("\n")) {
    const [name, ...keywords] = line.split(line.includes("\t") ? "\t" : COLON).map((part) => part.trim());
    if (name) labels.set(name, [...(labels.get(name) ?? []), ...keywords.filter(Boolean)]);
  }
  return [...labels].map(([label, keywords]) => ({ label, keywords: keywords.join(", ") || null }));
}

function objection(text, labels) {
  const long = labels.find(({ label }) => [...label].length > LONGEST);
  if (long) return t.naming.tooLong([...long.label].slice(0, 20).join(""), LONGEST);
  if (!labels.length) return t.naming.how;
  return labels.length === 1 && /[,，、;；]/.test(text) && !/[:：\t]/.test(text) ? t.naming.oneALine : "";
}

export function labelNamer() {
  const words = t.naming;
  const preview = h("ul.preview");
  const area = h("textarea.lines", { rows: 6, placeholder: words.example, "aria-label": words.field, oninput: read }, draft);

  function read() {
    const labels = parse((draft = area.value));
    const row = ({ label, keywords }) => h("li", h("span.badge.accent", own(label)), " ", keywords && h("span.note", own(keywords)));
    area.setCustomValidity(objection(draft, labels));
    fill(preview, labels.map(row));
  }

  async function save() {
    const change = await post("describe", { labels: parse(area.value) });
    area.value = "";
    read();
    return change;
  }

  read();
  return { element: h("div.namer", h("p.note", words.how), area, preview), save };
}
