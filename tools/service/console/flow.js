// A flow's page.

import { chartPair } from "./charts.js";
import { confirmed } from "./confirm.js";
import { tableCounts } from "./counts.js";
import { cutoverPanel, cutoverState } from "./cutover.js";
import { h } from "./dom.js";
import { route } from "./format.js";
import { heartbeatCard } from "./heartbeat.js";
import { live } from "./live.js";
import { chainHealth, chainOf, cutoverOf } from "./model.js";
import { pipeline } from "./pipeline.js";
import { change, control, isRunning, startAndStop, tasks } from "./tasks.js";
import { troubles } from "./troubles.js";
import { verification, verify } from "./verify.js";
import { badge, checkbox, empty, heading } from "./widgets.js";

const remove = async (/** @type {string} */ name) => {
  const options = { force: false };
  const text = "Deletes the stopped flow, its trail, and all that it put in either database except the copy.";
  const force = "Force: stop it, drop unapplied changes, and go on without a database that cannot be reached";
  const option = () => checkbox(options, "force", force, "remove-force");
  if (!(await confirmed({ title: `Remove ${name}?`, text, option, action: "Remove", typed: name }))) return;
  const page = location.hash;
  if (!(await change(`remove ${name}`, "DELETE", `flows/${name}?force=${options.force}`))) return;
  for (const task of ["verify", "trace"]) tasks.delete(`${task} ${name}`);
  if (location.hash === page) location.hash = route();
};

/** @type {Page} */
export const flowPage = (name) => {
  const original = cutoverOf(name)?.flow ?? name;
  const [charts, counts, verified, mover] = [chartPair(), tableCounts(), verification(), cutoverPanel(original)];

  return () => {
    const cutover = cutoverOf(name);
    // The page follows the flow through a cutover and a rollback.
    const names = cutover ? [name, original, `${original}_back`] : [name];
    const flow = names.map((each) => live.status.flows.find((flow) => flow.name === each)).find(Boolean);
    const removing = isRunning(`remove ${original}`);
    if (!flow && !cutover) {
      return empty(removing ? "Removing…" : `There is no flow named ${name}.`, h("a", { href: route() }, "Overview"));
    }
    const chain = flow && chainOf(flow);
    const possible = {
      cutover: Boolean(cutover?.switching || (flow?.whole && cutover?.writer !== "target")),
      rollback: Boolean(cutover?.switching || cutover?.writer === "target"),
    };
    const actions = [
      chain && startAndStop(`flows/${flow.name}`, chain.processes, "flow"),
      flow?.whole &&
        control("Verify", () => verify(flow.name), { test: "flow-verify", disabled: isRunning(`verify ${flow.name}`) }),
      possible.cutover && control("Cutover…", () => mover.open("cutover"), { test: "flow-cutover" }),
      possible.rollback && control("Rollback…", () => mover.open("rollback"), { test: "flow-rollback" }),
      control("Remove…", () => remove(original), { test: "flow-remove", busy: removing }),
    ];
    const moving = isRunning(`cutover ${original}`, `rollback ${original}`);
    return [
      heading(
        flow?.name ?? original,
        badge(chain ? chainHealth(chain) : { tone: "idle", label: "Cut over" }, "flow-state"),
        actions,
      ),
      cutover && !moving && cutoverState(cutover),
      chain && [h("section.card.picture", pipeline(chain)), troubles(chain)],
      mover.view(possible),
      chain && [
        verified(flow.name),
        charts(chain.processes),
        h(".pair.uneven", counts(chain.processes), heartbeatCard(chain)),
      ],
    ];
  };
};
