// Comparing a flow's two sides, and repairing what differs.

import { confirmed } from "./confirm.js";
import { h } from "./dom.js";
import { capital, count, counted, dateTime, rowText } from "./format.js";
import { control, run, tasks, waiting } from "./tasks.js";
import { badge, card, iconButton, limiter, problem, table } from "./widgets.js";

const meanings = { missing: "missing on the target", extra: "only on the target", different: "different" };

/** @type {(flow: string, repair?: boolean) => unknown} */
export const verify = (flow, repair = false) => run(`verify ${flow}`, "POST", `flows/${flow}/verification`, { repair });

const repair = async (/** @type {string} */ flow) => {
  const text =
    "Rows that differ on the target are replaced by the source's, and extra ones are deleted. " +
    "A table with very many differences is copied again.";
  if (await confirmed({ title: `Repair the target of ${flow}?`, text, action: "Repair" })) verify(flow, true);
};

/** @type {(verification: Verification) => Health} */
const verdict = ({ equal, repaired }) => {
  if (repaired) return { tone: "good", label: "Repaired" };
  return equal ? { tone: "good", label: "Equal" } : { tone: "bad", label: "Different" };
};

export const verification = () => {
  const tableLimit = limiter(100);
  const state = { open: "", limit: limiter(50) };

  /** @type {(comparison: Comparison) => View} */
  const differenceList = ({ differences, all_named }) =>
    h(
      ".differences",
      state.limit
        .take(differences)
        .map(({ kind, key, copies }) =>
          h(
            "p",
            { test: "difference" },
            h("span.muted", capital(meanings[kind])),
            h("code", rowText(key), copies > 1 && ` (${count(copies)} copies)`),
          ),
        ),
      state.limit.more(differences),
      !all_named && h("p.muted", "Not every difference is named."),
    );

  /** @type {(comparison: Comparison) => Child} */
  const rows = (comparison) => {
    const { table: name, equal, differences, all_named } = comparison;
    const open = state.open === name && !equal;
    const onclick = () => Object.assign(state, { open: open ? "" : name, limit: limiter(50) });
    const label = differences.length
      ? `${all_named ? "" : "At least "}${counted(differences.length, "difference")}`
      : "Different";
    return [
      h(
        "tr",
        { test: "verify-row", "data-name": name },
        h("td.name", equal ? name : h("button.disclose", { type: "button", "aria-expanded": open, onclick }, name)),
        h("td.number", count(comparison.source_rows)),
        h("td.number", count(comparison.target_rows)),
        h("td", badge(equal ? { tone: "good", label: "Equal" } : { tone: "bad", label })),
      ),
      open && h("tr.opened", h("td", { colspan: 4 }, differenceList(comparison))),
    ];
  };

  /** @type {(verification: Verification, started: number) => Child} */
  const outcome = (result, started) => {
    const differing = result.tables.filter(({ equal }) => !equal);
    const sorted = [...differing, ...result.tables.filter(({ equal }) => equal)];
    const total = sorted.reduce((sum, { source_rows }) => sum + source_rows, 0);
    const found = differing.length ? counted(differing.length, "table") : "No table";
    const verb = result.repaired ? "differed" : differing.length > 1 ? "differ" : "differs";
    return [
      h(
        "p.padded.actions",
        { test: "verify-summary" },
        badge(verdict(result), "verify-result"),
        `${found} ${verb}.`,
        h(
          "span.muted",
          `Compared ${counted(sorted.length, "table")} with ${counted(total, "row")} at ${dateTime(started)}.`,
        ),
      ),
      h(
        ".scroll",
        table(["Table", "Source rows#", "Target rows#", "Result"], tableLimit.take(sorted).map(rows)),
        tableLimit.more(sorted),
      ),
    ];
  };

  return (/** @type {string} */ flow) => {
    /** @type {Task<Verification> | undefined} */
    const task = tasks.get(`verify ${flow}`);
    if (!task) return null;
    const { running, result, error } = task;
    if (running) return card("Verification", null, waiting(task, "Comparing both sides at the same commit…"));
    const tools = [
      result && verdict(result).tone === "bad" && control("Repair…", () => repair(flow), { test: "verify-repair" }),
      iconButton("close", "Close the verification", () => tasks.delete(`verify ${flow}`), "verify-close"),
    ];
    return card(
      "Verification",
      tools,
      error && h(".padded", problem(error, "bad")),
      result && outcome(result, task.started),
    );
  };
};
