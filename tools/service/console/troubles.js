// Alarms and errors, each with its remedy.

import { h } from "./dom.js";
import { counted, route } from "./format.js";
import { live } from "./live.js";
import { alarmsOf, findProcess, loadOf, sourceOf, trailsOf } from "./model.js";
import { problem } from "./widgets.js";

const processLink = (/** @type {string} */ name) =>
  findProcess(name) ? h("a", { href: route("processes", name) }, name) : name;

export const processLinks = (/** @type {string[]} */ names) =>
  names.map((name, place) => [place > 0 && ", ", processLink(name)]);

const trailLink = (/** @type {string} */ name) => h("a", { href: route("trails", name) }, name);

/** @type {(alarm: Alarm) => View} */
export const alarmView = (alarm) =>
  h(
    "div",
    { key: `${alarm.kind} ${alarm.subject}`, test: "alarm" },
    problem(
      alarm,
      alarm.severity === "critical" ? "bad" : "warn",
      (alarm.kind === "disk" ? trailLink : processLink)(alarm.subject),
    ),
  );

/** @type {(process: Process) => Child} */
const processTroubles = (process) => {
  const { name, state, error, notes = [] } = process;
  const [source, load, link] = [sourceOf(process), loadOf(process), processLink(name)];
  const tables = source?.uncaptured_tables ?? [];
  const uncaptured = {
    message: `${counted(tables.length, "table is", "tables are")} not captured`,
    detail: tables.join(", "),
  };
  const others = [source?.error, load?.error].filter((other) => other?.message !== error?.message);
  return [
    error && h("div", { test: "process-error" }, problem(error, state === "abended" ? "bad" : "warn", link)),
    others.map((other) => other && problem(other, "warn", link)),
    tables.length > 0 && problem(uncaptured, "warn", link),
    notes.map((message) => problem({ message }, "idle", link)),
  ];
};

// An error says more than the alarm that it raises, and so replaces it.
/** @type {(chain: Chain) => View} */
export const troubles = (chain) => {
  const warned = live.status.trails.filter(({ name, warning }) => warning && trailsOf(chain).includes(name));
  const explained = (/** @type {Alarm} */ { kind, subject }) =>
    kind === "disk" ? warned.some(({ name }) => name === subject) : kind === "process" && findProcess(subject)?.error;
  return h(
    ".problems",
    chain.processes.map(processTroubles),
    warned.map(({ name, warning }) => warning && problem(warning, "warn", trailLink(name))),
    alarmsOf(chain)
      .filter((alarm) => !explained(alarm))
      .map(alarmView),
  );
};
