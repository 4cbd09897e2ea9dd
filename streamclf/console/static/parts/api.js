// Calls to the console's server, and what it last said of the topology.

export const events = new EventTarget();
export const store = { state: null, offline: false };

export const token = {
  get: () => localStorage.getItem("streamclf.token"),
  set: (value) => localStorage.setItem("streamclf.token", value),
  forget: () => localStorage.removeItem("streamclf.token"),
};

const failure = (code, message) => Object.assign(new Error(message), { code });

async function call(path, options = {}, type) {
  const headers = {
    ...(type && { "Content-Type": type }),
    ...(token.get() && { Authorization: `Bearer ${token.get()}` }),
  };
  let response, answer;
  try {
    response = await fetch(`api/${path}`, { ...options, headers });
    answer = await response.json();
  } catch {
    throw response ? failure("server", `HTTP ${response.status}`) : failure("offline", "no answer");
  }
  if (response.status === 401) events.dispatchEvent(new Event("locked"));
  if (!response.ok) throw failure(answer.code, answer.message);
  return answer;
}

export const get = (path, query) => call(query ? `${path}?${new URLSearchParams(query)}` : path);

// Half a surrogate pair, as a careless paste can leave, is not valid in JSON for the server.
const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

export const post = (path, body, options) =>
  call(path, { method: "POST", body: JSON.stringify(body, wellFormed), ...options }, "application/json");

export const upload = (path, file) => call(path, { method: "POST", body: file }, "application/octet-stream");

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
