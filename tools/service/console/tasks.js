// Requests that an operator makes. They are kept by name, so that one may leave the page and return for the result.

import { asFailure, asProblem, isOperator, request } from "./api.js";
import { h, redraw } from "./dom.js";
import { duration } from "./format.js";
import { isStale, refresh } from "./live.js";
import { toast } from "./toasts.js";
import { button } from "./widgets.js";

/** @type {Map<string, Task<any>>} */
export const tasks = new Map();

export const isRunning = (/** @type {string[]} */ ...names) => names.some((name) => tasks.get(name)?.running);

// For a task whose page shows its error.
/** @type {(name: string, method: string, path: string, body?: object) => Promise<Task<any>>} */
export const run = async (name, method, path, body) => {
  /** @type {Task<any>} */
  const task = { running: true, started: Date.now() };
  tasks.set(name, task);
  redraw();
  try {
    const { response, messages } = await request(method, path, body);
    task.result = response ?? {};
    for (const [severity, tone] of /** @type {const} */ ([
      ["INFO", "idle"],
      ["WARNING", "warn"],
    ])) {
      toast(tone, ...messages.filter((message) => message.severity === severity).map(asProblem));
    }
  } catch (error) {
    task.error = asFailure(error);
  }
  await refresh();
  task.running = false;
  redraw();
  return task;
};

// Announces the error, and tells whether there was none.
/** @type {(...task: Parameters<typeof run>) => Promise<boolean>} */
export const change = async (...task) => {
  const { error } = await run(...task);
  if (error) toast("bad", error);
  return !error;
};

// A button that only operators see.
/** @type {typeof button} */
export const control = (label, action, options = {}) =>
  isOperator() && button(label, action, { ...options, disabled: options.disabled || isStale() });

/** @type {(path: string, status: "running" | "stopped") => Promise<boolean>} */
export const setStatus = (path, status) => change(`${status} ${path}`, "PATCH", path, { status });

/** @type {(path: string, processes: Process[], test: string) => Child} */
export const startAndStop = (path, processes, test) => {
  const running = processes.filter(({ state }) => state === "running").length;
  const [starting, stopping] = [isRunning(`running ${path}`), isRunning(`stopped ${path}`)];
  return [
    control("Start", () => setStatus(path, "running"), {
      test: `${test}-start`,
      kind: running < processes.length ? "primary" : "",
      busy: starting,
      disabled: stopping || running === processes.length,
    }),
    control("Stop", () => setStatus(path, "stopped"), {
      test: `${test}-stop`,
      busy: stopping,
      disabled: starting || running === 0,
    }),
  ];
};

/** @type {(task: Task<unknown>, text: string) => View} */
export const waiting = (task, text) =>
  h("p.waiting", h("span.spinner"), text, h("span.muted", duration(Math.floor((Date.now() - task.started) / 1000))));
