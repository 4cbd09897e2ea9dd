// Calls to the console's server, and what it last said of the topology.

export const events = new EventTarget();
export const store = { state: null, offline: false };

export const token = {
  get: () => localStorage.getItem("streamclf.token"),
  set: (value) => localStorage.setItem("streamclf.token", value),
  forget: () => localStorage.removeItem("streamclf.token"),
};

// These say nothing of the call itself, and a proxy sends them while the console is away.
const PASSING = [502, 503, 504];

async function request(path, options = {}, type) {
  const headers = {
    ...(type && { "Content-Type": type }),
    ...(token.get() && { Authorization: `Bearer ${token.get()}` }),
  };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => null);
  if (response?.ok) return response;
  if (response?.status === 401) events.dispatchEvent(new Event("locked"));
  const passing = !response || PASSING.includes(response.status);
  const code = passing ? "offline" : response.status === 413 ? "proxy_limit" : "failed";
  const said = await response?.json().catch(() => null);
  throw Object.assign(new Error(), { code, passing }, said?.code && said);
}

// An answer that redrew a button between the press and the release would lose the click, so it waits.
const LONGEST_CLICK = 1000;
let pressedUntil = 0;
addEventListener("pointerdown", () => (pressedUntil = performance.now() + LONGEST_CLICK), true);
for (const name of ["click", "pointercancel"]) addEventListener(name, () => (pressedUntil = 0), true);

async function call(...given) {
  const answer = await (await request(...given)).json().catch(() => null);
  if (!answer) throw Object.assign(new Error(), { code: "offline", passing: true });
  while (performance.now() < pressedUntil) await new Promise((resume) => setTimeout(resume, 20));
  return answer;
}

export const get = (path, query) => call(query ? `${path}?${new URLSearchParams(query)}` : path);

// Half a surrogate pair, as a careless paste can leave, is not valid in JSON for the server.
const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

export const post = (path, body, options) =>
  call(path, { method: "POST", body: JSON.stringify(body, wellFormed), ...options }, "application/json");

export const upload = (path, file) => call(path, { method: "POST", body: file }, "application/octet-stream");

export async function download(path, query, name) {
  const response = await request(`${path}?${new URLSearchParams(query)}`);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const newReceipt = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

let insisting = 0;
addEventListener("beforeunload", (event) => insisting && event.preventDefault());

/** A write that got no answer may be stored all the same, so it is repeated until the truth is known. */
export async function insist(path, body, waiting) {
  insisting++;
  try {
    for (;;) {
      try {
        return await post(path, body);
      } catch (error) {
        if (!error.passing) throw error;
      }
      waiting();
      await new Promise((resume) => events.addEventListener("state", resume, { once: true }));
    }
  } finally {
    insisting--;
  }
}

/** Run `work` now, and again after each rest until `signal` aborts. Returns a way to run it at once. */
export function repeat(work, milliseconds, signal) {
  let timer;
  async function turn() {
    try {
      await work();
    } finally {
      clearTimeout(timer);
      if (!signal?.aborted) timer = setTimeout(() => signal?.aborted || turn(), milliseconds);
    }
  }
  turn();
  return turn;
}
