// Long lists, a page at a time, and the one list that several pages show: who said what of which text.

import { complain, dialog } from "./dialogs.js";
import { badge, button, fill, h, own, table } from "./dom.js";
import { number, t, when } from "./language.js";
import { named } from "./reading.js";

export function pager({ offset, step, count }, go) {
  const turn = (words, to) =>
    h("button.plain", { type: "button", disabled: to < 0 || to >= count, onclick: () => go(to) }, words);
  const range = t.paging.range(number(offset + 1), number(Math.min(offset + step, count)), number(count));
  return (
    count > 0 &&
    h(
      "footer.pager",
      h("span.note", range),
      count > step && [turn(t.paging.previous, offset - step), turn(t.paging.next, offset + step)],
    )
  );
}

/** `load` is given an offset. Only the latest call's answer is drawn. */
export function pagedTable(load, headings, row, nothing) {
  const element = h("div.paged");
  let [asked, shown, drawn] = [0, 0, null];
  async function show(offset = shown, failed = complain) {
    const turn = ++asked;
    try {
      const page = await load(offset);
      if (turn !== asked || drawn === (drawn = JSON.stringify(page))) return;
      shown = page.offset;
      fill(element, page.count ? table(headings, page.rows.map(row)) : h("p.note.nothing", nothing), pager(page, show));
    } catch (error) {
      failed(error);
    }
  }
  return { element, show };
}

export const who = (annotator) => (annotator ? own(annotator) : h("span.note", t.nameless));

export const opinion = ({ annotator, labels, aside }) =>
  h("p.opinion", named(labels), " ", h("span.note", who(annotator)), aside && badge(t.feedback.aside, "warn"));

export async function showFeedback(title, load, note) {
  const row = ({ text, labels, aside, others, time }) =>
    h(
      "tr",
      h("td.wraps", own(text)),
      h("td.set", named(labels), aside && badge(t.feedback.aside, "warn")),
      h("td.set", others.map(opinion)),
      h("td.note", when(1000 * time)),
    );
  const list = pagedTable(load, t.feedback.columns, row, t.feedback.none);
  await list.show();
  if (list.element.hasChildNodes()) await dialog(title, [note && h("p", note), list.element], null, "wide");
}

export const search = (label, changed, value) =>
  h("input.search", { type: "search", placeholder: label, "aria-label": label, maxlength: 200, value, oninput: changed });

export const look = (onclick) => button(t.feedback.look, onclick);
