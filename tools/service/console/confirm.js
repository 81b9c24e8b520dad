// The question before something that cannot simply be undone.

import { h, redraw } from "./dom.js";
import { button, form, input } from "./widgets.js";

/** @type {(Question & {answer: (yes: boolean) => void}) | null} */
let open = null;
const entered = { name: "" };

// With `typed`, that word must be entered.
/** @type {(question: Question) => Promise<boolean>} */
export const confirmed = (question) =>
  new Promise((resolve) => {
    entered.name = "";
    const answer = (/** @type {boolean} */ yes) => {
      open = null;
      resolve(yes);
    };
    open = { ...question, answer };
    redraw();
  });

/** @type {(question: NonNullable<typeof open>) => Child} */
const content = ({ title, text, option, action, typed, answer }) => {
  const disabled = Boolean(typed) && entered.name.trim() !== typed;
  return form(
    () => disabled || answer(true),
    h("h2", { id: "question" }, title),
    h("p", text),
    option?.(),
    typed &&
      h(
        "label.field",
        h("span", "Type ", h("code", typed), " to confirm"),
        input(entered, "name", { test: "confirm-name" }),
      ),
    h(
      ".actions.end",
      button("Cancel", () => answer(false), { test: "confirm-cancel" }),
      button(action, null, { kind: "danger", test: "confirm", disabled }),
    ),
  );
};

export const dialog = () =>
  h(
    "dialog",
    {
      "aria-labelledby": "question",
      oncancel: () => open?.answer(false),
      after: (element) => {
        if (!(element instanceof HTMLDialogElement) || element.open === Boolean(open)) return;
        if (open) element.showModal();
        else element.close();
      },
    },
    open && content(open),
  );
