// Overview: what flows through, how sure and how right the model is, and which services run.

import { get } from "../parts/api.js";
import { chart } from "../parts/chart.js";
import { badge, command, fill, h, meter, own, panel, table } from "../parts/dom.js";
import { follow } from "../parts/follow.js";
import { clock, compact, number, percent, points, t, translated } from "../parts/language.js";

const LABELS_SHOWN = 12;
const FEWEST_COMPARED = 100;
const TONES = { running: "good", standby: "neutral", failing: "bad" };

/** The change in a share, or null where the counts are too few to speak of one. */
function drift(now, before, { recent, earlier }) {
  if (Math.min(recent.total, earlier.total) < FEWEST_COMPARED) return null;
  const pooled = (now * recent.total + before * earlier.total) / (recent.total + earlier.total);
  const noise = Math.sqrt(pooled * (1 - pooled) * (1 / recent.total + 1 / earlier.total));
  const change = now - before;
  return h(Math.abs(change) > Math.max(3 * noise, 0.03) ? "span.drift.marked" : "span.drift", points(change));
}

const tile = (title, value, note) =>
  h("section.panel.tile", h("h2", title), h("strong", value), h("p.note", note));

function tiles({ status, traffic, accuracy }) {
  const words = t.overview;
  const { recent, earlier, rate } = traffic;
  const change = drift(recent.review, earlier.review, traffic);
  return [
    tile(
      words.throughput,
      [number(rate, rate < 100 ? 1 : 0), h("small", words.perSecond)],
      words.inAll(number(status.topics.results.messages)),
    ),
    tile(
      words.lag,
      number(status.topics.documents.lag),
      words.feedbackLag(number(status.topics.feedback.lag)),
    ),
    tile(words.inReview, percent(recent.review), change ? words.drift(change) : words.lastMinutes),
    tile(
      status.model?.multi_label ? words.exactAccuracy : words.accuracy,
      percent(accuracy?.value),
      accuracy
        ? words.interval(percent(accuracy.low, 0), percent(accuracy.high, 0), number(accuracy.samples))
        : words.noAccuracy,
    ),
  ];
}

function mix({ status, traffic }) {
  const multiLabel = status.model?.multi_label;
  const words = t.overview;
  const { recent, earlier } = traffic;
  const period = recent.total ? recent : earlier;
  if (!period.total) return panel(words.mix, "", h("p.note.nothing", words.noTraffic));
  const [now, before] = [period, earlier].map(({ labels }) => new Map(Object.entries(labels)));
  // A label that has stopped coming is as much news as one that has started.
  const names = [...new Set([...now.keys(), ...before.keys()])];
  const shares = names.map((name) => [
    name,
    (now.get(name) ?? 0) / period.total,
    (before.get(name) ?? 0) / (earlier.total || 1),
  ]);
  shares.sort((a, b) => Math.max(b[1], b[2]) - Math.max(a[1], a[2]));
  const shown = shares.slice(0, LABELS_SHOWN).sort((a, b) => b[1] - a[1]);
  const rest = shares.slice(LABELS_SHOWN).reduce((sum, [, share]) => sum + share, 0);
  const row = ([name, share, was]) =>
    h(
      "li",
      name ? own(name) : h("span.note", multiLabel ? t.noLabel : t.try.noAnswer),
      meter(share / shown[0][1]),
      h("span.score", percent(share)),
      drift(share, was, traffic),
    );
  const others =
    shares.length > LABELS_SHOWN && h("p.note", words.others(shares.length - LABELS_SHOWN, percent(rest)));
  return panel(
    words.mix,
    recent.total ? words.lastMinutes : words.lastHour,
    h("ul.mix", shown.map(row)),
    others,
    multiLabel && h("p.note", words.mixOfSets),
  );
}

/** What keeps documents from being classified, with the step that mends it. */
function nextStep({ status, traffic }) {
  const words = t.overview;
  const step = (headline, way) => h("p.banner.warn.step", h("strong", headline), way);
  if (!status.workers.length) return step(t.noWorker, command(status.trainers.length ? "streamclf worker" : "streamclf up"));
  if (!status.model) return step(t.noModel, h("a", { href: "#start" }, t.start.go));
  const idle = !(traffic.recent.total || traffic.earlier.total || status.topics.documents.lag);
  return idle && step(words.noTraffic, [words.send(h("code", status.topics.documents.name)), command("streamclf send FILE...")]);
}

function services({ status }, stale) {
  const words = t.overview;
  const row = (beat) =>
    h(
      "tr",
      h("td.lead", words.roles[beat.role]),
      h("td.set", h("code", beat.instance)),
      h("td", stale ? badge(words.states.unknown) : badge(words.states[beat.state], TONES[beat.state] ?? "warn")),
      h("td", beat.model && h("code", beat.model)),
      h("td.note.wraps", beat.detail && translated(beat.detail)),
    );
  const beats = [...status.workers, ...status.trainers];
  return panel(
    words.services,
    status.brokers,
    beats.length ? table(words.serviceColumns, beats.map(row)) : h("p.note.nothing", words.noServices),
    status.warnings.map((warning) => h("div.banner.warn", translated(warning))),
  );
}

export function overview(root, signal) {
  const words = t.overview;
  const share = (value, exact) => percent(value, exact || (100 * value).toFixed(1).at(-1) !== "0" ? 1 : 0);
  const overTime = { x: (time) => clock(1000 * time), nothing: words.noTraffic };
  const rate = chart({ ...overTime, title: words.throughput, y: compact, least: 1 });
  const review = chart({ ...overTime, title: words.inReview, y: share, least: 0.1, most: 1 });
  const curve = chart({
    title: words.curve,
    x: (count) => words.examples(number(count)),
    y: share,
    nothing: words.noCurve,
    least: 1,
    most: 1,
    fromZero: false,
  });
  const [top, labels, running, curveNote] = [h("div.tiles"), h("div"), h("div"), h("span")];
  const advice = h("div");
  const page = h(
    "div.stack",
    advice,
    top,
    h(
      "div.pair",
      panel(words.throughput, words.documentsASecond, rate.element),
      panel(words.inReview, words.shareOfResults, review.element),
    ),
    h("div.pair", labels, panel(words.curve, curveNote, curve.element)),
    running,
  );

  function draw(answer, stale) {
    const { series, recent, earlier } = answer.traffic;
    fill(advice, !stale && nextStep(answer));
    fill(top, tiles(answer));
    rate.update(recent.total + earlier.total ? series.map((point) => [point.time, point.rate]) : []);
    review.update(series.map((point) => [point.time, point.review]));
    curve.update(answer.curve);
    fill(curveNote, answer.status.model?.multi_label ? words.exactCurveNote : words.curveNote);
    fill(labels, mix(answer));
    fill(running, services(answer, stale));
    if (!page.isConnected) fill(root, page);
  }

  follow(root, () => get("overview"), draw, 2000, signal);
}
