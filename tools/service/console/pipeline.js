// The picture of a flow, from source to target, and the progress of its load.

import { h } from "./dom.js";
import { bytes, clock, count, counted, database, duration, route } from "./format.js";
import { live } from "./live.js";
import {
  cutoverOf,
  kindNames,
  loadOf,
  peerHealth,
  processHealth,
  rateOf,
  sourceOf,
  trailsOf,
  writesTrail,
} from "./model.js";
import { badge, icon } from "./widgets.js";

/**
 * A stage that `moves` data draws its arrows as flowing.
 * @typedef {{symbol: Parameters<typeof icon>[0], kind: string, name: string, lines: (string | false | undefined)[],
 *   health?: Health | false, aside?: string | false, href?: string, title?: string, moves?: boolean}} Stage
 */

/** @type {(process: Process) => Stage} */
const processStage = (process) => ({
  symbol: process.kind,
  kind: kindNames[process.kind],
  name: process.name,
  href: route("processes", process.name),
  health: processHealth(process),
  lines: [`lag ${duration(process.lag_seconds)}`, rateOf(process)],
  moves: process.state === "running" && process.connected && !process.error,
});

/** @type {(peer: Peer) => Stage} */
const peerStage = (peer) => ({
  symbol: "path",
  kind: "Path",
  name: peer.name,
  title: `${peer.name}, started by the other deployment`,
  health: peerHealth(peer),
  lines: [
    `${bytes(peer.bytes)} ${peer.direction === "sends" ? "sent" : "received"}`,
    peer.contact ? `contact at ${clock(peer.contact)}` : "no contact yet",
  ],
  moves: peer.connected,
});

/** @type {(name: string) => Stage} */
const trailStage = (name) => {
  const trail = live.status.trails.find((each) => each.name === name);
  return {
    symbol: "trail",
    kind: "Trail",
    name,
    href: route("trails", name),
    health: Boolean(trail?.warning) && { tone: "warn", label: "Low space" },
    lines: [trail && bytes(trail.bytes), trail && `${bytes(trail.free_bytes)} free`],
  };
};

/** @type {(kind: "Source" | "Target", chain: Chain, flow: Flow) => Stage} */
const endStage = (kind, { processes, peers }, flow) => {
  const address = kind === "Source" ? flow.source : flow.target;
  if (address === null) {
    const remote = [...processes, ...peers].find((each) => each.remote)?.remote;
    return { symbol: "remote", kind, name: "Other deployment", lines: [remote] };
  }
  const { name, server } = database(address);
  const source = kind === "Source" ? processes.map(sourceOf).find(Boolean) : undefined;
  const cutover = cutoverOf(flow.name);
  const originalSource = (kind === "Source") === (cutover?.flow === flow.name);
  const fenced = originalSource ? cutover?.source_fenced : cutover?.target_fenced;
  /** @type {Health | false} */
  let health = Boolean(fenced) && { tone: "idle", label: "Fenced" };
  if (source?.error) health = { tone: "warn", label: "Error" };
  if (source?.slot_lost) health = { tone: "bad", label: "Slot lost" };
  const held = typeof source?.retained_log_bytes === "number" && `${bytes(source.retained_log_bytes)} log held`;
  return { symbol: "database", kind, name, title: address, health, aside: held, lines: [server] };
};

// Readers of the same trail share a column.
/** @type {(chain: Chain) => Stage[][]} */
const columnsOf = (chain) => {
  /** @type {(trail: string, writing: boolean) => Stage[]} */
  const around = (trail, writing) => [
    ...chain.processes.filter((each) => each.trail === trail && writesTrail(each) === writing).map(processStage),
    ...chain.peers.filter((each) => each.trail === trail && (each.direction === "receives") === writing).map(peerStage),
  ];
  const middle = trailsOf(chain).flatMap((trail) => [
    around(trail, true),
    trail ? [trailStage(trail)] : [],
    around(trail, false),
  ]);
  const end = (/** @type {"Source" | "Target"} */ kind) => (chain.flow ? [endStage(kind, chain, chain.flow)] : []);
  return [end("Source"), ...middle, end("Target")].filter((column) => column.length);
};

/** @type {(stage: Stage) => View} */
const stageView = ({ symbol, kind, name, lines, health, aside, href, title, moves }) =>
  h(
    `${href ? "a" : "div"}.stage.${health ? health.tone : "idle"}.${moves === undefined ? "store" : "worker"}`,
    { key: name, href, test: `stage-${kind.toLowerCase()}`, "data-name": name },
    h(".kind", icon(symbol), h("span", kind), health ? badge(health, "stage-state") : h("span.aside", aside)),
    h("strong", { title: title ?? name }, name),
    h(
      ".lines",
      lines.map((line) => line && h("span", { title: line }, line)),
    ),
  );

/** @type {(load: Load) => View} */
const loadView = (load) => {
  const copying = load.phase === "copying";
  // The total is an estimate, which the copy may outgrow.
  const percent = copying ? Math.min(99, Math.floor((100 * load.bytes) / Math.max(load.total_bytes, 1))) : 100;
  const facts = [counted(load.tables, "table"), `${count(load.rows)} rows`];
  if (copying) facts.push(`${bytes(load.bytes)} of ${bytes(load.total_bytes)}`, `${bytes(load.bytes_per_second)}/s`);
  if (copying && load.seconds_left !== null) facts.push(`${duration(Math.ceil(load.seconds_left))} left`);
  return h(
    ".load",
    { test: "load" },
    h("strong", load.error ? "Load held up" : copying ? `Copying ${percent}%` : "Building indexes"),
    h(
      `.meter.${load.error ? "warn" : "busy"}`,
      { role: "progressbar", "aria-label": "Load", "aria-valuenow": percent },
      h("span", { style: { width: `${percent}%` } }),
    ),
    h("span.muted", facts.join(" · ")),
  );
};

/** @type {(chain: Chain) => Child} */
export const pipeline = (chain) => {
  const columns = columnsOf(chain);
  const arrow = (/** @type {number} */ place) => {
    const stages = [...columns[place - 1], ...columns[place]];
    return h(stages.some(({ moves }) => moves) ? ".arrow.flowing" : ".arrow");
  };
  return [
    h(
      ".pipeline",
      { test: "pipeline" },
      columns.map((column, place) => [place > 0 && arrow(place), h(".column", column.map(stageView))]),
    ),
    chain.processes.flatMap((process) => loadOf(process) ?? []).map(loadView),
  ];
};
