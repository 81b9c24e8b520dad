// A process's report, the event log and the audit log.

import { isOperator } from "./api.js";
import { h } from "./dom.js";
import { feed } from "./feeds.js";
import { capital, dateTime, matches } from "./format.js";
import { pollMs } from "./live.js";
import { badge, card, checkbox, choice, empty, heading, limiter, search, table } from "./widgets.js";

/** @type {Record<string, Tone>} */
const tones = { ERROR: "bad", WARNING: "warn", INFO: "idle", done: "good", failed: "bad", refused: "warn" };
const entryStart = /^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\s+([A-Z]+)\s+(CAIRN-\d+)?\s*(.*)$/s;

// Keys that stay with their lines while a log's start is cut off.
/** @type {(lines: string[]) => string[]} */
const keysOf = (lines) => {
  const seen = new Map();
  return lines.map((line) => `${seen.set(line, (seen.get(line) ?? 0) + 1).get(line)} ${line}`);
};

export const reportViewer = () => {
  const state = { filter: "", atEnd: true };
  /** @type {Props} */
  const following = {
    onscroll: ({ target }) => {
      state.atEnd = target.scrollHeight - target.scrollTop - target.clientHeight < 8;
    },
    after: (element, fresh) => {
      if (fresh || (state.atEnd && getSelection()?.isCollapsed)) element.scrollTop = element.scrollHeight;
    },
  };

  /** @type {(report: {lines: string[]}) => Child} */
  const text = ({ lines }) => {
    const found = lines.filter((line) => matches(state.filter, line));
    if (!found.length) return empty(lines.length ? "No line matches the filter." : "The report is empty.");
    const views = keysOf(found).map((key, place) => {
      const severity = found[place].match(entryStart)?.[2] ?? "INFO";
      return h(`p.${tones[severity] ?? "idle"}`, { key }, found[place]);
    });
    return h(".scroll.report", { ...following, tabindex: 0, test: "report" }, views);
  };

  return (/** @type {Process} */ { name, resource }) =>
    card(
      `${name}.rpt`,
      search(state, "Filter lines", "report-filter"),
      feed(`${resource}/info/reports/${name}.rpt`, pollMs, text),
    );
};

/** @type {Page} */
export const eventsPage = (log = "events") => {
  const state = { filter: "", troubled: false, log };
  const limit = limiter(200);

  // The first cell is the time.
  /** @type {(headings: string[], entries: {tone: Tone, cells: string[]}[]) => Child} */
  const list = (headings, entries) => {
    const keys = keysOf(entries.map(({ cells }) => cells.join(" ")));
    const found = entries
      .map((entry, place) => ({ ...entry, key: keys[place] }))
      .filter(
        ({ tone, cells }) => matches(state.filter, ...cells) && (!state.troubled || tone === "bad" || tone === "warn"),
      )
      .reverse();
    if (!found.length) return empty(entries.length ? "Nothing matches the filter." : "Nothing has been logged yet.");
    const rows = limit.take(found).map(({ key, tone, cells: [time, label, ...rest] }) =>
      h(
        "tr",
        { key, test: "log-row" },
        h("td.tight.muted", time),
        h("td.tight", label && badge({ tone, label: capital(label.toLowerCase()) })),
        rest.map((cell, place) => h(place < rest.length - 1 ? "td.tight" : "td.name", cell)),
      ),
    );
    return [table(headings, rows), limit.more(found)];
  };

  /** @type {(log: {lines: string[]}) => Child} */
  const events = ({ lines }) =>
    list(
      ["Time on the server", "Severity", "Code", "Event"],
      lines.map((line) => {
        const [, time = "", severity = "", code = "", text = line] = line.match(entryStart) ?? [];
        return { tone: tones[severity] ?? "idle", cells: [time, severity, code, text] };
      }),
    );

  /** @type {(log: {entries: AuditEntry[]}) => Child} */
  const audit = ({ entries }) =>
    list(
      ["Time", "Outcome", "User", "From", "Action"],
      entries.map(({ time, outcome, user, address, action }) => ({
        tone: tones[outcome],
        cells: [dateTime(time), outcome, user, address, action],
      })),
    );

  const choose = (/** @type {string} */ log) => Object.assign(state, { log });
  return () => [
    heading(
      "Events",
      isOperator() &&
        choice(
          [
            ["events", "Event log"],
            ["audit", "Audit log"],
          ],
          state.log,
          choose,
          "log",
        ),
      [checkbox(state, "troubled", "Only problems", "log-troubled"), search(state, "Filter", "log-filter")],
    ),
    h(
      "section.card",
      state.log === "audit" && isOperator() ? feed("audit", pollMs, audit) : feed("events", pollMs, events),
    ),
  ];
};
