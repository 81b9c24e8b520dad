// Moving the writer to the target, and back.

import { confirmed } from "./confirm.js";
import { h } from "./dom.js";
import { control, run, tasks, waiting } from "./tasks.js";
import { card, checkbox, iconButton, problem } from "./widgets.js";

const moves = {
  cutover: {
    title: "Cutover",
    action: "Cut over",
    text: "Fences the source, ending its sessions, drains the flow, and opens the target for writes.",
  },
  rollback: {
    title: "Rollback",
    action: "Roll back",
    text: "Fences the target, ending its sessions, drains the flow back, and opens the source again.",
  },
};

/** @type {(cutover: Cutover) => View} */
export const cutoverState = ({ writer, switching, source_fenced, target_fenced }) => {
  const fenced = [source_fenced && "The source is fenced.", target_fenced && "The target is fenced."];
  const detail = fenced.filter(Boolean).join(" ");
  const hint = "If none is running now, cut over again or roll back. Neither direction can start until then.";
  return switching
    ? problem({ message: "A cutover or rollback has not finished", detail, hint }, "warn")
    : problem({ message: `The original ${writer} takes the writes. ${detail}` }, "idle");
};

/** The name is the flow's original one. */
export const cutoverPanel = (/** @type {string} */ name) => {
  const state = { reverse: true, move: /** @type {keyof typeof moves | null} */ (null) };
  const taskOf = (/** @type {string} */ move) => tasks.get(`${move} ${name}`);
  // A move that was left running is shown again.
  for (const move of /** @type {const} */ (["cutover", "rollback"])) if (taskOf(move)?.running) state.move = move;

  /** @type {(move: keyof typeof moves, dry_run: boolean) => Promise<void>} */
  const start = async (move, dry_run) => {
    const { action, text } = moves[move];
    const question = { title: `${action} ${name}?`, text, action, typed: name };
    if (!dry_run && !(await confirmed(question))) return;
    const body = move === "cutover" ? { reverse: state.reverse, dry_run } : { dry_run };
    run(`${move} ${name}`, "POST", `flows/${name}/${move}`, body);
  };

  const open = (/** @type {typeof state.move} */ move) => {
    if (move && !taskOf(move)?.running) tasks.delete(`${move} ${name}`);
    state.move = move;
  };

  const view = (/** @type {Record<keyof typeof moves, boolean>} */ possible) => {
    const { move } = state;
    if (!move) return null;
    const { title, action, text } = moves[move];
    /** @type {Task<{lines: string[]}> | undefined} */
    const task = taskOf(move);
    const disabled = task?.running;
    return card(
      title,
      !disabled && iconButton("close", `Close the ${move}`, () => open(null)),
      h(
        ".padded.stack",
        possible[move] && [
          h("p", text, " A dry run makes the checks and changes nothing."),
          move === "cutover" &&
            checkbox(
              state,
              "reverse",
              `Replicate back to the source as ${name}_back, to allow a rollback`,
              "cutover-reverse",
            ),
          h(
            ".actions",
            control("Dry run", () => start(move, true), { test: "cutover-dry-run", disabled }),
            control(`${action}…`, () => start(move, false), { test: "cutover-run", kind: "danger", disabled }),
          ),
        ],
        task?.error && problem(task.error, "bad"),
        task?.result && h("pre.output", { test: "cutover-result" }, task.result.lines.join("\n")),
      ),
      task?.running && waiting(task, "Working…"),
    );
  };

  return { open, view };
};
