// Models: the kept versions with the gate's verdicts, changing which is live, and feedback set aside.

import { get, post } from "../parts/api.js";
import { complain, dialog, follow, toast } from "../parts/dialogs.js";
import { badge, button, command, empty, fill, h, own, panel, table } from "../parts/dom.js";
import { bytes, number, percent, t, translatedReason, when } from "../parts/language.js";
import { named } from "../parts/reading.js";
import { scoresView } from "./scores.js";

const TONES = { passed: "good", refused: "bad", held: "warn", published: "accent" };

export function models(root, signal) {
  const words = t.models;
  const [asides, history, heading, details] = [h("div"), h("div.versions"), h("h2.heading"), h("div")];
  const page = h("div.stack", asides, history, heading, details);
  let catalogue, picked, detailed;

  async function act(question, call, done) {
    if (!(await dialog(question.title, h("p", question.why), question.go))) return;
    try {
      toast(done(await call()));
    } catch (error) {
      complain(error);
    }
    reload();
  }

  const move = (action, version) => () =>
    act(
      words[action](version),
      () => post("move", { action, version }),
      ({ live }) => words.nowLive(live),
    );

  async function showExamples(group) {
    try {
      const { examples, count } = await post("set-aside", group);
      const rows = examples.map(({ text, labels }) =>
        h("tr", h("td.wraps", own(text)), h("td.set", named(labels))),
      );
      await dialog(
        words.asideOf(examples.length, number(count)),
        h("div.whole", table(words.exampleColumns, rows)),
        null,
        "wide",
      );
    } catch (error) {
      complain(error);
    }
  }

  function asideRow(group) {
    const done = ({ examples, applied }) => (applied ? words.settled(number(examples)) : words.settleWaits);
    // Feedback is settled by its annotator and time, so a group that the gate set aside takes in their sets from then.
    const overlaps = ({ annotator, since, until }) =>
      annotator === group.annotator &&
      new Date(since) <= new Date(group.until) &&
      new Date(until) >= new Date(group.since);
    const takesSets = catalogue.set_aside.some((other) => other.other_kind && overlaps(other));
    const settle = (action) => () =>
      act(words[action](number(group.count), takesSets), () => post("settle", { ...group, action }), done);
    return h(
      "tr",
      h("td.name", group.annotator ? own(group.annotator) : h("span.note", words.nameless)),
      h("td.number", number(group.count)),
      h("td", `${when(group.since)} – ${when(group.until)}`),
      h("td.note.wraps", group.other_kind ? words.otherKind : translatedReason(group.reason)),
      h(
        "td.actions",
        button(words.look, () => showExamples(group)),
        button(words.accept().go, settle("accept")),
        button(words.retract().go, settle("retract")),
      ),
    );
  }

  function versionRow(manifest, shown) {
    const { version, verdict } = manifest;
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
      h("td", h("button.link", { type: "button" }, h("code", version)), live && badge(words.live, "solid")),
      h("td", when(manifest.time)),
      h("td.number", number(manifest.examples)),
      h("td.number", manifest.multi_label && manifest.accuracy != null && h("span.note", words.exact, " "), percent(manifest.accuracy)),
      h("td", badge(words.verdicts[verdict], TONES[verdict])),
      h("td.note.wraps", translatedReason(manifest.reason)),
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
    if (!versions.length)
      return void fill(
        root,
        h("section.panel", empty(t.noModel, t.teachFirst, command("streamclf teach CORPUS"))),
      );
    const shown =
      [picked, live].map((wanted) => versions.find(({ version }) => version === wanted)).find(Boolean) ??
      versions[0];
    const scrolled = history.querySelector(".scrolls")?.scrollTop ?? 0;
    const focused = document.activeElement.matches(".versions .link");
    fill(
      asides,
      groups.length > 0 &&
        panel(words.aside, words.asideWhy, table(words.asideColumns, groups.map(asideRow))),
    );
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
    if (!page.isConnected) fill(root, page);
    history.querySelector(".scrolls").scrollTop = scrolled;
    if (focused) history.querySelector("[aria-current] .link").focus({ preventScroll: true });
    showScores(shown);
  }

  const reload = follow(root, "models", draw, 2000, signal);
}
