// The first page: alarms, and every flow.

import { isOperator } from "./api.js";
import { sparkline } from "./charts.js";
import { cutoverState } from "./cutover.js";
import { h } from "./dom.js";
import { bytes, count, duration, matches, rate, route } from "./format.js";
import { live } from "./live.js";
import { alarmsOf, chainHealth, chainOf, cutoverOf, lagOf, looseChains, rateOf, trailsOf } from "./model.js";
import { pipeline } from "./pipeline.js";
import { alarmView } from "./troubles.js";
import { badge, checkbox, empty, figures, heading, limiter, search } from "./widgets.js";

const manyFlows = 5;

const summary = () => {
  const { flows, processes, sources, trails } = live.status;
  const running = processes.filter(({ state }) => state === "running");
  const sum = (/** @type {(number | null)[]} */ values) => values.map(Number).reduce((a, b) => a + b, 0);
  return figures([
    ["Flows", count(flows.length)],
    ["Processes running", `${running.length} of ${processes.length}`],
    ["Greatest lag", duration(lagOf(processes))],
    ["Applying", rate(sum(running.map((each) => (each.kind === "replicat" ? each.rows_per_second : 0))))],
    ["Log held on sources", bytes(sum(sources.map((each) => each.retained_log_bytes)))],
    ["Trails", bytes(sum(trails.map((each) => each.bytes)))],
  ]);
};

const flowLink = (/** @type {string} */ name) =>
  h("h2", h("a", { href: route("flows", name), test: "flow-link" }, name));

/** @type {(chain: Chain) => View} */
const chainCard = (chain) => {
  const { flow, processes } = chain;
  const last = processes.filter(({ kind }) => kind !== "path").at(-1);
  const cutover = flow && cutoverOf(flow.name);
  return h(
    "section.card.picture",
    { key: flow?.name ?? `trail ${trailsOf(chain)}`, test: flow ? "flow" : "loose", "data-name": flow?.name },
    h(
      "header",
      flow ? flowLink(flow.name) : h("h2.muted", "Not in a flow"),
      badge(chainHealth(chain), "flow-state"),
      cutover &&
        h("span.muted", cutover.switching ? "Switching the writer" : `The original ${cutover.writer} takes the writes`),
      h(".actions.muted", `lag ${duration(lagOf(processes))}`, last && [h("span", rateOf(last)), sparkline(last.name)]),
    ),
    pipeline(chain),
  );
};

/** @type {(cutover: Cutover) => View} */
const finishedCard = (cutover) =>
  h(
    "section.card.picture",
    { key: cutover.flow, test: "flow", "data-name": cutover.flow },
    h("header", flowLink(cutover.flow), badge({ tone: "idle", label: "Cut over" }, "flow-state")),
    cutoverState(cutover),
  );

/** @type {Page} */
export const overviewPage = () => {
  const state = { filter: "", troubled: false };
  const alarmLimit = limiter(4);

  /** @type {(chain: Chain) => boolean} */
  const wanted = (chain) => {
    const { flow, processes, peers } = chain;
    const names = [...processes, ...peers].map(({ name }) => name);
    const fine = ["good", "busy"].includes(chainHealth(chain).tone) && !alarmsOf(chain).length;
    return (
      !(state.troubled && fine) &&
      matches(state.filter, ...names, ...(flow ? [flow.name, flow.source, flow.target] : []))
    );
  };

  return () => {
    const { flows, cutovers } = live.status;
    const ofFlows = flows.map(chainOf);
    const chains = [...ofFlows, ...looseChains(ofFlows)];
    const finished = cutovers.filter((cutover) => !flows.some(({ name }) => cutoverOf(name) === cutover));
    const alarms = [...live.status.alarms].sort((a, b) => a.severity.localeCompare(b.severity));
    const cards = [
      ...chains.filter(wanted).map(chainCard),
      ...finished
        .filter(({ flow, switching }) => matches(state.filter, flow) && (switching || !state.troubled))
        .map(finishedCard),
    ];
    const any = chains.length + finished.length > 0;
    return [
      heading("Overview", null, [
        (chains.length > manyFlows || state.filter || state.troubled) && [
          checkbox(state, "troubled", "Only those that need attention", "flow-troubled"),
          search(state, "Filter flows", "flow-filter"),
        ],
        isOperator() && h("a.button.primary", { href: route("new"), test: "new-flow" }, "New flow"),
      ]),
      any && h("section.card", summary()),
      h(".problems", alarmLimit.take(alarms).map(alarmView), alarmLimit.more(alarms)),
      cards,
      any && !cards.length && empty("No flow matches."),
      !any &&
        h(
          "section.card",
          empty(
            h("strong", "There are no flows yet."),
            h("p", "A flow copies a database, and then keeps the copy current from the source's log."),
            isOperator()
              ? h("a", { href: route("new") }, "Create the first one")
              : h("p", "An operator can create one."),
          ),
        ),
    ];
  };
};
