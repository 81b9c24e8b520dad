// What a page reads besides the status. A path is fetched, and fetched again, for as long as a view asks for it.

import { asFailure, get } from "./api.js";
import { h, redraw } from "./dom.js";
import { isStale } from "./live.js";
import { empty, problem } from "./widgets.js";

/** @type {Map<string, {data?: any, error?: Problem, everyMs: number, due: number, turn: number, used: boolean}>} */
const feeds = new Map();
const retryMs = 4000;

/** Fetches a path that is being shown, without waiting for its turn. */
export const refetch = async (/** @type {string} */ path) => {
  const entry = feeds.get(path);
  if (!entry) return;
  const turn = ++entry.turn;
  entry.due = Number.POSITIVE_INFINITY;
  const outcome = await get(path).then(
    (data) => ({ data, error: undefined, due: Date.now() + entry.everyMs }),
    (error) => ({ error: asFailure(error), due: Date.now() + retryMs }),
  );
  if (turn === entry.turn) Object.assign(entry, outcome);
  redraw();
};

/**
 * Draws what the path answers, or else why there is nothing to draw.
 * @type {(path: string, everyMs: number, view: (data: any) => Child) => Child}
 */
export const feed = (path, everyMs, view) => {
  const entry = feeds.get(path) ?? { everyMs, due: 0, turn: 0, used: true };
  feeds.set(path, entry);
  entry.used = true;
  if (Date.now() >= entry.due && !(document.hidden && entry.data)) refetch(path);
  const { data, error } = entry;
  return [
    error && !(data && isStale()) && h(".padded", problem(error, "bad", data && "Not up to date")),
    data ? view(data) : !error && empty("Loading…"),
  ];
};

/** Drops what the last drawing did not ask for, so that a page never opens on old figures. */
export const sweepFeeds = () => {
  for (const [path, entry] of feeds) {
    if (!entry.used) feeds.delete(path);
    entry.used = false;
  }
};
