// The list of trails, and the browser of one.

import { isOperator } from "./api.js";
import { h } from "./dom.js";
import { feed, refetch } from "./feeds.js";
import { bytes, count, counted, dateTime, route } from "./format.js";
import { live, pollMs } from "./live.js";
import { writesTrail } from "./model.js";
import { recordHeadings, recordRows } from "./records.js";
import { processLinks } from "./troubles.js";
import { badge, button, card, empty, form, heading, input, limiter, table } from "./widgets.js";

const trailList = () => {
  const { trails, processes, peers } = live.status;
  /** @type {(name: string, writing: boolean) => Child} */
  const users = (name, writing) =>
    processLinks(
      [
        ...processes.filter((each) => writesTrail(each) === writing),
        ...peers.filter((each) => (each.direction === "receives") === writing),
      ]
        .filter(({ trail }) => trail === name)
        .map((each) => each.name),
    );
  const rows = trails.map(({ name, warning, ...size }) =>
    h(
      "tr",
      { key: name },
      h("td", h("a", { href: route("trails", name), test: "trail-link", "data-name": name }, name)),
      h("td", users(name, true)),
      h("td", users(name, false)),
      h("td.number", bytes(size.bytes)),
      h("td.number", warning && badge({ tone: "warn", label: "Low space" }), " ", bytes(size.free_bytes)),
    ),
  );
  const headings = ["Trail", "Written by", "Read by", "Size#", "Free on disk#"];
  return [
    heading("Trails"),
    h("section.card", rows.length ? table(headings, rows) : empty("There are no trails yet.")),
  ];
};

/** @type {Page} */
const trailBrowser = (name) => {
  const path = `trails/${encodeURIComponent(name)}`;
  const typed = { table: "", offset: "" };
  const limit = limiter(100);
  let pattern = "";
  // The start of each page so far, since a trail reads only forwards.
  /** @type {Place[]} */
  let pages = [];
  const opened = new Set();

  /** @type {(places: Place[]) => void} */
  const turnTo = (places) => {
    pages = places;
    opened.clear();
  };
  /** @type {(segment: number, offset: number) => void} */
  const seek = (segment, offset) => {
    pattern = typed.table.trim();
    typed.offset = offset ? String(offset) : "";
    turnTo([{ segment, offset, skip: 0 }]);
  };

  const records = () => {
    const { segment, offset, skip } = pages[pages.length - 1];
    const filter = pattern && `&table=${encodeURIComponent(pattern)}`;
    const query = `${path}/records?segment=${segment}&offset=${offset}&skip=${skip}&limit=200${filter}`;
    /** @type {(page: {records: TrailRecord[], next: Place | null}) => Child} */
    const list = ({ records, next }) => {
      const rows = records.map((record, place) =>
        recordRows(record, opened.has(place), () => opened.delete(place) || opened.add(place)),
      );
      return [
        rows.length
          ? h(".scroll.records", { key: query }, table(recordHeadings, rows, "records"))
          : empty("No records here."),
        h(
          "p.more",
          `Page ${pages.length}, ${counted(rows.length, "record")}${next ? "" : ", end of the trail"}`,
          button("Previous", () => turnTo(pages.slice(0, -1)), {
            test: "records-previous",
            disabled: pages.length < 2,
          }),
          next
            ? button("Next", () => turnTo([...pages, next]), { test: "records-next" })
            : button("Read again", () => refetch(query), { test: "records-again" }),
        ),
      ];
    };
    const tools = form(
      () => seek(pages[0].segment, Number(typed.offset)),
      input(typed, "table", {
        placeholder: "Table, such as shop.*",
        "aria-label": "Table pattern",
        test: "records-table",
      }),
      input(typed, "offset", {
        placeholder: "Offset",
        "aria-label": "Offset",
        pattern: "[0-9]*",
        size: 9,
        test: "records-offset",
      }),
      button("Show", null, { test: "records-show" }),
    );
    return card("Records", tools, feed(query, Number.POSITIVE_INFINITY, list));
  };

  /** @type {(segment: Segment) => View} */
  const segmentView = ({ number, created, first_transaction, encrypted, ...size }) =>
    h(
      isOperator() ? "button.segment" : ".segment",
      {
        key: number,
        test: "segment",
        ...(isOperator() && {
          type: "button",
          "aria-pressed": number === pages.at(-1)?.segment,
          onclick: () => seek(number, 0),
        }),
      },
      h("strong", `Segment ${number}`),
      h("span", bytes(size.bytes)),
      h("small", dateTime(created), encrypted && ", encrypted"),
      h("small", `From transaction ${count(first_transaction)}`),
    );

  /** @type {(trail: Trail) => Child} */
  const view = ({ transaction, segments }) => {
    if (!segments.length) return h("section.card", empty("This trail has no segments yet."));
    if (!pages.length) seek(segments[0].number, 0);
    const newest = [...segments].reverse();
    return h(
      ".browser",
      card(
        counted(segments.length, "segment"),
        null,
        h(".scroll", limit.take(newest).map(segmentView), limit.more(newest)),
        h("p.more", `Last transaction ${count(transaction)}`),
      ),
      isOperator()
        ? records()
        : card("Records", null, empty("Records hold the tables' data, so only an operator sees them.")),
    );
  };

  return () => [heading(name, h("span.muted", "Trail")), feed(path, pollMs, view)];
};

/** @type {Page} */
export const trailsPage = (name) => (name ? trailBrowser(name) : trailList);
