// Labels: the list, one label, the examples in doubt, and the rules.

import { fill, h } from "../parts/dom.js";
import { t } from "../parts/language.js";
import { doubts } from "./labels/doubts.js";
import { labelList } from "./labels/list.js";
import { oneLabel } from "./labels/one.js";
import { rules } from "./labels/rules.js";

const TABS = new Map([["list", labelList], ["doubts", doubts], ["rules", rules]]);

export function labels(root, signal) {
  const query = new URLSearchParams(location.hash.split("?")[1]);
  const tab = TABS.has(query.get("tab")) ? query.get("tab") : "list";
  const link = (name) => h("a", { href: `#labels?tab=${name}`, "aria-current": name === tab && "page" }, t.labels.tabs[name]);
  const body = h("div");
  fill(root, h("div.stack", h("nav.tabs", [...TABS.keys()].map(link)), body));
  if (query.has("name")) oneLabel(body, query.get("name"), signal);
  else TABS.get(tab)(body, signal);
}
