// On Models: the feedback that the gate holds back, and each annotator's.

import { post } from "../parts/api.js";
import { act } from "../parts/dialogs.js";
import { button, h, own, panel, table } from "../parts/dom.js";
import { number, t, translated, when } from "../parts/language.js";
import { look, showFeedback, who } from "../parts/listing.js";
import { named } from "../parts/reading.js";

const SHIFTS_SHOWN = 5;
const ANNOTATORS_SHOWN = 200;
const PERIODS = { all: null, day: 24 * 3600_000, hour: 3600_000 };

const listed = (title, which) => () => showFeedback(title, (offset) => post("feedback", { ...which, offset }));
const settle = (question, asked, reload) =>
  act(question, () => post("settle", asked()), ({ examples, applied }) => (applied ? t.changed(number(examples)) : t.waits)).then(reload);

function shiftTable(shifts) {
  const row = ({ before, after, count, texts }) =>
    h(
      "tr",
      h("td.set", named(before)),
      h("td.set", after ? named(after) : h("span.note", t.try.noAnswer)),
      h("td.number", number(count)),
      h("td.note.wraps", texts.map((text) => h("p.sample", own(text)))),
    );
  const rest = shifts.slice(SHIFTS_SHOWN);
  return [
    table(t.models.shiftColumns, shifts.slice(0, SHIFTS_SHOWN).map(row)),
    rest.length > 0 && h("details", h("summary", t.models.moreShifts(rest.length)), table(t.models.shiftColumns, rest.map(row))),
  ];
}

export function heldChanges(groups, reload) {
  const words = t.models;
  function held({ shifts, reason, count, ...which }) {
    // Feedback is settled by its annotator and time, so a group that the gate set aside takes in all of theirs from then.
    const overlaps = ({ annotator, since, until }) =>
      annotator === which.annotator && new Date(since) <= new Date(which.until) && new Date(until) >= new Date(which.since);
    const takes = (kind) => groups.some((other) => other[kind] && overlaps(other));
    const choice = (action) =>
      button(words[action]().go, () => settle(words[action](number(count), takes("other_kind"), takes("withdrawals")), () => ({ ...which, action }), reload));
    return h(
      "article.held",
      h(
        "header",
        h("h3", who(which.annotator)),
        h("span.note", words.given(number(count), when(which.since), when(which.until))),
        h("div.chips", look(listed(words.aside, which)), choice("accept"), choice("retract")),
      ),
      h("div.note", which.other_kind ? words.otherKind : which.withdrawals ? words.withdrawals : translated(reason)),
      shifts.length > 0 && shiftTable(shifts),
    );
  }
  return groups.length > 0 && panel(words.aside, words.asideWhy, groups.map(held));
}

export function annotators(all, reload) {
  const words = t.models;
  function row({ annotator, labels, set_aside: aside, last }) {
    const which = { annotator, set_aside_only: false };
    function retract() {
      const options = Object.keys(PERIODS).map((value) => h("option", { value }, words.periods[value](number(labels))));
      const period = h("select", { "aria-label": words.period }, options);
      const since = () => PERIODS[period.value] && new Date(Date.now() - PERIODS[period.value]);
      const { why, go } = words.retract();
      const question = { title: words.retractOf(annotator ?? t.nameless), why: [h("p", why), period], go, kind: "form" };
      settle(question, () => ({ ...which, since: since(), action: "retract" }), reload);
    }
    return h(
      "tr",
      h("td.wraps.lead", who(annotator)),
      h("td.number", number(labels)),
      h("td.number", number(aside)),
      h("td", when(1000 * last)),
      h("td.actions", look(listed(annotator ?? t.nameless, which)), button(words.retract().go, retract)),
    );
  }
  return (
    all.length > 0 &&
    panel(
      words.annotators,
      all.length > ANNOTATORS_SHOWN ? words.latestAnnotators(ANNOTATORS_SHOWN, number(all.length)) : words.annotatorsNote,
      table(words.annotatorColumns, all.slice(0, ANNOTATORS_SHOWN).map(row)),
    )
  );
}
