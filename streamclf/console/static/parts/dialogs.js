// Questions and notices that stand above the page.

import { events } from "./api.js";
import { button, h } from "./dom.js";
import { explained, t } from "./language.js";

export function toast(headline, detail, tone = "good") {
  const notice = h(`div.toast.${tone}`, h("strong", headline), detail && h("span", detail));
  document.getElementById("toasts").append(notice);
  setTimeout(() => notice.remove(), tone === "bad" ? 9000 : 4000);
}

export const complain = (error) => toast(...explained(error), "bad");

/** Resolves to whether the person agreed. Without `yes` there is nothing to agree to. */
export function dialog(title, body, yes, kind = "question") {
  const submit = (event) => {
    event.preventDefault();
    box.close("yes");
  };
  const answers = h(
    "footer",
    button(yes ? t.cancel : t.close, () => box.close()),
    yes && h("button.primary", { autofocus: kind === "question" }, yes),
  );
  const box = h(
    `dialog.${kind}`,
    { "aria-label": title },
    h("form", { onsubmit: submit }, h("h2", title), body, answers),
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
export async function act({ title, why, go, kind }, work, done) {
  if (!(await dialog(title, typeof why === "string" ? h("p", why) : why, go, kind))) return;
  document.body.classList.add("busy");
  try {
    toast(done(await work()));
  } catch (error) {
    complain(error);
  }
  document.body.classList.remove("busy");
}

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
