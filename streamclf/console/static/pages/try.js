// Try: a pasted text or a dropped file, the live model's answer, and a correction.

import { events, post, store, upload } from "../parts/api.js";
import { annotator, askName } from "../parts/dialogs.js";
import { badge, button, command, empty, fill, h, own, script } from "../parts/dom.js";
import { bytes, explained, number, percent, t } from "../parts/language.js";
import { labelPicker } from "../parts/picker.js";
import { evidence, marked } from "../parts/reading.js";

// Kept while other pages are visited.
const subject = { text: "", file: null };

function verdict({ model, scores, review, taught, rule }) {
  const words = t.try;
  if (!model) return h("div.verdict", h("strong", t.noModel), h("p.note", words.noModelWhy));
  if (taught)
    return h(
      "div.verdict",
      h("strong", own(taught)),
      badge(words.taught, "accent"),
      h("p.note", words.taughtWhy),
    );
  if (rule)
    return h(
      "div.verdict",
      h("strong", own(rule.label)),
      badge(words.ruled(number(rule.number)), "accent"),
      h("p.note", words.ruledWhy(own(rule.phrase))),
    );
  if (!scores.length) return h("div.verdict", h("strong", words.noAnswer), h("p.note", words.noAnswerWhy));
  return h(
    "div.verdict",
    h("strong", own(scores[0].label)),
    h("span.confidence", percent(scores[0].score)),
    review ? badge(words.unsure, "warn") : badge(words.sure, "good"),
  );
}

export function trial(root, signal) {
  const words = t.try;
  let asked = 0;
  let timer, shown;
  const area = h("textarea", {
    placeholder: words.placeholder,
    "aria-label": words.placeholder,
    dir: "auto",
    oninput: typed,
  });
  const chooser = h("input", { type: "file", hidden: true, onchange: () => take(chooser.files[0]) });
  const [fileNote, sheet, side, outcome] = [
    h("span.note"),
    h("article.panel.sheet"),
    h("section.panel.choices"),
    h("p.outcome", { role: "status" }),
  ];
  const picker = labelPicker(correct);
  picker.input.addEventListener("keydown", picker.press);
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
    if (!file && !text.trim()) {
      const advice =
        store.state?.model || store.state?.loading
          ? [words.empty, words.emptyWhy]
          : [t.noModel, t.teachFirst, command("streamclf teach CORPUS")];
      return blank(empty(...advice));
    }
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
      picker.show(reading.scores);
      fill(side, verdict(reading), h("header", h("h2", words.correct)), picker.element, fill(outcome));
    } catch (error) {
      if (turn === asked) blank(empty(...explained(error)));
    }
  }

  function typed() {
    Object.assign(subject, { text: area.value, file: null });
    area.lang = script(area.value);
    // Until the new answer is here, a label would go to the text before.
    side.inert = true;
    asked++;
    clearTimeout(timer);
    timer = setTimeout(ask, 150);
  }

  function take(file) {
    if (!file) return;
    Object.assign(subject, { text: "", file });
    area.value = chooser.value = "";
    ask();
  }

  async function correct(label) {
    const reading = shown;
    const by = annotator() ?? (await askName());
    if (!by) return;
    const say = (tone, ...message) => reading === shown && fill(outcome, h(`span.${tone}`, message));
    say("note", t.review.states.saving);
    try {
      const answer = await post("correct", { annotator: by, label, text: reading.text });
      say("good", words.saved(own(answer.label)));
    } catch (error) {
      say("bad", `${t.review.states.failed}: ${explained(error)[0]}`);
    }
  }

  function drag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    entry.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer.files[0]);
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
