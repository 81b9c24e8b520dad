// The parameter editor: a plain textarea over a copy of its lines, which carries the numbers and the marks.

import { asFailure, get, isOperator, request } from "./api.js";
import { confirmed } from "./confirm.js";
import { h, redraw } from "./dom.js";
import { feed, refetch } from "./feeds.js";
import { counted } from "./format.js";
import { change, control, isRunning, setStatus } from "./tasks.js";
import { badge, card, problem } from "./widgets.js";

const pauseMs = 300;
const rereadMs = 5000;

// Unsaved text by resource, with the text that it began from.
/** @type {Map<string, {base: string, text: string}>} */
const drafts = new Map();
// The process that was running at the last save, and so has not read it.
/** @type {Map<string, number | null>} */
const outdated = new Map();

addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

/** @type {(process: Process, draft: {base: string, text: string}) => Promise<void>} */
const save = async ({ resource, pid }, { base, text }) => {
  const current = await get(resource).then(
    ({ config }) => config.join("\n"),
    () => base,
  );
  const question = {
    title: "Overwrite the file?",
    text: "It has changed since you began to edit.",
    action: "Overwrite",
  };
  if (current !== base && !(await confirmed(question))) return;
  if (!(await change(`save ${resource}`, "PATCH", resource, { config: text.split("\n") }))) return;
  outdated.set(resource, pid);
  await refetch(resource);
  const draft = drafts.get(resource);
  if (draft && draft.text !== text) draft.base = text;
  else drafts.delete(resource);
  redraw();
};

const restart = async (/** @type {string} */ resource) =>
  (await setStatus(resource, "stopped")) && setStatus(resource, "running");

/** @type {(text: string, line: number) => void} */
const goTo = (text, line) => {
  const area = document.querySelector(".editor textarea");
  if (!(area instanceof HTMLTextAreaElement)) return;
  const end = text.split("\n", line).join("\n").length;
  area.focus({ preventScroll: true });
  area.setSelectionRange(end, end);
  document.querySelectorAll(".editor .line")[line - 1]?.scrollIntoView({ block: "nearest" });
};

export const parameterEditor = () => {
  /** @type {Findings & {text: string | null, failure?: Problem}} */
  let verdict = { text: null, errors: [], notices: [] };
  /** @type {string | null} */
  let asked = null;
  let timer = 0;

  /** @type {(name: string, text: string) => void} */
  const checkSoon = (name, text) => {
    if (text === asked) return;
    asked = text;
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const found = await request("POST", "parameters/check", { name, config: text.split("\n") }).then(
        ({ response }) => response,
        (error) => ({ errors: [], notices: [], failure: asFailure(error) }),
      );
      if (text === asked) verdict = { ...found, text };
      redraw();
    }, pauseMs);
  };

  /** @type {(text: string) => Health} */
  const health = (text) => {
    if (verdict.text !== text) return { tone: "idle", label: "Checking…" };
    if (verdict.failure) return { tone: "warn", label: "Not checked" };
    const { length } = verdict.errors;
    return length ? { tone: "bad", label: counted(length, "error") } : { tone: "good", label: "No errors" };
  };

  /** @type {(process: Process, saved: string) => View} */
  const view = (process, saved) => {
    const { name, resource, state, pid } = process;
    const draft = drafts.get(resource);
    const text = draft?.text ?? saved;
    if (isOperator()) checkSoon(name, text);
    const marks = [
      ...verdict.errors.map((each) => ({ ...each, tone: /** @type {Tone} */ ("bad") })),
      ...verdict.notices.map((each) => ({ ...each, tone: /** @type {Tone} */ ("warn") })),
    ];
    const lines = text.split("\n").map((line, place) => {
      const mark = marks.find((each) => each.line === place + 1);
      if (!mark) return h(".line", line);
      const props = { test: mark.tone === "bad" ? "error-line" : "notice-line", "data-line": mark.line };
      return h(`.line.marked.${mark.tone}`, props, line, h("span", mark.message));
    });
    const area = h("textarea", {
      test: "parameters",
      "aria-label": `Parameters of ${name}`,
      "aria-invalid": verdict.errors.length > 0,
      spellcheck: "false",
      readonly: !isOperator(),
      value: text,
      oninput: ({ target: { value } }) =>
        value === saved ? drafts.delete(resource) : drafts.set(resource, { base: draft?.base ?? saved, text: value }),
    });
    const restarting = isRunning(`stopped ${resource}`, `running ${resource}`);
    const tools = [
      draft && h("span.muted", "Not saved"),
      !draft &&
        state === "running" &&
        outdated.get(resource) === pid && [
          h("span.muted", { test: "parameters-saved" }, "Saved. It takes effect at the next start."),
          control("Restart now", () => restart(resource), { test: "parameters-restart", busy: restarting }),
        ],
      control("Revert", () => drafts.delete(resource), { test: "parameters-revert", disabled: !draft }),
      control("Save", () => draft && save(process, { ...draft }), {
        test: "parameters-save",
        kind: "primary",
        busy: isRunning(`save ${resource}`),
        disabled: !draft || health(text).tone === "bad",
      }),
    ];
    const where = (/** @type {number} */ line) =>
      line > 0 && h("button.link", { type: "button", onclick: () => goTo(text, line) }, `Line ${line}`);
    return card(
      [`${name}.prm`, isOperator() && badge(health(text), "parameters-state")],
      tools,
      h(".scroll", h(".editor", h("div", { "aria-hidden": true }, lines), area)),
      h(
        ".problems.padded",
        { test: "parameters-findings", "aria-live": "polite" },
        verdict.failure && problem(verdict.failure, "warn"),
        marks.map((mark) => problem(mark, mark.tone, where(mark.line))),
      ),
    );
  };

  return (/** @type {Process} */ process) =>
    feed(process.resource, rereadMs, ({ config }) => view(process, config.join("\n")));
};
