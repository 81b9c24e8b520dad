// What the status means: who belongs together, and how each is doing.

import { bytes, rate } from "./format.js";
import { live } from "./live.js";

export const kindNames = { extract: "Extract", path: "Path", replicat: "Replicat" };

export const findProcess = (/** @type {string} */ name) => live.status.processes.find((each) => each.name === name);

export const loadOf = (/** @type {Process} */ { name }) => live.status.loads.find((load) => load.replicat === name);

export const sourceOf = (/** @type {Process} */ { name }) => live.status.sources.find((each) => each.extract === name);

export const cutoverOf = (/** @type {string} */ name) =>
  live.status.cutovers.find(({ flow }) => name === flow || name === `${flow}_back`);

/** @type {(process: Process) => boolean} */
export const writesTrail = ({ kind, resource }) => kind === "extract" || resource.startsWith("targets/");

/** @type {(process: Process) => string} */
export const rateOf = (process) => {
  if (process.state !== "running") return "";
  return process.kind === "path" ? `${bytes(process.bytes_per_second)}/s` : rate(process.rows_per_second);
};

/** @type {(process: Process) => Health} */
export const processHealth = (process) => {
  if (process.state === "abended") return { tone: "bad", label: "Abended" };
  if (process.state === "stopped") return { tone: "idle", label: "Stopped" };
  if (process.error) return { tone: "warn", label: "Retrying" };
  if (!process.connected) return { tone: "warn", label: "Connecting" };
  if (loadOf(process)) return { tone: "busy", label: "Loading" };
  const lags = live.status.alarms.some(({ kind, subject }) => kind === "lag" && subject === process.name);
  return lags ? { tone: "warn", label: "Lagging" } : { tone: "good", label: "Running" };
};

/** @type {(peer: Peer) => Health} */
export const peerHealth = ({ connected }) =>
  connected ? { tone: "good", label: "Connected" } : { tone: "warn", label: "Not connected" };

// That of the worst member.
/** @type {(chain: Chain) => Health} */
export const chainHealth = ({ processes, peers }) => {
  const all = [...processes.map(processHealth), ...peers.map(peerHealth)];
  const [worst] = ["bad", "warn", "idle", "busy", "good"].flatMap((tone) => all.filter((each) => each.tone === tone));
  const partly = worst?.tone === "idle" && processes.some(({ state }) => state === "running");
  return partly ? { tone: "warn", label: "Partly stopped" } : (worst ?? { tone: "idle", label: "Stopped" });
};

// In pipeline order.
/** @type {(chain: Chain) => string[]} */
export const trailsOf = ({ processes, peers, flow }) => [
  ...new Set([...processes, ...peers, ...(flow ? [flow] : [])].map(({ trail }) => trail)),
];

/** @type {(flow: Flow) => Chain} */
export const chainOf = (flow) => {
  const processes = flow.processes.flatMap((name) => findProcess(name) ?? []);
  const trails = trailsOf({ flow, processes, peers: [] });
  return { flow, processes, peers: live.status.peers.filter(({ trail }) => trails.includes(trail)) };
};

// What belongs to none of these chains, by trail.
/** @type {(chains: Chain[]) => Chain[]} */
export const looseChains = (chains) => {
  const taken = new Set(chains.flatMap((chain) => [...chain.processes, ...chain.peers]));
  const processes = live.status.processes.filter((each) => !taken.has(each));
  const peers = live.status.peers.filter((each) => !taken.has(each));
  return trailsOf({ processes, peers }).map((trail) => ({
    processes: processes.filter((each) => each.trail === trail),
    peers: peers.filter((each) => each.trail === trail),
  }));
};

// A trail and a process may have the same name.
/** @type {(chain: Chain) => Alarm[]} */
export const alarmsOf = (chain) =>
  live.status.alarms.filter(({ kind, subject }) =>
    kind === "disk"
      ? trailsOf(chain).includes(subject)
      : [...chain.processes, ...chain.peers].some(({ name }) => name === subject),
  );

// The greatest.
/** @type {(processes: Process[]) => number | null} */
export const lagOf = (processes) => {
  const lags = processes.flatMap(({ lag_seconds }) => lag_seconds ?? []);
  return lags.length ? Math.max(...lags) : null;
};
