// The frame around the pages: navigation, the topology's condition, and signing in.

import { deadLetters } from "./pages/dead-letters.js";
import { labels } from "./pages/labels.js";
import { models } from "./pages/models.js";
import { overview } from "./pages/overview.js";
import { review } from "./pages/review.js";
import { start } from "./pages/start.js";
import { subjects } from "./pages/subjects.js";
import { trial } from "./pages/try.js";
import { events, get, repeat, store, token } from "./parts/api.js";
import { annotator, askName, toast } from "./parts/dialogs.js";
import { badge, button, empty, fill, h, own } from "./parts/dom.js";
import { explained, language, number, original, switchLanguage, t } from "./parts/language.js";
import { keepChoice } from "./parts/picker.js";
import { told } from "./parts/told.js";

const PAGES = new Map([
  ["start", start],
  ["review", review],
  ["try", trial],
  ["subjects", subjects],
  ["labels", labels],
  ["overview", overview],
  ["models", models],
  ["dead-letters", deadLetters],
]);
const FOR_ANNOTATORS = ["review", "try"];
const [bar, banners, root] = ["bar", "banners", "page"].map((id) => document.getElementById(id));
const counts = { review: h("span.count"), models: h("span.count.warn"), subjects: h("span.count.warn") };
const condition = h("a.condition");
const html = document.documentElement;
let leaving = new AbortController();
let locked = false;

let firstAwaited = false;

const current = () => location.hash.slice(1).split("?")[0];
const unstarted = () => store.state?.connected && !store.state.model && !store.state.loading;
const allowed = () => (store.state?.operator !== false ? [...PAGES.keys()] : FOR_ANNOTATORS);
const offered = () => allowed().filter((name) => name !== "start" || unstarted() || current() === name);

function drawBar() {
  const link = (name) =>
    h("a", { href: `#${name}`, "aria-current": name === current() && "page" }, t.pages[name], counts[name]);
  const other = () => {
    keepChoice();
    switchLanguage();
    open();
  };
  const signOut = () => {
    token.forget();
    events.dispatchEvent(new Event("locked"));
  };
  fill(
    bar,
    h("a.brand", { href: "#review" }, h("img", { src: "static/icon.svg", alt: "" }), "streamclf"),
    !locked && h("nav", offered().map(link)),
    h(
      "div.tools",
      !locked && [condition, annotator() && button(own(annotator()), askName, "quiet")],
      button(language === "zh" ? "English" : "中文", other, "quiet"),
      h("button.quiet.theme", {
        type: "button",
        onclick: switchTheme,
        title: t.theme,
        "aria-label": t.theme,
      }),
      !locked && token.get() && button(t.signIn.out, signOut, "quiet"),
    ),
  );
  bar.dataset.pages = offered();
}

function switchTheme() {
  const dark = html.dataset.theme
    ? html.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  html.dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("streamclf.theme", html.dataset.theme);
}

function drawState() {
  const { state, offline } = store;
  const notices = [];
  const detail = (error) => [explained(error)[1], original(error.message)];
  if (offline) notices.push(["bad", t.errors.offline, t.retrying]);
  else if (state?.away) notices.push(["bad", t.banners.away, detail(state.away)]);
  else if (state && !state.connected) notices.push(["warn", t.banners.connecting]);
  else if (state) {
    notices.push(...state.problems.map((problem) => ["bad", explained(problem)[0], detail(problem)]));
    if (state.rolled_back) notices.push(["warn", t.banners.rolledBack]);
    else if (state.model && !state.trainers) notices.push(["warn", t.banners.noTrainer]);
    notices.push(...told(drawState));
  }
  // Redrawn only on a change, or a screen reader would say it again every time.
  const drawn = notices.map(([tone, headline, more]) => h(`div.banner.${tone}`, h("strong", headline), more));
  // A cause may name a new number of milliseconds at every try, which is no change.
  const said = drawn.map(({ textContent }) => textContent.replace(/\d+ ?ms/g, "")).join();
  if (banners.dataset.said !== (banners.dataset.said = said)) fill(banners, drawn);
  if (!state) return;
  if (bar.dataset.pages !== String(offered())) drawBar();
  fill(counts.subjects, state.rising && "↑");
  fill(counts.review, state.queued > 0 && number(state.queued) + (state.more ? "+" : ""));
  fill(counts.models, state.set_aside > 0 && number(state.set_aside));
  const tone = offline || state.away ? "bad" : state.model && state.workers ? "good" : "warn";
  const words = state.model ? h("code", state.model) : state.loading ? t.loadingModel : t.noModel;
  fill(condition, state.prefix !== "streamclf" && badge(state.prefix), h(`span.light.${tone}`), words);
  condition.title = t.liveModel;
  condition.href = state.operator ? "#models" : "#review";
}

async function readState() {
  if (locked) return;
  try {
    const before = store.state;
    const labels = before?.labels;
    const state = await get("state", annotator() && { annotator: annotator() });
    // A label that was saved meanwhile has brought a newer list.
    store.state = before?.labels === labels ? state : { ...state, labels: before.labels };
    store.offline = false;
    if (before && !before.model && store.state.model && firstAwaited) toast(t.start.live, t.start.liveWhy);
    firstAwaited = unstarted() || (firstAwaited && !store.state.model);
    if (before?.model && before.model !== store.state.model) {
      condition.animate([{ background: "var(--accent-soft)" }, { background: "transparent" }], 2500);
    }
  } catch (error) {
    store.offline = error.code !== "token";
  }
  drawState();
  events.dispatchEvent(new Event("state"));
}

function signIn() {
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "[ -~]+",
    "aria-label": t.signIn.field,
    autocomplete: "current-password",
  });
  async function submit(event) {
    event.preventDefault();
    token.set(input.value.trim());
    await enter();
    if (locked) toast(t.signIn.wrong, "", "bad");
  }
  const form = h("form.inline", { onsubmit: submit }, input, h("button.primary", t.signIn.go));
  fill(root, h("section.panel.narrow", empty(t.signIn.title, t.signIn.why, form)));
  input.focus();
}

async function enter() {
  locked = false;
  await refresh();
  if (!locked) open();
}

function open() {
  if (!locked && !allowed().includes(current()))
    history.replaceState(null, "", store.state?.operator && unstarted() ? "#start" : "#review");
  leaving.abort();
  leaving = new AbortController();
  for (const box of document.querySelectorAll("dialog")) box.close();
  html.lang = t.locale;
  document.title = `${locked ? t.signIn.title : t.pages[current()]} · streamclf`;
  drawBar();
  drawState();
  root.replaceChildren();
  if (locked) signIn();
  else PAGES.get(current())(root, leaving.signal);
}

events.addEventListener("locked", () => {
  if (locked) return;
  locked = true;
  store.state = null;
  document.getElementById("toasts").replaceChildren();
  open();
});
// The tabs of one browser share a name and a token, so each shows at once what another has changed.
addEventListener("storage", ({ key }) => {
  if (key === "streamclf.annotator") events.dispatchEvent(new Event("named"));
  if (key !== "streamclf.token" && key !== null) return;
  events.dispatchEvent(new Event("locked"));
  if (token.get() || key === null) enter();
});
events.addEventListener("named", drawBar);
addEventListener("hashchange", open);
// A click leaves the keyboard where it was, or the next Enter would press that button again.
addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());
// A file that misses the Try page must not replace the console in this tab.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
if (localStorage.getItem("streamclf.theme")) html.dataset.theme = localStorage.getItem("streamclf.theme");
await readState();
const refresh = repeat(readState, 1500);
if (!locked) open();
