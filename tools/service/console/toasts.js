// The service's messages about a change. Good news goes by itself; the rest waits to be read.

import { h, redraw } from "./dom.js";
import { iconButton, problem } from "./widgets.js";

/** @type {Map<number, {tone: Tone, problems: Problem[]}>} */
const shown = new Map();
let serial = 0;

/** @type {(tone: Tone, ...problems: Problem[]) => void} */
export const toast = (tone, ...problems) => {
  if (!problems.length) return;
  const key = ++serial;
  shown.set(key, { tone, problems });
  if (tone === "good") setTimeout(() => shown.delete(key) && redraw(), 3000 + 2000 * problems.length);
  redraw();
};

export const toasts = () =>
  h(
    ".toasts",
    { "aria-live": "polite" },
    [...shown].map(([key, { tone, problems }]) =>
      h(
        ".toast",
        { key, test: "toast", "data-tone": tone },
        h(
          "div",
          problems.map((each) => problem(each, tone)),
        ),
        iconButton("close", "Dismiss", () => shown.delete(key)),
      ),
    ),
  );
