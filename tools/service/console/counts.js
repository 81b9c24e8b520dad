// Operations per table.

import { h } from "./dom.js";
import { feed } from "./feeds.js";
import { capital, count, counted, dateTime, matches } from "./format.js";
import { pollMs } from "./live.js";
import { card, choice, empty, limiter, search, table } from "./widgets.js";

/** @type {Operation[]} */
const operations = ["inserts", "updates", "deletes", "truncates", "discards"];
const byName = new Intl.Collator("en", { numeric: true });

const cell = (/** @type {number} */ value) => h(value ? "td.number" : "td.number.muted", count(value));

/** @type {(counts: TableCounts) => View} */
const row = (counts) => {
  const { source, target } = counts;
  return h(
    "tr",
    { key: `${source} ${target}`, test: "table-row", "data-name": source },
    h("td.name", source, target && target !== source && h("span.muted", ` → ${target}`)),
    operations.map((operation) => cell(counts[operation])),
  );
};

export const tableCounts = () => {
  const state = { filter: "", process: "", order: /** @type {Operation | "table"} */ ("table") };
  const limit = limiter(100);

  /** @type {(order: typeof state.order) => View} */
  const header = (order) =>
    h(
      order === "table" ? "th" : "th.number",
      { "aria-sort": order === state.order ? (order === "table" ? "ascending" : "descending") : null },
      h("button", { type: "button", onclick: () => Object.assign(state, { order }) }, capital(order)),
    );

  /** @type {(statistics: Statistics) => Child} */
  const list = ({ since, tables }) => {
    const { filter, order } = state;
    if (!tables.length) return empty("No changes have been counted yet.");
    const found = tables
      .filter(({ source, target }) => matches(filter, source, target))
      .sort((a, b) => (order === "table" ? 0 : b[order] - a[order]) || byName.compare(a.source, b.source));
    if (!found.length) return empty("No table matches the filter.");
    const total = h(
      "tr.total",
      h("td", counted(found.length, "table"), since && h("span.muted", ` since ${dateTime(since)}`)),
      operations.map((operation) => cell(found.reduce((sum, counts) => sum + counts[operation], 0))),
    );
    const headings = [header("table"), ...operations.map(header)];
    return h(".scroll", table(headings, [total, limit.take(found).map(row)], "table-counts"), limit.more(found));
  };

  return (/** @type {Process[]} */ processes) => {
    const counting = processes.filter(({ kind }) => kind !== "path");
    const shown = counting.find(({ name }) => name === state.process) ?? counting.at(-1);
    if (!shown) return null;
    const choose = (/** @type {string} */ process) => Object.assign(state, { process });
    const tools = [
      counting.length > 1 &&
        choice(
          counting.map(({ name }) => [name, name]),
          shown.name,
          choose,
          "counts",
        ),
      search(state, "Filter tables", "table-filter"),
    ];
    return card("Tables", tools, feed(`${shown.resource}/info/statistics`, pollMs, list));
  };
};
