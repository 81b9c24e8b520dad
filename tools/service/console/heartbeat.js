// Where a commit's time goes, from the last heartbeat or from a trace.

import { h } from "./dom.js";
import { clock, duration } from "./format.js";
import { control, run, tasks, waiting } from "./tasks.js";
import { card, empty, problem } from "./widgets.js";

// Each bar starts where the one before it ends.
/** @type {(timing: Timing, caption: string, test: string) => View} */
const waterfall = ({ lag_seconds, stages }, caption, test) => {
  // Clocks that disagree can make a stage negative.
  const lengths = stages.map(({ seconds }) => Math.max(seconds, 0));
  const sum = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b, 0);
  const share = (/** @type {number} */ seconds) => `${(100 * seconds) / (sum(lengths) || 1)}%`;
  return h(
    ".waterfall",
    { test },
    h("p", h("strong", duration(lag_seconds)), h("span.muted", caption)),
    stages.map(({ name, seconds }, place) => [
      h("span", name),
      h(
        ".meter.busy",
        h("span", { style: { "margin-left": share(sum(lengths.slice(0, place))), width: share(lengths[place]) } }),
      ),
      h("span.number", duration(seconds)),
    ]),
  );
};

/** @type {(chain: Chain) => View} */
export const heartbeatCard = ({ flow, processes, peers }) => {
  const far = [...processes, ...peers].flatMap(({ replicats }) => replicats ?? []);
  const heartbeat = [...processes, ...far].find((process) => process.heartbeat)?.heartbeat;
  const name = `trace ${flow?.name}`;
  /** @type {Task<Timing> | undefined} */
  const trace = tasks.get(name);
  const start = () => run(name, "POST", `flows/${flow?.name}/trace`, {});
  return card(
    "Heartbeat",
    typeof flow?.source === "string" && control("Trace", start, { test: "flow-trace", disabled: trace?.running }),
    heartbeat
      ? waterfall(heartbeat, `end to end, ${duration(Math.round(heartbeat.age_seconds))} ago`, "heartbeat")
      : empty("No heartbeat has arrived yet."),
    trace?.running && waiting(trace, "Following a marker to the target…"),
    trace?.error && h(".padded", problem(trace.error, "bad")),
    trace?.result && waterfall(trace.result, `traced at ${clock(trace.started)}`, "trace-result"),
  );
};
