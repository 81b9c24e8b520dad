// What the console knows of the deployment, kept fresh by polling.

import { asFailure, get, login } from "./api.js";
import { redraw } from "./dom.js";

export const pollMs = 2000;
const staleMs = 8000;
const historyMs = 3600000;

export const live = {
  /** @type {Status} */
  status: { flows: [], processes: [], peers: [], sources: [], trails: [], loads: [], cutovers: [], alarms: [] },
  /** When the status arrived, or 0 before the first. */
  updated: 0,
  /** @type {Problem | null} */
  failure: null,
  /** @type {Sample[]} */
  samples: [],
};

let user = "";
let asked = 0;
let answered = 0;
let pollingSince = 0;
let fetchingHistory = false;

/** A hidden tab's timers are slowed, so there only a request that hangs is a bad sign. */
export const isStale = () => {
  const since = document.hidden ? pollingSince : live.updated;
  return live.failure !== null || (since > 0 && Date.now() - since > staleMs);
};

const refreshHistory = async () => {
  if (fetchingHistory) return;
  fetchingHistory = true;
  const last = live.samples.at(-1)?.time ?? 0;
  /** @type {{samples: Sample[]}} */
  const { samples } = await get(`history?since=${last}`).catch(() => ({ samples: [] }));
  const oldest = (samples.at(-1)?.time ?? last) - historyMs;
  live.samples = [...live.samples.filter(({ time }) => time >= oldest), ...samples.filter(({ time }) => time > last)];
  fetchingHistory = false;
  redraw();
};

const openSession = async () => {
  live.updated = 0;
  /** @type {Session} */
  const session = await get("session");
  // One who follows another at the same tab must not see that one's results.
  if (user && user !== session.user) location.reload();
  user = session.user;
  login.session = session;
};

export const refresh = async () => {
  if (!login.token) return;
  const turn = ++asked;
  try {
    if (!login.session) await openSession();
    const status = await get("status");
    // A slow poll must not undo what was fetched after a change.
    if (turn < answered) return;
    answered = turn;
    Object.assign(live, { status, updated: Date.now(), failure: null });
    refreshHistory();
  } catch (error) {
    if (login.token && turn > answered) live.failure = asFailure(error);
  }
  redraw();
};

export const poll = async () => {
  pollingSince = Date.now();
  await refresh();
  pollingSince = 0;
  setTimeout(poll, pollMs);
};
