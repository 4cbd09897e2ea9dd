// Start: from an empty topology to its first model.

import { events, store } from "../parts/api.js";
import { complain, toast } from "../parts/dialogs.js";
import { badge, command, fill, h, own } from "../parts/dom.js";
import { number, t, translated } from "../parts/language.js";
import { labelNamer } from "../parts/naming.js";

const LABELS_SHOWN = 30;

export function start(root, signal) {
  const words = t.start;
  const namer = labelNamer();
  const go = h("button.primary", words.save);
  async function submit(event) {
    event.preventDefault();
    go.disabled = true;
    await namer.save().then(({ applied }) => toast(applied ? words.saved : t.waits), complain);
    go.disabled = false;
  }
  const link = (page, text) => h("a.button", { href: `#${page}` }, text);
  const step = (title, ...lasting) => {
    const body = h("div.said");
    const element = h("li", h("h3", title), body, lasting);
    // A step is left alone until it has something new to say, so that nothing moves under the pointer.
    const update = (done, ...parts) => {
      const next = h("div.said", parts);
      element.classList.toggle("done", Boolean(done));
      if (next.textContent !== body.textContent) fill(body, ...next.childNodes);
    };
    return { element, update };
  };
  const steps = [
    step(words.documents),
    step(words.names, h("form", { onsubmit: submit }, namer.element, go)),
    step(words.examples),
    step(words.model),
  ];

  function model({ model: version, loading, trainers, workers, labels, examples, documents, obstacle }) {
    if (version)
      return [
        h("p", h("strong", words.live), " ", h("code", version)),
        workers ? h("p", words.liveWhy) : [h("p", t.noWorker), command("streamclf worker")],
        h("div.chips", link("try", words.tryIt), link("review", words.improve)),
      ];
    if (loading) return h("p.working", t.loadingModel);
    if (!trainers) return [h("p", words.noTrainer), command("streamclf up")];
    if (labels.length < 2 || !(documents || examples)) return h("p", words.modelWhy);
    return [h("p.working", words.training), obstacle && h("p.note", translated(obstacle))];
  }

  function draw() {
    const { state } = store;
    if (!state) return;
    const { documents, labels, examples, queued } = state;
    const names = labels.slice(0, LABELS_SHOWN).map(({ name }) => badge(own(name)));
    steps[0].update(
      documents,
      documents ? h("p", words.arrived(number(documents))) : [h("p", words.send), command("streamclf send FILE...")],
    );
    steps[1].update(
      labels.length > 1,
      labels.length > 0 &&
        h("div.chips", names, labels.length > LABELS_SHOWN && h("a", { href: "#labels" }, words.all(number(labels.length)))),
    );
    steps[2].update(
      examples,
      h("p", words.examplesWhy, examples > 0 && [" ", h("strong", words.given(number(examples)))]),
      queued > 0 && link("review", words.label),
    );
    steps[3].update(state.model, model(state));
  }

  fill(
    root,
    h(
      "section.panel.start",
      h("h2", words.title),
      h("p.note", words.why),
      h("ol.steps", steps.map(({ element }) => element)),
      h("p.note", words.corpus, " ", h("code", "streamclf teach CORPUS")),
    ),
  );
  events.addEventListener("state", draw, { signal });
  draw();
}
