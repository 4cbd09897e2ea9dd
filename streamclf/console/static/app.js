// The frame around the pages: navigation, the topology's condition, and signing in.

import { deadLetters } from "./pages/dead-letters.js";
import { models } from "./pages/models.js";
import { overview } from "./pages/overview.js";
import { review } from "./pages/review.js";
import { trial } from "./pages/try.js";
import { events, get, repeat, store, token } from "./parts/api.js";
import { annotator, askName, toast } from "./parts/dialogs.js";
import { badge, button, empty, fill, h, own } from "./parts/dom.js";
import { language, number, switchLanguage, t, translated } from "./parts/language.js";

const PAGES = new Map([
  ["review", review],
  ["try", trial],
  ["overview", overview],
  ["models", models],
  ["dead-letters", deadLetters],
]);
const [bar, banners, root] = ["bar", "banners", "page"].map((id) => document.getElementById(id));
const counts = { review: h("span.count"), models: h("span.count.warn") };
const condition = h("a.condition", { href: "#models" });
const html = document.documentElement;
let leaving = new AbortController();
let locked = false;

const current = () => (PAGES.has(location.hash.slice(1)) ? location.hash.slice(1) : "review");

function drawBar() {
  const link = (name) =>
    h("a", { href: `#${name}`, "aria-current": name === current() && "page" }, t.pages[name], counts[name]);
  const other = () => {
    switchLanguage();
    open();
  };
  const signOut = () => {
    token.forget();
    location.reload();
  };
  fill(
    bar,
    h("a.brand", { href: "#review" }, h("img", { src: "static/icon.svg", alt: "" }), "streamclf"),
    !locked && h("nav", [...PAGES.keys()].map(link)),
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
  if (offline) notices.push(["bad", t.errors.offline, t.retrying]);
  else if (state?.away) notices.push(["bad", t.banners.away, translated(state.away)]);
  else if (state && !state.connected) notices.push(["warn", t.banners.connecting]);
  else if (state) {
    notices.push(...state.problems.map((problem) => ["bad", translated(problem)]));
    if (state.rolled_back) notices.push(["warn", t.banners.rolledBack]);
    else if (state.model && !state.trainers) notices.push(["warn", t.banners.noTrainer]);
  }
  // Redrawn only on a change, or a screen reader would say it again every time.
  if (banners.dataset.said !== (banners.dataset.said = JSON.stringify(notices))) {
    fill(
      banners,
      notices.map(([tone, headline, detail]) => h(`p.banner.${tone}`, h("strong", headline), detail)),
    );
  }
  if (!state) return;
  fill(counts.review, state.queued > 0 && number(state.queued) + (state.more ? "+" : ""));
  fill(counts.models, state.set_aside > 0 && number(state.set_aside));
  const tone = offline || state.away ? "bad" : state.model && state.workers ? "good" : "warn";
  const words = state.model ? h("code", state.model) : state.loading ? t.loadingModel : t.noModel;
  fill(condition, state.prefix !== "streamclf" && badge(state.prefix), h(`span.light.${tone}`), words);
  condition.title = t.liveModel;
}

async function readState() {
  if (locked) return;
  try {
    const before = store.state?.model;
    store.state = await get("state");
    store.offline = false;
    if (before && before !== store.state.model) {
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
    locked = false;
    await refresh();
    if (locked) toast(t.signIn.wrong, "", "bad");
    else open();
  }
  const form = h("form.inline", { onsubmit: submit }, input, h("button.primary", t.signIn.go));
  fill(root, h("section.panel.narrow", empty(t.signIn.title, t.signIn.why, form)));
  input.focus();
}

function open() {
  leaving.abort();
  leaving = new AbortController();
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
  token.forget();
  open();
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
