// A trail's records as rows of a table. A kind that is not known here shows its fields as they come.

import { h } from "./dom.js";
import { rowText } from "./format.js";
import { table } from "./widgets.js";

/** @type {Record<string, Tone>} */
const tones = { insert: "good", update: "busy", delete: "bad", truncate: "bad", ddl: "warn", abandon: "warn" };
const summaryLength = 300;

export const recordHeadings = ["Position", "Record", "Transaction#", "Table", "Content"];

/** @type {(record: TrailRecord) => string} */
const summary = ({
  record,
  segment,
  offset,
  transaction,
  commit_time,
  schema,
  table,
  before,
  after,
  columns,
  ...rest
}) => {
  if (before || after) return [before, after].flatMap((row) => (row ? rowText(row) : [])).join("  →  ");
  if (columns) return columns.map(({ name, type }) => `${name} ${type}`).join(", ");
  if (record === "heartbeat") return (rest.stamps ?? []).map(({ stage, time }) => `${stage} ${time}`).join("  →  ");
  if (record === "ddl") return [rest.command, rest.objects].flat().join(" · ");
  const fields = Object.entries({ ...(record === "begin" && { committed: commit_time }), ...rest });
  return fields
    .map(([name, value]) => `${name} ${typeof value === "object" ? JSON.stringify(value) : value}`)
    .join(", ");
};

/** @type {(row: Row, column: string) => View} */
const valueCell = (row, column) => {
  const value = Object.hasOwn(row, column) ? row[column] : undefined;
  return typeof value === "string" ? h("td.name", value) : h("td.muted", h("em", value === null ? "NULL" : "not sent"));
};

/** @type {(record: TrailRecord) => Child} */
const detail = (record) => {
  const { before, after, commit_time } = record;
  if (!before && !after) return h("pre", JSON.stringify(record, null, 2));
  const rows = Object.keys({ ...after, ...before }).map((column) =>
    h(
      "tr",
      h("td.tight", column),
      [before, after].map((row) => row && valueCell(row, column)),
    ),
  );
  const headings = ["Column", ...(before ? ["Before"] : []), ...(after ? ["After"] : [])];
  return [commit_time && h("p.muted", `Committed ${commit_time}`), table(headings, rows)];
};

/** @type {(record: TrailRecord, open: boolean, onclick: () => unknown) => Child} */
export const recordRows = (record, open, onclick) => [
  h(
    record.record === "begin" ? "tr.begin" : "tr",
    { test: "record", "data-kind": record.record },
    h(
      "td.tight",
      h("button.disclose", { type: "button", "aria-expanded": open, onclick }, `${record.segment}:${record.offset}`),
    ),
    h(`td.tight.operation.${tones[record.record] ?? "idle"}`, record.record.toUpperCase()),
    h("td.tight.number", record.transaction),
    h("td.tight.clipped", record.table && `${record.schema}.${record.table}`),
    h("td.content", summary(record).slice(0, summaryLength)),
  ),
  open && h("tr.opened", h("td", { colspan: recordHeadings.length, test: "record-detail" }, detail(record))),
];
