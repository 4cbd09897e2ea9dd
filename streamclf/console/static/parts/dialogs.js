// Questions and notices that stand above the page.

import { events } from "./api.js";
import { button, fill, h } from "./dom.js";
import { explained, t } from "./language.js";

export function toast(headline, detail, tone = "good") {
  const notice = h(`div.toast.${tone}`, h("strong", headline), detail && h("span", detail));
  document.getElementById("toasts").append(notice);
  setTimeout(() => notice.remove(), tone === "bad" ? 9000 : 4000);
}

export const complain = (error) => toast(...explained(error), "bad");

/** Resolves to whether the person agreed. Without `yes` there is nothing to agree to.
 *  With `work`, the dialog stays until that has succeeded, so that a refusal loses nothing that was typed. */
export function dialog(title, body, yes, kind = "question", work = null) {
  const refusal = h("p.refusal", { role: "alert" });
  async function submit(event) {
    event.preventDefault();
    if (!yes) return;
    const go = answers.lastChild;
    try {
      go.disabled = true;
      if (work) await work();
      box.close("yes");
    } catch (error) {
      if (box.open) fill(refusal, explained(error).join(t.colon));
      else complain(error);
      go.disabled = false;
    }
  }
  const answers = h(
    "footer",
    button(yes ? t.cancel : t.close, () => box.close()),
    yes && h("button.primary", { autofocus: kind === "question" }, yes),
  );
  const box = h(
    `dialog.${kind}`,
    { "aria-label": title },
    h("form", { onsubmit: submit }, h("h2", title), body, refusal, answers),
  );
  document.body.append(box);
  box.showModal();
  return new Promise((resolve) => {
    box.addEventListener("close", () => {
      box.remove();
      resolve(box.returnValue === "yes");
    });
  });
}

/** Ask, then do, then say how it went. */
export const act = ({ title, why, go, kind }, work, done) =>
  dialog(title, typeof why === "string" ? h("p", why) : why, go, kind, async () => toast(done(await work())));

export const annotator = () => localStorage.getItem("streamclf.annotator");

export async function askName() {
  const input = h("input", {
    required: true,
    maxlength: 100,
    pattern: ".*\\S.*",
    value: annotator(),
    "aria-label": t.name.field,
  });
  if (await dialog(t.name.title, [h("p", t.name.why), input], t.name.go, "form")) {
    localStorage.setItem("streamclf.annotator", input.value.trim());
    events.dispatchEvent(new Event("named"));
  }
  return annotator();
}
