// Dialogs about documents: reading one whole, and choosing a label for some.

import { get } from "./api.js";
import { complain, dialog } from "./dialogs.js";
import { h } from "./dom.js";
import { number, t } from "./language.js";
import { labelPicker } from "./picker.js";
import { marked } from "./reading.js";

export async function showWhole(title, source) {
  try {
    const reading = await get("document", { source });
    const cut = reading.cut && h("p.note", t.review.startOnly(number(reading.length)));
    await dialog(title, h("div.whole", { tabindex: 0 }, marked(reading), cut), null, "wide");
  } catch (error) {
    complain(error);
  }
}

/** Resolves to the label, or for a multi-label model the labels, or to nothing. */
export async function askLabel(title, reading, gave, beside) {
  let label;
  const picker = labelPicker((chosen) => {
    label = chosen;
    picker.element.closest("dialog").close();
  });
  picker.input.autofocus = true;
  picker.input.addEventListener("keydown", (event) => (event.key === "Escape" && !picker.typing()) || picker.press(event));
  picker.show(reading, gave);
  await dialog(title, h("div.mending", beside, picker.element), null, beside ? "wide" : "form");
  return label;
}
