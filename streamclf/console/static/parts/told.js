// Telling annotators what became of their labels: set aside by the gate, or disputed by someone else.

import { get, store } from "./api.js";
import { annotator } from "./dialogs.js";
import { button } from "./dom.js";
import { number, t } from "./language.js";
import { showFeedback } from "./listing.js";

/** Banners, each as its tone, headline and detail. One that was dismissed comes back when its count grows. */
export function told(redraw) {
  const name = annotator();
  return Object.entries(store.state.own ?? {}).flatMap(([kind, count]) => {
    const key = `streamclf.seen.${store.state.prefix}.${kind}.${name}`;
    if (count < Number(localStorage.getItem(key))) localStorage.setItem(key, count);
    if (count <= Number(localStorage.getItem(key))) return [];
    const { headline, why } = t.told[kind](number(count));
    const look = () => showFeedback(headline, (offset) => get("own-feedback", { annotator: name, kind, offset }), why);
    const dismiss = () => {
      localStorage.setItem(key, count);
      redraw();
    };
    return [["warn", headline, [button(t.feedback.look, look, "link"), button(t.told.dismiss, dismiss, "link")]]];
  });
}
