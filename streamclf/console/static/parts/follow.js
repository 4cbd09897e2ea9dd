// Keeping a page drawn from one call's answer.

import { repeat } from "./api.js";
import { empty, fill, h } from "./dom.js";
import { clock, explained, original, t } from "./language.js";

export function failure(error, ...more) {
  const [headline, advice] = explained(error);
  return empty(headline, advice, more, original(error.message));
}

/** While calls fail, the last answer stays and is marked as stale. Returns a way to load at once. */
export function follow(root, load, draw, milliseconds, signal) {
  let [last, drawn, heard, asked, answered] = [null, null, null, 0, 0];
  async function turn() {
    if (document.hidden && last) return;
    const mine = ++asked;
    const [answer, error] = await load().then((answer) => [answer], (error) => [last, error]);
    if (signal.aborted || mine < answered) return;
    [last, answered] = [answer, mine];
    if (!answer) return void fill(root, h("section.panel", failure(error, error.passing && h("p", t.retrying))));
    if (error) root.dataset.stale = t.stale(clock(heard));
    else {
      heard = Date.now();
      delete root.dataset.stale;
    }
    if (drawn !== (drawn = JSON.stringify([answer, !error]))) draw(answer, Boolean(error));
  }
  signal.addEventListener("abort", () => delete root.dataset.stale);
  return repeat(turn, milliseconds, signal);
}
