// The filter box: words that some cell must hold, and comparisons such as nodes>=2 or state!=succeeded.
"use strict";

const COMPARISONS = {
  "=": (a, b) => a === b,
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

function containing(word) {
  const hits = columns.map((one) => one.texts.map((text) => text.toLowerCase().includes(word.toLowerCase())));
  return (row) => columns.some((one, index) => hits[index][one.code(row)]);
}

function comparing(compared, operator, wanted) {
  const [holds, number] = [COMPARISONS[operator], parseNumber(wanted)];
  const hits = compared.texts.map((text, code) => {
    if (Number.isFinite(number)) return holds(compared.numbers[code], number);
    return (code !== 0 || !/[<>]/.test(operator)) && holds(text.toLowerCase(), wanted.toLowerCase());
  });
  return (row) => hits[compared.code(row)];
}

/** The rows that meet every term of `query`, and the names in it that are no column's. */
function filterRows(query) {
  const term = /([\w.]+)\s*(==|!=|<=|>=|=|<|>)\s*("[^"]*"?|'[^']*'?|\S*)|("[^"]*"?|\S+)/g;
  const unquoted = (text) => text.replace(/^["']|["']$/g, "");
  const [tests, unknown] = [[], []];
  for (const [whole, name, operator, wanted, word] of query.matchAll(term)) {
    if (word === "and") continue;
    if (name && !column(name)) unknown.push(name);
    if (word) tests.push(containing(unquoted(word)));
    else if (!column(name)) tests.push(containing(whole));
    // A comparison that is still being typed selects everything.
    else if (wanted) tests.push(comparing(column(name), operator, unquoted(wanted)));
  }
  return { rows: allRows.filter((row) => tests.every((test) => test(row))), unknown };
}
