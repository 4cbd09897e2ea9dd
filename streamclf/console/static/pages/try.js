// Try: a pasted text or a dropped file, the live model's answer, and a correction.

import { events, insist, newReceipt, post, store, upload } from "../parts/api.js";
import { annotator, askName, complain, toast } from "../parts/dialogs.js";
import { badge, button, empty, fill, h, own, script } from "../parts/dom.js";
import { failure } from "../parts/follow.js";
import { bytes, explained, number, percent, t } from "../parts/language.js";
import { labelPicker } from "../parts/picker.js";
import { evidence, marked, named, why } from "../parts/reading.js";
import { noModel } from "../parts/stages.js";

// Kept while other pages are visited.
const subject = { text: "", file: null, saved: [] };
events.addEventListener("locked", () => Object.assign(subject, { text: "", file: null, saved: [] }));

function verdict(reading) {
  const { model, labels, scores, certainty, taught, rule } = reading;
  const words = t.try;
  const view = (answer, beside, note) => h("div.verdict", h("strong", answer), beside, note && h("p.note", note));
  const cause = why(reading);
  if (!model) return view(t.noModel, null, words.noModelWhy);
  if (taught) return view(named(taught), badge(words.taught, "accent"), words.taughtWhy);
  if (rule) return view(own(rule.label), cause.tag, cause.says);
  if (!scores.length) return view(words.noAnswer, null, cause?.says);
  const confidence = h("span.confidence", reading.multi_label ? words.wholeSet(percent(certainty)) : percent(certainty));
  return view(named(labels), [confidence, cause ? badge(words.unsure, "warn") : badge(words.sure, "good")], cause?.says);
}

export function trial(root, signal) {
  const words = t.try;
  let asked = 0;
  let timer, shown;
  // One call at a time, so that an undo cannot overtake the label that it takes back.
  let calls = Promise.resolve();
  const area = h("textarea", {
    placeholder: words.placeholder,
    "aria-label": words.placeholder,
    dir: "auto",
    oninput: typed,
  });
  const chooser = h("input", { type: "file", hidden: true, onchange: () => take(chooser.files) });
  const [fileNote, sheet, side, outcome] = [
    h("span.note"),
    h("article.panel.sheet"),
    h("section.panel.choices"),
    h("p.outcome", { role: "status" }),
  ];
  const picker = labelPicker(correct);
  picker.input.addEventListener("keydown", (event) => {
    if (picker.press(event) || picker.typing() || !((event.ctrlKey || event.metaKey) && event.key === "z")) return;
    event.preventDefault();
    if (!event.repeat) undo();
  });
  const entry = h(
    "section.panel.entry",
    area,
    h(
      "footer",
      button(words.choose, () => chooser.click()),
      fileNote,
      chooser,
    ),
  );
  fill(root, h("div.desk", h("div.main", entry, sheet), h("div.side", side)));

  function blank(view) {
    shown = null;
    sheet.hidden = true;
    side.inert = false;
    fill(side, view);
  }

  async function ask(again = false) {
    const turn = ++asked;
    const { text, file } = subject;
    const most = store.state?.max_bytes ?? Infinity;
    fill(
      fileNote,
      file ? [own(file.name), ` · ${bytes(file.size)}`] : words.formats(store.state ? bytes(most) : "–"),
    );
    if (!file && !text.trim())
      return blank(store.state?.model || store.state?.loading ? empty(words.empty, words.emptyWhy) : noModel());
    if (file?.size > most) return blank(empty(t.errors.too_large, words.limit(bytes(most))));
    if (file && !again) blank(empty(words.reading));
    try {
      const reading = file ? await upload("extract", file) : { ...(await post("classify", { text })), text };
      if (turn !== asked) return;
      shown = reading;
      sheet.hidden = side.inert = false;
      const note = reading.cut
        ? t.review.startOnly(number(reading.length))
        : words.length(number(reading.length));
      fill(
        sheet,
        h("header", h("h2", words.read), h("span.note", note)),
        h("div.body", marked(reading)),
        h("footer", evidence(reading)),
      );
      settle();
      fill(side, verdict(reading), h("header", h("h2", words.correct)), picker.element, outcome);
    } catch (error) {
      if (turn === asked) blank(failure(error));
    }
  }

  function typed() {
    Object.assign(subject, { text: area.value, file: null, saved: [] });
    area.lang = script(area.value);
    // Until the new answer is here, a label would go to the text before.
    side.inert = true;
    asked++;
    clearTimeout(timer);
    timer = setTimeout(ask, 150);
  }

  function take([file, ...others]) {
    if (!file) return;
    if (others.length) toast(words.oneFile, words.onlyFirst(own(file.name)), "warn");
    Object.assign(subject, { text: "", file, saved: [] });
    area.value = chooser.value = "";
    ask();
  }

  /** Show the latest label that was saved for this text, which a further Enter leaves as it is. */
  function settle() {
    const last = subject.saved.at(-1);
    picker.show(shown, last?.label ?? shown.taught);
    fill(outcome, last && [h("span.good", words.saved(named(last.label))), button(t.review.undo, undo, "link")]);
  }

  function inTurn(failed, work) {
    const { saved } = subject;
    const current = () => shown && saved === subject.saved;
    calls = calls.then(async () => {
      try {
        await work(saved, () => current() && fill(outcome, h("span.warn", t.review.states.unconfirmed)));
        if (current()) settle();
      } catch (error) {
        if (current()) fill(outcome, h("span.bad", failed, t.colon, explained(error)[1]));
        else complain(error);
      }
    });
  }

  function correct(label) {
    const { text } = shown;
    const spelled = (given) => JSON.stringify([given].flat().sort());
    picker.show(shown, label);
    fill(outcome, h("span.note", t.review.states.saving));
    inTurn(t.review.states.failed, async (saved, waiting) => {
      if (saved.length && spelled(saved.at(-1).label) === spelled(label)) return;
      const by = annotator() ?? (await askName());
      if (!by) return;
      saved.push(await insist("correct", { annotator: by, label, text, receipt: newReceipt() }, waiting));
      store.state.labels = saved.at(-1).labels;
    });
  }

  function undo() {
    inTurn(words.notUndone, async (saved, waiting) => {
      if (saved.length) await insist("undo", { session: "try", receipt: saved.at(-1).receipt }, waiting);
      saved.pop();
    });
  }

  function drag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    entry.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer.files);
  }

  for (const name of ["dragover", "dragleave", "drop"]) document.addEventListener(name, drag, { signal });
  let model = store.state?.model;
  // A new model answers anew, unless that would take the list from under someone who is choosing.
  const renew = () => {
    if (!shown && !subject.file && model !== (model = store.state?.model)) ask();
    else if (shown && shown.model !== store.state.model && !picker.element.matches(":hover, :focus-within"))
      ask(true);
  };
  events.addEventListener("state", renew, { signal });
  area.value = subject.text;
  area.focus();
  ask();
}
