// Dead letters: which documents were refused and why, and sending them round again.

import { download, get, post } from "../parts/api.js";
import { complain, dialog, toast } from "../parts/dialogs.js";
import { badge, button, empty, fill, h, own, table } from "../parts/dom.js";
import { follow } from "../parts/follow.js";
import { bytes, explained, number, original, t, when } from "../parts/language.js";
import { pager, search } from "../parts/listing.js";

const nameOf = (letter) => letter.filename ?? letter.id ?? letter.key;
const reasonOf = (reason) => (Object.hasOwn(t.dead.advice, reason) ? t.errors[reason] : reason);

async function open(letter) {
  const words = t.dead;
  const { place, source } = letter;
  const { text, cut } = await get("dead-letter", { place });
  const save = () => download("dead-letter-file", { place }, (nameOf(letter) ?? source).split(/[/\\](?=\D)/).at(-1)).catch(complain);
  const body = [
    h("p", badge(reasonOf(letter.reason), "bad"), " ", explained(letter)[1]),
    original(letter.message),
    h("p.note", [letter.id, letter.key !== letter.id && letter.key, source].filter(Boolean).map((name) => h("code.under", own(name)))),
    text === null ? h("p.note", words.binary) : h("pre.whole", { tabindex: 0 }, text, cut && "…"),
    h("div", Object.assign(button(words.download, save), { autofocus: true })),
  ];
  await dialog(nameOf(letter) ?? source, body, null, "wide");
}

export function deadLetters(root, signal) {
  const words = t.dead;
  const view = { reason: null, query: "", offset: 0 };
  const [filters, actions, body] = [h("div.chips"), h("div.chips"), h("div")];
  const change = (next) => {
    Object.assign(view, { offset: 0 }, next);
    reload();
  };
  const find = search(words.find, ({ target }) => change({ query: target.value }));
  const page = h("section.panel", h("header", filters, find, actions), body);

  async function close(action, which, count, { currentTarget: control }) {
    const { title, why, go } = words[action](number(count));
    if ((count > 1 || action === "dismiss") && !(await dialog(title, h("p", why), go))) return;
    control.disabled = true;
    try {
      const { replayed, lost, attached, dismissed } = await post("close-letters", { action, ...which });
      if (lost) toast(words.lost(number(lost)), "", "bad");
      if (attached) toast(words.attached(number(attached)), words.attachedWhy, "bad");
      if (replayed) toast(words.replayed(number(replayed)), why);
      if (dismissed) toast(words.dismissed(number(dismissed)));
    } catch (error) {
      complain(error);
    }
    control.disabled = false;
    reload();
  }

  const closers = (which, count, caption) =>
    ["replay", "dismiss"].map((action) => button(words[action](number(count))[caption], (event) => close(action, which, count, event)));

  const row = (letter) =>
    h(
      "tr",
      h(
        "td.set.lead",
        button(own(nameOf(letter) ?? letter.source), () => open(letter).catch(complain), "link"),
        nameOf(letter) && h("code.note.under", letter.source),
      ),
      h("td", badge(reasonOf(letter.reason), "bad", letter.reason)),
      h("td.note.wraps.narrow", explained(letter)[1]),
      h("td", when(letter.time)),
      h("td.number", letter.size === null ? "–" : bytes(letter.size)),
      h("td.actions", closers({ sources: [letter.source] }, 1, "go")),
    );

  function draw(answer) {
    const { rows, count, reason: only, reasons, unlisted } = answer;
    if (!reasons) return void fill(root, h("section.panel", empty(words.reading)));
    const total = Object.values(reasons).reduce((sum, some) => sum + some, 0);
    if (!total) return void fill(root, h("section.panel", empty(words.none, words.noneWhy)));
    const filter = (reason, title, some) =>
      h(
        "button.chip",
        { type: "button", "aria-pressed": String(reason === only), onclick: () => change({ reason }) },
        title,
        h("span.count", number(some)),
      );
    const focused = filters.contains(document.activeElement);
    fill(filters, filter(null, words.all, total), Object.entries(reasons).map(([reason, some]) => filter(reason, reasonOf(reason), some)));
    if (focused) filters.querySelector("[aria-pressed=true]").focus();
    // They act on all of a reason, which a search would seem to narrow.
    fill(actions, !answer.query && closers({ reason: only }, only ? reasons[only] : total, "all"));
    fill(
      body,
      Object.hasOwn(words.advice, only) && h("p.advice", words.advice[only]),
      count ? table(words.columns, rows.map(row)) : h("p.note.nothing", words.noMatch),
      pager(answer, (offset) => change({ offset })),
      unlisted > 0 && h("p.note", words.unlisted(number(unlisted))),
    );
    if (!page.isConnected) fill(root, page);
  }

  const load = async ({ ...asked } = view) => ({ ...(await post("dead-letters", asked)), query: asked.query });
  const reload = follow(root, load, draw, 2000, signal);
}
