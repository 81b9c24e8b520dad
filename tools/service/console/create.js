// The form for a new flow.

import { get, isOperator } from "./api.js";
import { confirmed } from "./confirm.js";
import { h, redraw } from "./dom.js";
import { counted, route } from "./format.js";
import { control, isRunning, run, tasks, waiting } from "./tasks.js";
import { badge, card, checkbox, empty, form, heading, input, problem } from "./widgets.js";

const blank = { name: "", source: "", target: "", tables: "", exclude: "", load: true, ddl: true, replace: false };
// Outside the page, so that a look at another page loses nothing.
const draft = { ...blank };
let checked = "";

const lines = (/** @type {string} */ text) => text.split("\n").flatMap((line) => line.trim() || []);

const body = () => ({
  source: draft.source.trim(),
  target: draft.target.trim(),
  tables: lines(draft.tables),
  exclude: lines(draft.exclude),
  load: draft.load,
  ddl: draft.ddl,
  replace: draft.load && draft.replace,
});

const check = () => {
  checked = JSON.stringify(body());
  tasks.delete("create");
  run("check", "POST", "checks", body());
};

const create = async () => {
  const text = "The rows that the target has in the flow's tables are deleted before the load.";
  if (body().replace && !(await confirmed({ title: "Replace the target's rows?", text, action: "Replace" }))) return;
  const name = draft.name.toLowerCase();
  const { error } = await run("create", "POST", `flows/${encodeURIComponent(name)}`, body());
  if (error) return;
  Object.assign(draft, blank);
  tasks.delete("check");
  if (location.hash === route("new")) location.hash = route("flows", name);
};

/** @type {(readiness: Readiness) => Child} */
const findings = ({ ready, facts, notices, obstacles }) => [
  checked === JSON.stringify(body())
    ? badge(
        { tone: ready ? "good" : "bad", label: ready ? "Ready" : counted(obstacles.length, "obstacle") },
        "check-result",
      )
    : badge({ tone: "idle", label: "The form has changed since this check" }),
  obstacles.map((obstacle) => problem(obstacle, "bad")),
  notices.map((notice) => problem(notice, "warn")),
  h(
    "ul",
    facts.map((fact) => h("li", fact)),
  ),
];

const outcome = () => {
  const [checking, creating] = [tasks.get("check"), tasks.get("create")];
  if (creating?.running) return waiting(creating, "Creating the flow…");
  if (checking?.running) return waiting(checking, "Examining both databases…");
  const error = creating?.error ?? checking?.error;
  if (error) return h(".padded", { test: "create-error" }, problem(error, "bad"));
  if (checking) return h(".padded.stack", findings(checking.result));
  return empty("Check lists every obstacle, and all that would not be carried. It changes nothing.");
};

/** @typedef {"name" | "source" | "target" | "tables" | "exclude"} TextField */

/** @type {(name: TextField, label: string, help: string, props: Props) => View} */
const field = (name, label, help, props) =>
  h(
    "label.field",
    h("span", label),
    input(draft, name, { test: `create-${name}`, ...props }, props.rows ? "textarea" : "input"),
    h("small", help),
  );

/** @type {Page} */
export const createPage = () => {
  /** @type {Connection[]} */
  let connections = [];
  // The form works without suggestions.
  get("connections").then(
    ({ items }) => {
      connections = items;
      redraw();
    },
    () => {},
  );
  const address = { required: true, list: "aliases", placeholder: "postgresql://user@host:5432/database" };
  const patterns = { rows: 3 };

  return () => {
    if (!isOperator()) return empty("Only an operator can create a flow.");
    const busy = isRunning("check", "create");
    const fields = form(
      () => busy || create(),
      field("name", "Name", "Letters, digits, _ and -.", {
        required: true,
        pattern: "[A-Za-z0-9_\\-]+",
        placeholder: "shop",
      }),
      field("source", "Source", "A URL, or @ALIAS for a stored connection.", address),
      field("target", "Target", "A password in a URL is moved to the credential store.", address),
      h(
        "datalist",
        { id: "aliases" },
        connections.map(({ alias, address }) => h("option", { value: `@${alias}` }, address)),
      ),
      h(
        ".pair",
        field("tables", "Tables", "One pattern a line, such as shop.*. By default all.", patterns),
        field("exclude", "Except", "One pattern a line.", patterns),
      ),
      checkbox(draft, "load", "Copy the schema and the existing rows first", "create-load"),
      draft.load && checkbox(draft, "replace", "Delete rows that the target's tables already have", "create-replace"),
      checkbox(draft, "ddl", "Replicate schema changes", "create-ddl"),
      h(
        ".actions",
        control("Check", check, { test: "create-check", disabled: busy || !body().source || !body().target }),
        control("Create and start", null, { test: "create-submit", kind: "primary", disabled: busy }),
      ),
    );
    return [heading("New flow"), h(".pair", h("section.card.padded", fields), card("Checks", null, outcome()))];
  };
};
