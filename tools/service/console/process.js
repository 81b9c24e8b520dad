// The page of an Extract, a path or a Replicat.

import { chartPair } from "./charts.js";
import { tableCounts } from "./counts.js";
import { h } from "./dom.js";
import { parameterEditor } from "./editor.js";
import { bytes, count, duration, route } from "./format.js";
import { live } from "./live.js";
import { reportViewer } from "./logs.js";
import { findProcess, kindNames, processHealth, rateOf, sourceOf } from "./model.js";
import { startAndStop } from "./tasks.js";
import { troubles } from "./troubles.js";
import { badge, choice, empty, figures, heading } from "./widgets.js";

/** @type {(process: Process) => View} */
const facts = (process) => {
  const { kind, trail } = process;
  const replicat = kind === "replicat";
  return figures([
    ["Lag", duration(process.lag_seconds), "process-lag"],
    ["Rate", rateOf(process) || "–"],
    kind === "path" ? ["Carried", bytes(process.bytes)] : ["Rows", count(process.rows), "process-rows"],
    ["Trail", trail ? h("a", { href: route("trails", trail) }, trail) : "–"],
    ["Transaction", count(process.transaction)],
    ["CSN", process.csn || "–"],
    kind === "extract" && ["Log held", bytes(sourceOf(process)?.retained_log_bytes)],
    kind === "path" && ["Remote", process.remote || "–"],
    replicat && ["Waiting", count(process.waiting_transactions)],
    replicat && ["Fallbacks", count(process.fallbacks)],
    replicat && ["Discards", count(process.discards)],
    Boolean(process.index_builds) && ["Index builds", count(process.index_builds)],
    ["PID", (process.state === "running" && process.pid) || "–", "process-pid"],
  ]);
};

/** @type {Page} */
export const processPage = (name, tab = "report") => {
  const [charts, counts, editor, report] = [chartPair(), tableCounts(), parameterEditor(), reportViewer()];
  const choose = (/** @type {string} */ chosen) => {
    tab = chosen;
    history.replaceState(null, "", route("processes", name, tab));
  };

  return () => {
    const process = findProcess(name);
    if (!process) return empty(`There is no process named ${name}.`, h("a", { href: route() }, "Overview"));
    const flow = live.status.flows.find(({ processes }) => processes.includes(name));
    const about = h(
      "span.muted",
      kindNames[process.kind],
      flow && [" of flow ", h("a", { href: route("flows", flow.name) }, flow.name)],
    );
    return [
      heading(
        name,
        [badge(processHealth(process), "process-state"), about],
        startAndStop(process.resource, [process], "process"),
      ),
      h("section.card", facts(process)),
      troubles({ processes: [process], peers: [] }),
      choice(
        [
          ["report", "Report"],
          ["parameters", "Parameters"],
          ["statistics", "Statistics"],
        ],
        tab,
        choose,
        "tab",
      ),
      tab === "report" && report(process),
      tab === "parameters" && editor(process),
      tab === "statistics" && [charts([process]), counts([process])],
    ];
  };
};
