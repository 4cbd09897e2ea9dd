// Models: the kept versions with the gate's verdicts, changing which is live, and whose feedback they rest on.

import { get, post } from "../parts/api.js";
import { act, complain } from "../parts/dialogs.js";
import { badge, button, fill, h, own, table } from "../parts/dom.js";
import { follow } from "../parts/follow.js";
import { bytes, number, percent, t, translated, when } from "../parts/language.js";
import { noModel } from "../parts/stages.js";
import { annotators, heldChanges } from "./feedback.js";
import { scoresView } from "./scores.js";

const TONES = { passed: "good", refused: "bad", held: "warn", published: "accent" };

export function models(root, signal) {
  const words = t.models;
  const [asides, history, heading, details] = [h("div"), h("div.versions"), h("h2.heading"), h("div")];
  const people = h("div.annotators");
  const page = h("div.stack", asides, history, heading, details, people);
  let catalogue, picked, detailed;

  // A part is drawn again only when it has changed, so that what a person has unfolded or scrolled stays.
  const drawn = new Map();
  function redraw(part, data, view) {
    if (drawn.get(part) !== JSON.stringify(data)) fill(part, view(data, reload));
    drawn.set(part, JSON.stringify(data));
  }

  const move = (action, version) => () =>
    act(
      words[action](version),
      () => post("move", { action, version }),
      ({ live }) => words.nowLive(live),
    ).then(reload);

  function versionRow(manifest, shown) {
    const { version, verdict, overruled } = manifest;
    const pick = () => {
      picked = version;
      draw(catalogue);
    };
    const action = catalogue.earlier.includes(version) ? "rollback" : "promote";
    const live = version === catalogue.live;
    return h(
      "tr",
      {
        "aria-current": version === shown && "true",
        "data-version": version,
        onclick: (event) => event.target.closest(".actions") || pick(),
      },
      h("td.lead", h("button.link", { type: "button" }, h("code", version)), live && badge(words.live, "solid")),
      h("td", when(manifest.time)),
      h("td.number", number(manifest.examples)),
      h("td.number", manifest.multi_label && manifest.accuracy != null && h("span.note", words.exact, " "), percent(manifest.accuracy)),
      h("td", badge(words.verdicts[verdict], TONES[verdict])),
      h(
        "td.note.wraps",
        translated(manifest.reason),
        overruled &&
          h("div.overruled", badge(words.verdicts[overruled.verdict], TONES[overruled.verdict]), " ", words.overruled(when(overruled.time)), translated(overruled.reason)),
      ),
      h("td.actions", !live && button(words[action]().go, move(action, version))),
    );
  }

  async function showScores({ version, recipe, labels, size, multi_label: multiLabel }) {
    if (detailed === (detailed = version)) return;
    try {
      const { scores } = await get("scores", { version });
      if (detailed !== version) return;
      fill(
        heading,
        h("code", version),
        multiLabel && badge(words.multiLabel, "accent"),
        h("span.note", words.about(own(recipe), number(labels), bytes(size), percent(scores?.macro.f1))),
      );
      fill(details, scoresView(scores, multiLabel));
    } catch (error) {
      detailed = null;
      complain(error);
    }
  }

  function draw(answer) {
    const { versions, live, held, earlier, set_aside: groups } = (catalogue = answer);
    redraw(asides, groups, heldChanges);
    redraw(people, answer.annotators, annotators);
    if (!page.isConnected) fill(root, page);
    if (!versions.length) return void fill(history, h("section.panel", noModel()));
    const shown =
      [picked, live].map((wanted) => versions.find(({ version }) => version === wanted)).find(Boolean) ??
      versions[0];
    const scrolled = history.querySelector(".scrolls")?.scrollTop ?? 0;
    const focused = document.activeElement.matches(".versions .link");
    const header = h(
      "header",
      h("h2", words.history),
      h("span.note", words.historyNote),
      held && button(words.release().go, move("release", answer.after_release), "primary"),
      earlier.length > 0 && button(words.previous, move("rollback", earlier[0])),
    );
    fill(
      history,
      h(
        "section.panel",
        header,
        table(
          words.columns,
          versions.map((manifest) => versionRow(manifest, shown.version)),
        ),
      ),
    );
    history.querySelector(".scrolls").scrollTop = scrolled;
    if (focused) history.querySelector("[aria-current] .link").focus({ preventScroll: true });
    showScores(shown);
  }

  const reload = follow(root, () => get("models"), draw, 2000, signal);
}
