// The live rules, with what each does to recent documents.

import { get } from "../../parts/api.js";
import { command, empty, fill, h, own, panel, table } from "../../parts/dom.js";
import { follow } from "../../parts/follow.js";
import { number, t } from "../../parts/language.js";
import { pager } from "../../parts/listing.js";

const ROWS = 200;

export function rules(root, signal) {
  const words = t.rules;
  let offset = 0;
  const phrases = (some) => some.length > 0 && own(some.join(" | "));
  const count = (value) => h("td.number", value == null ? "–" : h("span.counted", number(value)));
  const row = (rule, at) =>
    h(
      "tr",
      h("td.set.lead", h("span.note", `${offset + at + 1}. `), own(rule.label)),
      h("td.wraps", phrases(rule.contains)),
      h("td.set", phrases(rule.unless)),
      count(rule.takes),
      count(rule.changes),
    );

  function draw(answer) {
    const { rules: all, documents } = answer;
    const setting = command("streamclf rules set FILE");
    if (!all.length) return void fill(root, h("section.panel", empty(words.none, words.noneWhy, setting)));
    if (offset >= all.length) offset = 0;
    const go = (to) => {
      offset = to;
      draw(answer);
    };
    fill(
      root,
      panel(
        t.labels.tabs.rules,
        documents === null ? words.counting : words.counted(number(documents)),
        table(words.columns, all.slice(offset, offset + ROWS).map(row)),
        all.length > ROWS && pager({ offset, step: ROWS, count: all.length }, go),
        h("p.note", words.change, " ", h("code", "streamclf rules list --csv"), " → ", h("code", "streamclf rules set FILE")),
      ),
    );
  }

  follow(root, () => get("rules"), draw, 2000, signal);
}
