// Dead letters: what was refused and why, and sending it round again.

import { post } from "../parts/api.js";
import { complain, dialog, follow, toast } from "../parts/dialogs.js";
import { badge, button, empty, fill, h, own, table } from "../parts/dom.js";
import { bytes, number, t, when } from "../parts/language.js";

const ROWS = 200;

export function deadLetters(root, signal) {
  const words = t.dead;
  let only = null;
  const named = (reason) => (Object.hasOwn(words.advice, reason) ? t.errors[reason] : reason);

  async function replay(letters, event) {
    if (
      letters.length > 1 &&
      !(await dialog(words.replayAll(number(letters.length)), h("p", words.replayWhy), words.replay))
    )
      return;
    event.target.disabled = true;
    try {
      const { replayed, lost, attached } = await post("replay", { sources: letters.map(({ source }) => source) });
      if (lost.length) toast(words.lost(number(lost.length)), "", "bad");
      if (attached.length) toast(words.attached(number(attached.length)), words.attachedWhy, "bad");
      if (replayed.length) toast(words.replayed(number(replayed.length)), words.replayWhy);
    } catch (error) {
      complain(error);
    }
    event.target.disabled = false;
    reload();
  }

  const row = (letter) =>
    h(
      "tr",
      h("td", when(letter.time)),
      h("td.name", letter.key && own(letter.key), h("code.note.under", letter.source)),
      h("td", badge(named(letter.reason), "bad", letter.reason)),
      h("td.note.wraps", letter.message),
      h("td.number", letter.size === null ? "–" : bytes(letter.size)),
      h(
        "td.actions",
        button(words.replay, (event) => replay([letter], event)),
      ),
    );

  function draw(answer) {
    const { letters, reasons, older } = answer;
    const note = older && h("p.note", words.older, " ", h("code", "streamclf dead-letters list"));
    if (!letters.length) return void fill(root, h("section.panel", empty(words.none, words.noneWhy, note)));
    if (!Object.hasOwn(reasons, only)) only = null;
    const matching = letters.filter(({ reason }) => only === null || reason === only);
    const filter = (reason, title, count) => {
      const onclick = () => {
        only = reason;
        draw(answer);
        root.querySelector("[aria-pressed=true]").focus();
      };
      return h(
        "button.chip",
        { type: "button", "aria-pressed": String(reason === only), onclick },
        title,
        h("span.count", number(count)),
      );
    };
    const filters = [
      filter(null, words.all, letters.length),
      Object.entries(reasons).map(([reason, count]) => filter(reason, named(reason), count)),
    ];
    fill(
      root,
      h(
        "section.panel",
        h(
          "header",
          h("div.chips", filters),
          button(words.replayAll(number(matching.length)), (event) => replay(matching, event)),
        ),
        Object.hasOwn(words.advice, only) && h("p.advice", words.advice[only]),
        table(words.columns, matching.slice(0, ROWS).map(row)),
        matching.length > ROWS && h("p.note", words.newest(ROWS, number(matching.length))),
        note,
      ),
    );
  }

  const reload = follow(root, "dead-letters", draw, 5000, signal);
}
