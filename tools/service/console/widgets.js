// The small parts that every page is made of.

import { h } from "./dom.js";
import { count } from "./format.js";

const icons = {
  database: "M3 4c0-2.7 10-2.7 10 0v8c0 2.7-10 2.7-10 0zM3 4c0 2.7 10 2.7 10 0M3 8c0 2.7 10 2.7 10 0",
  extract: "M7 3H3v10h4M6 8h8M11 5l3 3-3 3",
  replicat: "M9 3h4v10H9M2 8h8M7 5l3 3-3 3",
  path: "M3 4l4 4-4 4M9 4l4 4-4 4",
  trail: "M2 5h12v6H2zM6 5v6M10 5v6",
  remote: "M2.5 3h11v4h-11zM2.5 9h11v4h-11zM5 5h.1M5 11h.1",
  theme: "M8 2a6 6 0 100 12A6 6 0 008 2v12M8 5h4.5M8 8h6M8 11h4.5",
  close: "M4 4l8 8M12 4l-8 8",
  good: "M3 8.5l3.5 3.5L13 4.5",
  busy: "M8 2a6 6 0 100 12A6 6 0 008 2M8 7.5V11M8 5v.1",
  idle: "M8 2a6 6 0 100 12A6 6 0 008 2M8 7.5V11M8 5v.1",
  warn: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  bad: "M8 2a6 6 0 100 12A6 6 0 008 2M8 5v3.5M8 11v.1",
};

export const icon = (/** @type {keyof typeof icons} */ name) =>
  h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: icons[name] }));

/**
 * Without an action it submits its form. It is never really disabled, which would take the focus from it.
 * @type {(label: Child, action: (() => unknown) | null,
 *   options?: {test?: string, kind?: string, busy?: boolean, disabled?: boolean}) => Child}
 */
export const button = (label, action, { test, kind = "", busy = false, disabled = false } = {}) => {
  const off = busy || disabled;
  const onclick = off ? (/** @type {Event} */ event) => event.preventDefault() : action;
  const props = { type: action ? "button" : "submit", test, onclick, "aria-disabled": off };
  return h(`button.button.${kind}`, props, busy && h("span.spinner"), label);
};

/** @type {(name: keyof typeof icons, label: string, onclick: () => unknown, test?: string) => View} */
export const iconButton = (name, label, onclick, test) =>
  h("button.button.quiet", { type: "button", title: label, "aria-label": label, onclick, test }, icon(name));

/** @type {(submit: () => unknown, ...children: Child[]) => View} */
export const form = (submit, ...children) => {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { onsubmit }, children);
};

// A field that edits `state[name]`.
/** @type {<K extends string>(state: Record<K, string>, name: K, props?: Props, tag?: string) => View} */
export const input = (state, name, props, tag = "input") =>
  h(tag, {
    autocomplete: "off",
    spellcheck: "false",
    value: state[name],
    oninput: ({ target }) => Object.assign(state, { [name]: target.value }),
    ...props,
  });

/** @type {<K extends string>(state: Record<K, boolean>, name: K, label: Child, test: string) => View} */
export const checkbox = (state, name, label, test) =>
  h(
    "label.check",
    h("input", {
      type: "checkbox",
      test,
      checked: state[name],
      oninput: ({ target }) => Object.assign(state, { [name]: target.checked }),
    }),
    h("span", label),
  );

/** @type {(state: {filter: string}, label: string, test: string) => View} */
export const search = (state, label, test) =>
  input(state, "filter", { type: "search", placeholder: label, "aria-label": label, test });

// One choice of a few.
/** @type {<T>(options: [T, string][], chosen: T, choose: (value: T) => unknown, test: string) => View} */
export const choice = (options, chosen, choose, test) =>
  h(
    ".choice",
    options.map(([value, label]) =>
      h(
        "button",
        { type: "button", test: `${test}-${value}`, "aria-pressed": value === chosen, onclick: () => choose(value) },
        label,
      ),
    ),
  );

/** @type {(health: Health, test?: string) => View} */
export const badge = ({ tone, label }, test) => h(`span.badge.${tone}`, { test }, label);

/** @type {(problem: Problem, tone: Tone, subject?: Child) => View} */
export const problem = ({ code, message, detail, hint }, tone, subject) =>
  h(
    `.problem.${tone}`,
    { test: "problem", "data-tone": tone },
    icon(tone),
    h(
      "div",
      h("p", subject && h("span.subject", subject), h("strong", message), code && h("code.muted", code)),
      detail && h("p.detail", detail),
      hint && h("p", { test: "remedy" }, h("span.subject.muted", "Remedy"), hint),
    ),
  );

/** @type {(title: Child, ...more: Child[]) => View} */
export const empty = (title, ...more) => h(".empty", { test: "empty" }, h("p", title), more);

/** @type {(title: Child, tools: Child, ...body: Child[]) => View} */
export const card = (title, tools, ...body) =>
  h("section.card", h("header", h("h2", title), h(".actions", tools)), body);

/** @type {(title: string, beside?: Child, actions?: Child) => View} */
export const heading = (title, beside, actions) => h("header.heading", h("h1", title), beside, h(".actions", actions));

/** @type {(items: ([string, Child, string?] | false | undefined)[]) => View} */
export const figures = (items) =>
  h(
    "dl.figures",
    items.map((item) => item && h("div", h("dt", item[0]), h("dd", { test: item[2] }, item[1]))),
  );

// A heading that ends in # is that of numbers.
/** @type {(headings: (string | View)[], rows: Child, test?: string) => View} */
export const table = (headings, rows, test) => {
  const cell = (/** @type {string | View} */ each) =>
    typeof each === "string" ? h(each.endsWith("#") ? "th.number" : "th", each.replace(/#$/, "")) : each;
  return h("table", { test }, h("thead", h("tr", headings.map(cell))), h("tbody", rows));
};

/** Draws a long list a part at a time. */
export const limiter = (/** @type {number} */ step) => {
  let limit = step;
  const extend = () => {
    limit += Math.max(step, 100);
  };
  return {
    /** @type {<T>(items: T[]) => T[]} */
    take: (items) => items.slice(0, limit),
    more: (/** @type {unknown[]} */ { length }) =>
      length > limit &&
      h("p.more", `${count(limit)} of ${count(length)} shown`, button("Show more", extend, { test: "more" })),
  };
};
