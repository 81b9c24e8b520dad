// The frame around every page, and the choice of page by the address.

import { isOperator, login, setToken } from "./api.js";
import { dialog } from "./confirm.js";
import { connectionsPage } from "./connections.js";
import { createPage } from "./create.js";
import { h, mount, redraw } from "./dom.js";
import { sweepFeeds } from "./feeds.js";
import { flowPage } from "./flow.js";
import { capital, counted, dateTime, route } from "./format.js";
import { isStale, live, poll, refresh } from "./live.js";
import { loginView, logo } from "./login.js";
import { eventsPage } from "./logs.js";
import { overviewPage } from "./overview.js";
import { processPage } from "./process.js";
import { toggleTheme } from "./theme.js";
import { toasts } from "./toasts.js";
import { trailsPage } from "./trails.js";
import { badge, button, empty, iconButton, problem } from "./widgets.js";

const pages = new Map(
  Object.entries({
    overview: overviewPage,
    flows: flowPage,
    new: createPage,
    processes: processPage,
    trails: trailsPage,
    events: eventsPage,
    connections: connectionsPage,
  }),
);
const sections = ["overview", "trails", "events", "connections"];

/** @type {{parts: string[], view?: () => Child}} */
let visit = { parts: [] };

const navigate = () => {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (token) {
    history.replaceState(null, "", route());
    setToken(token);
  }
  const parts = location.hash.split("/").slice(1).filter(Boolean);
  try {
    visit = { parts: parts.length ? parts.map(decodeURIComponent) : ["overview"] };
  } catch {
    visit = { parts: ["unknown"] };
  }
  scrollTo(0, 0);
  redraw();
};

/** Reloading forgets all that the user had on show. */
const logOut = () => {
  setToken(null);
  location.reload();
};

/** @type {() => Health} */
const overallHealth = () => {
  const { alarms } = live.status;
  if (isStale()) return { tone: "bad", label: "Not live" };
  if (!live.updated) return { tone: "idle", label: "Connecting" };
  if (!alarms.length) return { tone: "good", label: "No alarms" };
  const critical = alarms.some(({ severity }) => severity === "critical");
  return { tone: critical ? "bad" : "warn", label: counted(alarms.length, "alarm") };
};

const title = () => {
  if (!login.token) return "Log in · Cairn";
  const { tone, label } = overallHealth();
  const [section, name] = visit.parts;
  const page = name ?? (section === "new" ? "New flow" : capital(section));
  return `${tone === "bad" || tone === "warn" ? `(${label}) ` : ""}${page} · Cairn`;
};

const topBar = () => {
  const { session } = login;
  const current = sections.includes(visit.parts[0]) ? visit.parts[0] : "overview";
  const link = (/** @type {string} */ section) =>
    h("a", { href: route(section), test: `nav-${section}`, "aria-current": section === current }, capital(section));
  return h(
    "header.top",
    h("a.brand", { href: route(), title: session && `Cairn ${session.version} in ${session.home}` }, logo()),
    h("nav", sections.map(link)),
    h(
      ".actions",
      h("a", { href: route(), "aria-live": "polite" }, badge(overallHealth(), "alarm-count")),
      session && h("span.muted", { test: "user" }, session.user, !isOperator() && ` (${session.role})`),
      iconButton("theme", "Switch between light and dark", toggleTheme, "theme"),
      button("Log out", logOut, { test: "logout", kind: "quiet" }),
    ),
  );
};

const staleBanner = () => {
  const failure = live.failure ?? { message: "The service is slow to answer" };
  const age = live.updated ? `What is shown is from ${dateTime(live.updated)}. ` : "";
  return h(
    ".banner",
    { role: "alert", test: "unreachable" },
    problem({ ...failure, message: `${failure.message}. ${age}Trying again…` }, "bad"),
  );
};

const page = () => {
  if (!live.updated || !login.session) return !isStale() && empty("Loading…");
  const [section, ...rest] = visit.parts;
  visit.view ??= pages.get(section)?.(...rest);
  return visit.view ? visit.view() : empty("There is no such page.", h("a", { href: route() }, "Overview"));
};

const app = () => {
  if (document.title !== title()) document.title = title();
  const frame = login.token && [
    h(".sticky", topBar(), isStale() && staleBanner()),
    h(isStale() ? "main.page.stale" : "main.page", { key: visit.parts.join("/") }, page()),
    toasts(),
    dialog(),
  ];
  sweepFeeds();
  return frame || loginView();
};

navigate();
mount(document.getElementById("console") ?? document.body, app);
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
// Feeds fall due, and figures grow stale, without any event.
setInterval(redraw, 1000);
poll();
