// What a page says while the topology lacks something that it needs.

import { store } from "./api.js";
import { empty, h } from "./dom.js";
import { t } from "./language.js";

export const noModel = () =>
  store.state?.operator
    ? empty(t.noModel, t.teachFirst, h("a.button", { href: "#start" }, t.start.go))
    : empty(t.noModel, t.awaitModel);
