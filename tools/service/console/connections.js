// The stored logins, and what uses each.

import { h } from "./dom.js";
import { feed } from "./feeds.js";
import { matches } from "./format.js";
import { processLinks } from "./troubles.js";
import { empty, heading, search, table } from "./widgets.js";

const rereadMs = 10000;
const secrets = {
  stored: "In the credential store",
  file: "From a file",
  environment: "From the environment",
  command: "From a command",
  none: "None",
};

/** @type {(connection: Connection) => View} */
const row = ({ name, alias, domain, address, secret, same_as, used_by }) =>
  h(
    "tr",
    { key: name, test: "connection", "data-name": alias },
    h("td", h("strong", alias)),
    h("td.muted", domain),
    h("td.name", h("code", address), same_as && h("p.muted", `The same as ${same_as}`)),
    h("td", secrets[secret]),
    h("td", used_by.length ? processLinks(used_by) : h("span.muted", "Nothing")),
  );

/** @type {Page} */
export const connectionsPage = () => {
  const state = { filter: "" };
  /** @type {(connections: {items: Connection[]}) => Child} */
  const list = ({ items }) => {
    const found = items.filter(({ name, address, used_by }) => matches(state.filter, name, address, ...used_by));
    if (found.length) return table(["Alias", "Domain", "Address", "Password", "Used by"], found.map(row));
    return empty(
      items.length ? "No connection matches the filter." : "There are no connections yet. A new flow stores its two.",
    );
  };
  return () => [
    heading("Connections", null, search(state, "Filter connections", "connection-filter")),
    h("section.card", feed("connections", rereadMs, list)),
  ];
};
