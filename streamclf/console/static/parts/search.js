// Finding labels by what a person types, in their own script or in Latin keys.

export const plain = (words) =>
  words
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s'\u200b-\u200f\ufeff]|(?<=\p{L})[_-](?=\p{L})|[\u0f0b-\u0f0d]$/gu, "");

/** A label's parent and child, or nothing. */
export const levels = (name) => name.match(/^(.+?) > (.+)$/s)?.slice(1) ?? [];

/** Lower is closer; -1 is no match. 体育 answers to 体, tiyu and ty; card_arrival to "arr card". */
function closeness(name, spelling, typed) {
  const query = plain(typed);
  const [written, spelled] = [plain(name), plain(spelling)];
  const initials = (spelling.match(/[A-Z]|(?<![A-Za-z])[a-z]/g) ?? []).join("").toLowerCase();
  const begins = written.startsWith(query) || name.startsWith(typed);
  const tests = [written === query, begins, spelled.startsWith(query), initials.startsWith(query)];
  const everyWord = typed.split(/\s+/).every((word) => written.includes(plain(word)));
  return [...tests, written.includes(query), everyWord, spelled.includes(query)].indexOf(true);
}

/** A whole name comes before a parent or a child, and a character's likeliest reading before its others. */
function rank(name, spellings, typed) {
  const ranks = spellings.flatMap((spelling, reading) => {
    const parts = levels(name).map((part, at) => closeness(part, levels(spelling)[at] ?? "", typed) + 0.5);
    return [closeness(name, spelling, typed), ...parts].filter((one) => one >= 0).map((one) => one + 10 * Math.sign(reading));
  });
  return Math.min(...ranks);
}

/** The names that answer to what was typed, closest first. `known` gives their spellings. */
export function matching(names, typed, known) {
  if (!plain(typed)) return names;
  const spellings = new Map(known.map(({ name, spellings }) => [name, spellings]));
  const ranks = new Map(names.map((name) => [name, rank(name, spellings.get(name) ?? [""], typed)]));
  const exact = (name) => Number(name === typed.trim());
  return names.filter((name) => ranks.get(name) < Infinity).sort((a, b) => ranks.get(a) - ranks.get(b) || exact(b) - exact(a));
}
