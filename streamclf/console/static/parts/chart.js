// A line chart that stretches with its panel. Its labels are HTML, so that they keep their size.

import { fill, h, svg } from "./dom.js";

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((step) => step * unit >= value);
}

/** `x` and `y` write values. `update` takes [x, y] pairs in order, where a null y breaks the line. */
export function chart({ title, x: writeX, y: writeY, nothing, least, most = Infinity, fromZero = true }) {
  const element = h("div.chart", { role: "img", "aria-label": title });
  const cursor = h("div.cursor", { hidden: true });
  let placed = [];
  let pointer = null;

  function point() {
    cursor.hidden = pointer === null;
    if (cursor.hidden) return;
    const near = placed.reduce((a, b) => (Math.abs(b.left - pointer) < Math.abs(a.left - pointer) ? b : a));
    cursor.style.setProperty("--left", near.left);
    cursor.classList.toggle("flipped", near.left > 0.5);
    fill(cursor, h("span", h("strong", writeY(near.y, true)), ` ${writeX(near.x)}`));
  }

  function move(event) {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    pointer = event.type === "pointerleave" ? null : (event.clientX - left) / width;
    point();
  }

  const plot = h("div.plot", { onpointermove: move, onpointerleave: move });

  function update(pairs) {
    const values = pairs.map(([, y]) => y).filter((y) => y != null);
    if (!values.length) return void fill(element, h("p.note.nothing", nothing));
    const top = Math.min(most, roundUp(Math.max(least, ...values)));
    const bottom = fromZero ? 0 : Math.max(0, Math.min(top - 0.1, Math.floor(10 * Math.min(...values)) / 10));
    const [first, last] = [pairs[0][0], pairs.at(-1)[0]];
    const runs = [[]];
    for (const [x, y] of pairs) {
      const left = last > first ? (x - first) / (last - first) : 0.5;
      if (y == null) runs.push([]);
      else runs.at(-1).push({ x, y, left, down: 1 - (y - bottom) / (top - bottom) });
    }
    placed = runs.flat();
    const trace = (run) => run.map(({ left, down }) => `${100 * left},${100 * down}`).join("L");
    const lines = runs
      .filter((run) => run.length)
      .map((run) => [
        svg("path.area", { d: `M${100 * run[0].left},100L${trace(run)}L${100 * run.at(-1).left},100Z` }),
        svg("path.line", { d: `M${trace(run)}` }),
        (run.length === 1 || !fromZero) && run.map((one) => svg("path.dot", { d: `M${trace([one])}h0` })),
      ]);
    const grid = svg("path.grid", { d: "M0,0H100M0,50H100M0,100H100" });
    fill(plot, svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, grid, lines), cursor);
    const ys = [top, (top + bottom) / 2, bottom].map((y) => h("span", writeY(y)));
    const xs = (last > first ? [first, last] : [first]).map((x) => h("span", writeX(x)));
    fill(element, h("div.ys", ys), plot, h("div.xs", xs));
    point();
  }

  return { element, update };
}
